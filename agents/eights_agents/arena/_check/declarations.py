"""Testing what a bot declares, and finding which declaration would make it faster.

A recorded match is given to the bot again, once by itself and once with the others' turns in between. The
functions that take a `Player` and one item run in the bot's own process.
"""

import itertools
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from eights_agents._outside.generators import borrowed_globals, seed_globals
from eights_agents.arena._check.findings import Finding
from eights_env import Game, Rules, View
from eights_env._agent import BotFault, Declarations, Player, named_agent
from eights_env._rollout import Match, play_matches

NAME = "declarations"
NO_MEMORY, OWN_MEMORY = "remembers = False", "side_by_side = True"
_TIMED_MATCHES, _TIMED_MOVES = 64, 60
_QUICK_SECONDS = 1e-3  # beside a slower move, a round trip is nothing


class Recorded(NamedTuple):
    """A seat's match: the seed of its `reset`, and its turns with the actions that it chose."""

    seed: int
    moves: list[tuple[View, int]]


def finding(player: Player, rules: Rules, matches: list[Recorded], seconds_a_move: float) -> Finding:
    """Find whether the bot's declaration holds in these matches or, if it has none, which one would."""
    declared = player.declared
    if declared.batched and not declared.side_by_side:
        return Finding(NAME, "ok", "it has act_batch, so it plays many matches at once")
    if len(matches) < 2:
        return Finding(NAME, "skipped", "it played too few matches to tell")
    alone = _choices(player, declared._replace(per_seat=True), matches, mixed=False)
    if declared.side_by_side:
        return _of_declared(player, matches, alone)
    for words in (NO_MEMORY, OWN_MEMORY):
        if _choices(player, _declaring(declared, words), matches, mixed=True) == alone:
            if seconds_a_move > _QUICK_SECONDS or not player.is_remote:
                gain = "would spare it a replay of its match at each turn in a vector environment"
            else:
                ratio = _speed(player, _declaring(declared, words), rules) / _speed(player, None, rules)
                gain = f"would play about {ratio:.1f} times as fast in the arena"
            return Finding(NAME, "ok", f"none. It chose alike with {words}, which, if always true, {gain}")
    return Finding(NAME, "ok", "none, and rightly: its moves change when it plays several matches at once")


def strictest(findings: list[Finding]) -> Finding:
    """Choose among the findings under several sets of rules: a failure, or else the one that allows least."""

    def rank(each: Finding) -> tuple[bool, ...]:
        status, detail = each.status, each.detail
        return status != "failed", status != "ok", NO_MEMORY in detail, OWN_MEMORY in detail

    return min(findings, key=rank, default=Finding(NAME, "skipped", ""))


def _of_declared(player: Player, matches: list[Recorded], alone: list[list[Any]]) -> Finding:
    declared = player.declared
    words = OWN_MEMORY if declared.per_seat else NO_MEMORY
    if _choices(player, declared, matches, mixed=True) == alone:
        return Finding(NAME, "ok", f"{words} held in {len(matches)} matches at once")
    if not declared.per_seat:
        reseeded = [match._replace(seed=match.seed ^ 1) for match in matches]
        if _choices(player, declared._replace(per_seat=True), reseeded, mixed=False) != alone:
            return Finding(NAME, "skipped", f"{words} cannot be tested, as it has its own generator")
    where = "a class, a module, a closure or a file" if declared.per_seat else "it"
    detail = f"it has {words}, but other matches in between change its moves, so there is memory in {where}"
    return Finding(NAME, "failed", detail)


def _declaring(declared: Declarations, words: str) -> Declarations:
    return declared._replace(per_seat=words == OWN_MEMORY, side_by_side=True)


def _choices(player: Player, declared: Declarations, matches: list[Recorded], mixed: bool) -> list[list[Any]]:
    """Return the bot's actions in each match if it is played as `declared`, with None where it fails."""
    turns = [
        [(slot, match.seed if not at else None, view) for at, (view, _) in enumerate(match.moves)]
        for slot, match in enumerate(matches)
    ]
    # Each match starts a turn after the last, so that no memory is right merely by being in step.
    staggered = itertools.zip_longest(*([None] * slot + own for slot, own in enumerate(turns)))
    order = [turn for turn in itertools.chain(*(staggered if mixed else turns)) if turn]
    with _declared_as(player, declared):
        answers = player.map(_steady_move, order)
    found = [list[Any]() for _ in matches]
    for (slot, _, _), answer in zip(order, answers, strict=True):
        found[slot].append(None if isinstance(answer, BotFault) else answer)
    return found


def _speed(player: Player, declared: Declarations | None, rules: Rules) -> float:
    """Measure moves a second against `random`: side by side as `declared`, or else one match at a time."""
    rival = named_agent("random")

    def act(view: View) -> int | str:
        if view.hand_number or len(view.history) > _TIMED_MOVES:
            raise BotFault("has played enough")  # which stops the match
        return rival.act(view)

    opponent = Player(act, declared=Declarations(per_seat=False))
    seats, seeds = [player, *[opponent] * (rules.players - 1)], [0] * rules.players
    matches = [
        Match(Game(rules, deal), seats, seeds, [deal if declared else 0] * rules.players)
        for deal in range(_TIMED_MATCHES)
    ]
    with _declared_as(player, declared or player.declared):
        started = time.perf_counter()
        for group in [matches] if declared else [[match] for match in matches]:
            play_matches(group)
        return sum(len(match.actions) for match in matches) / (time.perf_counter() - started)


@contextmanager
def _declared_as(player: Player, declared: Declarations) -> Iterator[None]:
    own = player.declared
    player.map(Player.declare, [declared])
    try:
        yield
    finally:
        player.map(Player.declare, [own])


def _steady_move(player: Player, turn: tuple[int, int | None, View]) -> int:
    """Ask for a move with the global generators seeded by the position, so that chance is not taken for memory."""
    slot, seed, view = turn
    with borrowed_globals(view_seed := zlib.crc32(view.observation.tobytes())):
        if seed is not None:
            player.begin(slot, seed)
            seed_globals(view_seed)
        return player.move(view, slot)
