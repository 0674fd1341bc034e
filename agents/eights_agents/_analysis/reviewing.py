"""Runs a review: gets the matches, finds the player's choices in them, and adds up their costs by habit."""

import math
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eights_agents import arena
from eights_agents._analysis.mistakes import Choice, Mistake, choices_in, costliest, examine, without_hoarding
from eights_agents._analysis.reasons import HABITS
from eights_agents._analysis.result import MANY_MATCHES, Habit, Review
from eights_agents._analysis.trials import Gain
from eights_agents._llm import Usage
from eights_agents._loading import shown_name
from eights_env import HandResult, Rules
from eights_env._agent import name_of
from eights_env._rules import MAX_PLAYERS, a_wild_card, as_rules
from eights_env._support import (
    MAX_NAME,
    MAX_SEED,
    InputError,
    hashed_seed,
    printable,
    quoted,
    warn,
    whole_number,
)
from eights_env.records import Record, read

MAX_GAMES = 2000
MAX_EFFORT = 1000
_MOVES = 25_000  # by all seats; some 60 classic matches
_MOST_GAMES_UNASKED = 600
_FIRST_GAMES = 4  # to learn how long a match is
_WORK = 600_000_000  # about 30 seconds; see trials.py
_POSITIONS = 10


def review(
    agent: Any,
    rules: Rules | str | None = None,
    *,
    against: Any = "normal",
    games: int | None = None,
    effort: float = 1,
    seed: int | None = None,
    allow_pickle: bool = False,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> Review:
    """Play an agent, given as an object or as for `load`, with `against` in the other seats, and review it.

    `effort` scales the playouts, and the matches too unless `games` says how many. A seed repeats the review.
    The folder `out` keeps the matches, so that the same call resumes, unless told to `overwrite` them. With it,
    the seed is 0 by default.
    """
    chosen, (games, seed) = as_rules(rules), _checked(games, effort, 0 if out and seed is None else seed)
    player, opponent = _name(agent), _name(against)
    agents, records = [agent, *[against] * (chosen.players - 1)], list[Record]()
    names = [player, *[opponent if opponent != player else "its opponent"] * (chosen.players - 1)]

    def play(count: int) -> Usage | None:
        # The arena supervises outside bots, and shares the seats fairly.
        with tempfile.TemporaryDirectory() as scratch:
            kept = Path(out, f"from-match-{len(records) + 1}") if out else None
            path, deals = Path(kept or scratch, "matches.jsonl"), hashed_seed(f"matches {len(records)}", seed)
            run = partial(arena.run, names=names, allow_pickle=allow_pickle, overwrite=overwrite)
            result = run(agents, chosen, count, deals, record=path, out=kept)
            records.extend(read(path))
        return result.agents[0].usage

    usage = play(games or _FIRST_GAMES)
    if games is None and not any(record.results[-1].ending == "forfeit" for record in records):
        length = np.mean([sum(record.hand_lengths) for record in records])
        more = min(effort * min(_MOVES / length, _MOST_GAMES_UNASKED), MAX_GAMES) - len(records)
        if more >= 1 and (later := play(int(more))):
            usage = later + usage
    matches = [(number, record, [record.players.index(player)]) for number, record in enumerate(records, 1)]
    return replace(_review(player, opponent, matches, effort, seed), usage=usage)


def review_record(
    source: str | os.PathLike[str] | Record | Iterable[Record],
    player: str | int | None = None,
    *,
    games: int | None = None,
    effort: float = 1,
    seed: int | None = None,
) -> Review:
    """Review one player, given by name or by seat, in a record file or in Records.

    By default it is whoever has seat 0 of the first match. Of a long record, the first matches are read.
    """
    games, seed = _checked(games, effort, seed)
    if not isinstance(player, str | None):
        player = whole_number("seat", player, 0, MAX_PLAYERS - 1)
    matches: list[tuple[int, Record, list[int]]] = []
    names, moves = dict[str, None](), 0
    for number, record in enumerate(_records_in(source), 1):
        player = record.players[0] if player is None else player
        names.update(dict.fromkeys(record.players))
        if seats := [seat for seat, name in enumerate(record.players) if _is(player, seat, name)]:
            if len(matches) == (games or MAX_GAMES) or (games is None and moves >= effort * _MOVES):
                if games is None:
                    warn(
                        f"only the player's first {len(matches):,} matches are reviewed; --games asks for more"
                    )
                break
            matches.append((number, record, seats))
            moves += sum(record.hand_lengths)
    if not names:
        raise InputError("the record holds no match")
    if not matches:
        wanted = f"player {quoted(player)}" if isinstance(player, str) else f"seat {player}"
        raise InputError(f"the record has no {wanted}; its players are {', '.join(list(names)[:10])}")
    called = {record.players[seat] for _, record, seats in matches for seat in seats}
    return _review(called.pop() if len(called) == 1 else f"seat {player}", None, matches, effort, seed)


def _name(agent: Any) -> str:
    name = shown_name(os.fspath(agent).strip()) if isinstance(agent, str | os.PathLike) else name_of(agent)
    return printable(name)[:MAX_NAME]


def _is(player: str | int, seat: int, name: str) -> bool:
    return player.strip() == name.strip() if isinstance(player, str) else player == seat


def _records_in(source: object) -> Iterator[Record]:
    if isinstance(source, str | os.PathLike):
        source = read(source)
    for record in source if isinstance(source, Iterable) else [source]:
        if not isinstance(record, Record):
            raise InputError(f"expected a record file or Records, not {quoted(record)}")
        yield record


def _checked(games: int | None, effort: float, seed: int | None) -> tuple[int | None, int]:
    if isinstance(effort, bool) or not isinstance(effort, int | float) or not 0 < effort <= MAX_EFFORT:
        raise InputError(f"effort must be above 0 and at most {MAX_EFFORT:,}, not {quoted(effort)}")
    return (
        None if games is None else whole_number("games", games, 1, MAX_GAMES),
        secrets.randbits(32) if seed is None else whole_number("seed", seed, 0, MAX_SEED),
    )


def _review(
    player: str,
    opponent: str | None,
    matches: Sequence[tuple[int, Record, list[int]]],
    effort: float,
    seed: int,
) -> Review:
    """Review the player's choices. `matches` holds each match's number, its record, and the player's seats."""
    rng, rules = np.random.default_rng(hashed_seed("playouts", seed)), matches[0][1].rules
    choices: list[Choice] = []
    results: dict[int, Sequence[HandResult]] = {}
    for number, record, seats in matches:
        choices += choices_in(record, seats, number)
        results[number] = record.results
    ordinary, hoarding = without_hoarding(choices, results, rng)
    mistakes, judged = examine(ordinary, effort * _WORK, rng)

    places = [(number, seat) for number, _, seats in matches for seat in seats]
    share = judged / len(ordinary) if ordinary else 1
    habits = [
        _habit(name, rules, [each for each in mistakes if each.reason.habit == name], places, share)
        for name in HABITS
        if name != "missed_call" or any(record.rules.last_card_penalty for _, record, _ in matches)
    ]
    lost = [(record, seat) for _, record, seats in matches for seat in seats if seat not in record.winners]
    return Review(
        player=player,
        opponent=opponent,
        rules=rules,
        seed=seed,
        matches=len(places),
        won=len(places) - len(lost),
        forfeits=sum(record.done and record.results[-1].ending == "forfeit" for record, _ in lost),
        choices=len(choices),
        judged=judged,
        hoarding=hoarding,
        habits=tuple(sorted(habits, key=lambda habit: -habit.cost)),
        decisions=tuple(costliest(mistakes, _POSITIONS, rng)),
    )


def _habit(
    name: str, rules: Rules, mistakes: Sequence[Mistake], places: Sequence[tuple[int, int]], share: float
) -> Habit:
    """Add up a habit's cost over `places`, the (match, seat) pairs, of whose choices `share` were judged."""
    totals = dict.fromkeys(places, 0.0)
    for choice, _, _, cost in mistakes:
        totals[choice.match, choice.view.seat] += cost.mean / share
    mean, count = sum(totals.values()) / len(places), len(places)
    if count >= MANY_MATCHES:
        # Over count - 3, it has the variance of Student's t.
        error = float(np.std(list(totals.values()), ddof=3)) / math.sqrt(count)
    else:  # too few to speak for other matches: only the playouts' luck, and that of which choices were judged
        variance = sum(share * each.cost.error**2 + (1 - share) * each.cost.mean**2 for each in mistakes)
        error = math.sqrt(variance) / share / count
    title = HABITS[name].format(a_wild=a_wild_card(rules))
    return Habit(name, title, mean, Gain(mean, error).interval, len(mistakes) / share / count)
