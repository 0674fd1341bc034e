"""Putting a bot through every phase, in the process and under the limits that the arena would give it."""

import math
import os
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eights_agents._outside.command import MOVE_SECONDS
from eights_agents.arena._check.findings import Checkup, Finding
from eights_agents.arena._check.phases import PHASES, USUAL_RULES, phase_of, positions, sparring_move
from eights_agents.arena._league.entries import as_entered
from eights_agents.arena._play.roster import Given, Roster, entrants_for
from eights_agents.arena._report.wording import duration, rules_name
from eights_env import Game, Rules, View
from eights_env._agent import BotFault, Player, illegal
from eights_env._rules import as_rules
from eights_env._support import MAX_SEED, InputError, counted, keyed_rng, positive_number, whole_number
from eights_env.cards import action_text

_LOADING, _BATCHES, _REPEATING, _SPEED = "loading", "act_batch", "repeating", "speed"

# For each set of rules. A slow bot is asked less, but still in every phase.
_MATCHES, _MOVES_IN_A_MATCH, _PLAYING_SECONDS, _REPEATING_SECONDS = 16, 120, 1.0, 0.5
_ROWS_IN_A_BATCH = 64
_SLOW_SECONDS = 0.1  # a move, at which a thousand matches take hours


class _TimedOut(Exception):
    """Asking on would take as long again for each move."""


class _Played(NamedTuple):
    seed: int
    moves: list[tuple[View, int]]


def check(
    agent: Given,
    rules: Rules | str | None = None,
    seed: int = 0,
    *,
    move_timeout: float = MOVE_SECONDS,
    allow_pickle: bool = False,
    show_output: bool = False,
) -> Checkup:
    """Find whether an agent loads, plays legally in every phase, repeats under a seed and is quick enough.

    Without `rules`, it plays the classic ones and house rules that bring in every other phase, unless
    it has `only_rules`.
    """
    all_rules = USUAL_RULES if rules is None else (as_rules(rules),)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    exam = _Exam(keyed_rng("check", seed), positive_number("move_timeout", move_timeout))
    agent = as_entered(os.fspath(agent)) if isinstance(agent, str | os.PathLike) else agent
    entrants = entrants_for([agent], None, allow_pickle)
    left = list(all_rules)
    try:
        with suppress(_TimedOut):
            while left:
                with Roster(entrants, left.pop(0), exam.move_timeout, show_output) as roster:
                    only = getattr(exam.load(roster).agent, "only_rules", None)
                    if all_rules is USUAL_RULES and isinstance(only, Rules):
                        all_rules, left = (only,), [only]
                    else:
                        exam.sit(roster, is_last=not left)
    except InputError as error:
        reason = str(error).removeprefix(f"cannot load the agent {entrants[0].name}: ")
        return Checkup(entrants[0].name, seed, (Finding(_LOADING, "failed", reason),))
    return Checkup(entrants[0].name, seed, tuple(exam.findings(all_rules)))


