"""Putting a bot through every phase, in the process and under the limits that the arena would give it."""

import os
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from eights_agents._outside.command import MOVE_SECONDS
from eights_agents._outside.specs import Spec
from eights_agents.arena._check import declarations
from eights_agents.arena._check.declarations import Recorded
from eights_agents.arena._check.findings import Checkup, Finding
from eights_agents.arena._check.phases import PHASES, USUAL_RULES, phase_of, positions, sparring_move
from eights_agents.arena._league.entries import as_entered
from eights_agents.arena._play.roster import Entrant, Given, Roster, entrants_for
from eights_agents.arena._report.wording import duration, rules_name
from eights_env import Game, Rules, View
from eights_env._agent import BotFault, Player, illegal
from eights_env._rules import as_rules
from eights_env._support import MAX_SEED, InputError, counted, keyed_rng, positive_number, whole_number
from eights_env.cards import action_text

_LOADING, _BATCHES, _REPEATING, _SPEED = "loading", "act_batch", "repeating", "speed"

# For each set of rules. Only a bot that is warned of being slow is asked the fewer moves.
_MATCHES, _MOVES_IN_A_MATCH, _MOVES, _FEWEST_MOVES = 16, 120, 1000, 48
_ROWS_IN_A_BATCH = 64
_SLOW_SECONDS = 0.1  # a move, at which a thousand matches take hours


class _TimedOut(Exception):
    """The bot timed out, so the check stops: each further move could take as long."""


def check(
    agent: Given,
    rules: Rules | str | None = None,
    seed: int = 0,
    *,
    move_timeout: float = MOVE_SECONDS,
    allow_pickle: bool = False,
    show_output: bool = False,
) -> Checkup:
    """Find whether an agent loads, plays legally in every phase, repeats under a seed, is as it declares, and is quick.

    Without `rules`, it plays the classic ones and house rules that bring in every other phase, unless
    it has `only_rules`.
    """
    all_rules = USUAL_RULES if rules is None else (as_rules(rules),)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    checker = _Checker(keyed_rng("check", seed), positive_number("move_timeout", move_timeout))
    agent = as_entered(os.fspath(agent)) if isinstance(agent, str | os.PathLike) else agent
    entrants = entrants_for([agent], None, allow_pickle)
    left = list(all_rules)
    try:
        with suppress(_TimedOut):
            while left:
                with Roster(entrants, left.pop(0), checker.move_timeout, show_output) as roster:
                    only = checker.load(roster).declared.only_rules
                    if all_rules is USUAL_RULES and only:
                        all_rules, left = (only,), [only]
                    else:
                        checker.examine(roster, is_last=not left)
    except InputError as error:
        reason = str(error).removeprefix(f"cannot load the agent {entrants[0].name}: ")
        return Checkup(entrants[0].name, seed, (Finding(_LOADING, "failed", reason),))
    return Checkup(entrants[0].name, seed, tuple(checker.findings(all_rules)))