@dataclass
class _Exam:
    rng: np.random.Generator
    move_timeout: float
    loading_seconds: float = 0.0
    asked: Counter[str] = field(default_factory=Counter)  # moves, by the name of a finding
    failures: dict[str, Finding] = field(default_factory=dict)  # the first of each
    seconds: list[float] = field(default_factory=list)  # of each legal move
    choosing_seconds: list[float] = field(default_factory=list)  # of those that were not forced

    def load(self, roster: Roster) -> Player:
        started = time.perf_counter()
        player = roster.player(0)
        self.loading_seconds = self.loading_seconds or time.perf_counter() - started
        return player

    def sit(self, roster: Roster, is_last: bool) -> None:
        batched, player, rules = roster.load_all(), roster.player(0), roster.rules
        matches, deadline = list[_Played](), time.perf_counter() + _PLAYING_SECONDS
        while len(matches) < _MATCHES and time.perf_counter() < deadline:
            matches.append(self._match(player, rules, len(matches), deadline))
        if is_last:
            self._ask_the_rest(player, rules)
        views = [view for match in matches for view, _ in match.moves]
        if batched and views and not player.needs.keywords:  # otherwise act_batch has made every move
            self._ask_together(player, views)
        if views and _REPEATING not in self.failures:
            roster.close()
            self._repeat(roster.player(0), matches)

    def _match(self, player: Player, rules: Rules, number: int, deadline: float) -> _Played:
        """Its moves are followed, so that a bot with a memory sees only what could happen."""
        game, seat = Game(rules, int(self.rng.integers(2**63))), number % rules.players
        played, hoarder = self._begun(player), (seat + 1) % rules.players if number % 4 in (1, 2) else None
        for _ in range(_MOVES_IN_A_MATCH * rules.players):
            if game.done or (played.moves and time.perf_counter() > deadline):
                break
            if game.current != seat:
                game.step(sparring_move(game, self.rng, game.current == hoarder))
            elif (action := self._ask(player, view := game.view())) is None:
                break
            else:
                played.moves.append((view, action))
                game.step(action)
        return played

    def _begun(self, player: Player) -> _Played:
        player.reset(seed := int(self.rng.integers(2**32)))
        return _Played(seed, [])

    def _ask_the_rest(self, player: Player, rules: Rules) -> None:
        for view in positions(rules, self.rng):
            if all(self.asked[phase] for phase in PHASES):
                return
            if not self.asked[phase_of(view)]:
                self._begun(player)
                self._ask(player, view)

    def _ask(self, player: Player, view: View) -> int | None:
        phase, started = phase_of(view), time.perf_counter()
        self.asked[phase] += 1
        try:
            action = player.move(view)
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

    def _repeat(self, player: Player, matches: list[_Played]) -> None:
        """In a new process, and last match first, so that nothing is kept from the matches before."""
        deadline = math.inf
        for seed, moves in reversed(matches):
            player.reset(seed)
            for view, action in moves:
                if time.perf_counter() > deadline:
                    return
                self.asked[_REPEATING] += 1
                try:
                    again = player.move(view)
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
                deadline = min(deadline, time.perf_counter() + _REPEATING_SECONDS)

    def _fail(self, name: str, fault: BotFault, view: View | None) -> None:
        failure = Finding(name, "failed", f"it {fault.message}", None if view is None else _one_line(view))
        self.failures.setdefault(name, failure)
        if fault.cause == "timeout":
            self.failures[_SPEED] = Finding(_SPEED, "failed", failure.detail)
            raise _TimedOut

    def findings(self, all_rules: tuple[Rules, ...]) -> list[Finding]:
        stopped = _SPEED in self.failures
        absent = (
            "not asked, after a timeout" if stopped else f"did not arise under {rules_name(all_rules[-1])}"
        )
        found = [Finding(_LOADING, "ok", f"in {duration(self.loading_seconds)}")]
        for name in (*PHASES, *[_BATCHES] * (_BATCHES in self.asked)):
            moves = self.asked[name]
            found.append(
                Finding(name, "ok", counted(moves, "legal move"))
                if moves
                else Finding(name, "skipped", absent)
            )
        if moves := self.asked[_REPEATING]:
            found.append(Finding(_REPEATING, "ok", f"the same {counted(moves, 'move')} from the same seeds"))
        else:
            found.append(
                Finding(_REPEATING, "skipped", absent if stopped else "it failed at once in every match")
            )
        return [self.failures.get(finding.name, finding) for finding in (*found, self._speed())]

    def _speed(self) -> Finding:
        if not self.seconds:
            return Finding(_SPEED, "skipped", "it made no legal move")
        usual, slowest = float(np.median(self.choosing_seconds or self.seconds)), max(self.seconds)
        detail = f"a median of {duration(usual)} a choice, and at most {duration(slowest)}"
        if slowest > self.move_timeout / 2:
            return Finding(_SPEED, "warning", f"{detail}, against a limit of {self.move_timeout:g} s")
        if usual > _SLOW_SECONDS:
            return Finding(_SPEED, "warning", f"{detail}, so a thousand matches would take hours")
        return Finding(_SPEED, "ok", detail)


def _batch_fault(player: Player, views: list[View]) -> tuple[BotFault, View] | None:
    seen = np.stack([view.observation for view in views])
    masks = np.stack([view.action_mask for view in views])
    try:
        actions = player.answers(seen, masks).tolist()
    except BotFault as fault:
        return fault, views[0]
    for view, action in zip(views, actions, strict=True):
        if action not in view.legal_actions:
            return illegal(action, view.legal_actions), view
    return None


def _one_line(view: View) -> str:
    return view.to_text().replace("\n", "; ")