@dataclass
class _Checker:
    rng: np.random.Generator
    move_timeout: float
    loading_seconds: float = 0.0
    asked: Counter[str] = field(default_factory=Counter)  # moves, by the name of a finding
    failures: dict[str, Finding] = field(default_factory=dict)  # the first of each
    seconds: list[float] = field(default_factory=list)  # of each legal move
    choosing_seconds: list[float] = field(default_factory=list)  # of those that were not forced
    declared: list[Finding] = field(default_factory=list)  # for each set of rules

    @property
    def usual_seconds(self) -> float:
        """Return the median time of a move, which one slow move does not change."""
        return float(np.median(self.choosing_seconds or self.seconds or [0]))

    def load(self, roster: Roster) -> Player:
        started = time.perf_counter()
        player = roster.player(0)
        self.loading_seconds = self.loading_seconds or time.perf_counter() - started
        return player

    def examine(self, roster: Roster, is_last: bool) -> None:
        batched, player, rules = roster.load_all(), roster.player(0), roster.rules
        matches = list[Recorded]()
        for number in range(_MATCHES):
            if (left := self._budget() - sum(len(each.moves) for each in matches)) > 0:
                matches.append(self._match(player, rules, number, min(left, self._budget() // 3)))
        if is_last:
            self._ask_the_rest(player, rules)
        views = [view for match in matches for view, _ in match.moves]
        if batched and views and not player.declared.keywords:  # otherwise act_batch has made every move
            self._ask_together(player, views)
        if views and _REPEATING not in self.failures:
            roster.close()
            self._repeat(roster.player(0), matches)
        if not self.failures and _may_declare(roster.entrants[0]):
            self._test_declarations(roster.player(0), rules, matches)

    def _budget(self) -> int:
        """Return how many moves the bot is asked. Its first few do not decide that, whatever they take."""
        is_quick = len(self.seconds) >= _FEWEST_MOVES // 3 and self.usual_seconds <= _SLOW_SECONDS
        return _MOVES if is_quick else _FEWEST_MOVES

    def _test_declarations(self, player: Player, rules: Rules, matches: list[Recorded]) -> None:
        try:
            self.declared.append(declarations.finding(player, rules, matches, self.usual_seconds))
        except BotFault as fault:
            self._fail(declarations.NAME, fault, None)

    def _match(self, player: Player, rules: Rules, number: int, most_moves: int) -> Recorded:
        """Play the start of a match. The bot's moves are followed, so that its memory holds only what could happen."""
        game, seat = Game(rules, int(self.rng.integers(2**63))), number % rules.players
        played = Recorded(int(self.rng.integers(2**32)), [])
        hoarder = (seat + 1) % rules.players if number % 4 in (1, 2) else None
        for _ in range(_MOVES_IN_A_MATCH * rules.players):
            if game.done or len(played.moves) >= most_moves:
                break
            if game.current != seat:
                game.step(sparring_move(game, self.rng, game.current == hoarder))
                continue
            view = game.view()
            if (action := self._ask(player, view, None if played.moves else played.seed)) is None:
                break
            played.moves.append((view, action))
            game.step(action)
        return played

    def _ask_the_rest(self, player: Player, rules: Rules) -> None:
        for view in positions(rules, self.rng):
            if all(self.asked[phase] for phase in PHASES):
                return
            if not self.asked[phase_of(view)]:
                self._ask(player, view, int(self.rng.integers(2**32)))

    def _ask(self, player: Player, view: View, seed: int | None) -> int | None:
        phase, started = phase_of(view), time.perf_counter()
        self.asked[phase] += 1
        try:
            action = player.move(view, 0, seed)
        except BotFault as fault:
            self._fail(phase, fault, view)
            return None
        self.seconds.append(time.perf_counter() - started)
        if len(view.legal_actions) > 1:
            self.choosing_seconds.append(self.seconds[-1])
        return action

    def _ask_together(self, player: Player, views: list[View]) -> None:
        by_phase = [[view for view in views if phase_of(view) == phase] for phase in PHASES]
        views = [view for own in by_phase for view in own[: _ROWS_IN_A_BATCH // len(PHASES)]]
        self.asked[_BATCHES] += len(views)
        # As in the arena, a call that fails is made again row by row, to find the position.
        if fault := _batch_fault(player, views):
            alone = (found for view in views if (found := _batch_fault(player, [view])))
            self._fail(_BATCHES, *(fault if fault[0].cause == "timeout" else next(alone, (fault[0], None))))

    def _repeat(self, player: Player, matches: list[Recorded]) -> None:
        """Ask the same turns of a new process, last match first, so that memory between matches shows."""
        for seed, moves in reversed(matches):
            for at, (view, action) in enumerate(moves):
                self.asked[_REPEATING] += 1
                try:
                    again = player.move(view, 0, None if at else seed)
                except BotFault as fault:
                    self._fail(_REPEATING, fault, view)
                    return
                if again != action:
                    detail = (
                        f"with one seed, it chose {action_text(action)} and then {action_text(again)}; take "
                        "all randomness from the seed, and keep nothing between matches"
                    )
                    self.failures[_REPEATING] = Finding(_REPEATING, "failed", detail, _one_line(view))
                    return

    def _fail(self, name: str, fault: BotFault, view: View | None) -> None:
        failure = Finding(name, "failed", f"it {fault.message}", None if view is None else _one_line(view))
        self.failures.setdefault(name, failure)
        if fault.cause == "timeout":
            self.failures[_SPEED] = Finding(_SPEED, "failed", failure.detail)
            raise _TimedOut

    def findings(self, all_rules: tuple[Rules, ...]) -> list[Finding]:
        missed = f"did not arise under {rules_name(all_rules[-1])}"
        unrepeated = "it failed at once in every match"
        if _SPEED in self.failures:
            missed = unrepeated = "not asked, after a timeout"
        found = [Finding(_LOADING, "ok", f"in {duration(self.loading_seconds)}")]
        for name in (*PHASES, *[_BATCHES] * (_BATCHES in self.asked)):
            legal = Finding(name, "ok", counted(self.asked[name], "legal move"))
            found.append(legal if self.asked[name] else Finding(name, "skipped", missed))
        if moves := self.asked[_REPEATING]:
            found.append(Finding(_REPEATING, "ok", f"the same {counted(moves, 'move')} from the same seeds"))
        else:
            found.append(Finding(_REPEATING, "skipped", unrepeated))
        if self.declared or declarations.NAME in self.failures:
            found.append(declarations.strictest(self.declared))
        return [self.failures.get(finding.name, finding) for finding in (*found, self._speed())]

    def _speed(self) -> Finding:
        if not self.seconds:
            return Finding(_SPEED, "skipped", "it made no legal move")
        usual, slowest = self.usual_seconds, max(self.seconds)
        detail = f"a median of {duration(usual)} a choice, and at most {duration(slowest)}"
        if slowest > self.move_timeout / 2:
            return Finding(_SPEED, "warning", f"{detail}, against a limit of {self.move_timeout:g} s")
        if usual > _SLOW_SECONDS:
            detail += ", so a thousand matches would take hours, and this check asked few moves"
            return Finding(_SPEED, "warning", detail)
        return Finding(_SPEED, "ok", detail)


def _may_declare(entrant: Entrant) -> bool:
    """Return whether it is a user's Python bot. A program always plays one match at a time."""
    return not (entrant.ours or (isinstance(entrant.source, Spec) and entrant.source.kind == "command"))


def _batch_fault(player: Player, views: list[View]) -> tuple[BotFault, View] | None:
    observations = np.stack([view.observation for view in views])
    masks = np.stack([view.action_mask for view in views])
    try:
        actions = player.act_batch(observations, masks).tolist()
    except BotFault as fault:
        return fault, views[0]
    for view, action in zip(views, actions, strict=True):
        if action not in view.legal_actions:
            return illegal(action, view.legal_actions), view
    return None


def _one_line(view: View) -> str:
    return view.to_text().replace("\n", "; ")
