"""Asking an agent for its move in each of many positions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from eights_agents.benchmark._positions import Position
from eights_env._agent import BotFault, Player, Turn
from eights_env._support import InputError, hashed_seed, warn

_AT_ONCE = 128  # positions in one call, which a slow agent may answer side by side
_MOST_BREAKDOWNS = 8  # hangs or crashes in a row


def answers(player: Player, positions: Sequence[Position], done: int) -> Iterator[list[int | None]]:
    """Yield the actions for the positions after the first `done`, a few at a time, with None for a failure."""
    has_warned, held = False, list[int | None]()
    for part in _outcomes(player, positions, done):
        faults = [each for each in part if isinstance(each, BotFault)]
        if faults and not has_warned:
            has_warned = True
            warn(f"{player.name} fails in a position: it {faults[0].message}")
        # Breakdowns are held back until an answer follows, so that a run that gives up does not store them.
        held += [None if isinstance(each, BotFault) else each for each in part]
        if len(faults) < len(part) or faults[-1].cause in ("illegal", "error"):
            yield held
            held = []
        elif len(held) >= _MOST_BREAKDOWNS:
            raise InputError(
                f"{player.name} failed in {len(held)} positions in a row: it {faults[-1].message}"
            )
    yield held


def _outcomes(player: Player, positions: Sequence[Position], done: int) -> Iterator[list[int | BotFault]]:
    for first in range(done, len(positions), _AT_ONCE):
        part = positions[first : first + _AT_ONCE]
        if not player.declared.remembers:
            with suppress(
                BotFault
            ):  # after a crash or a hang, asking one by one shows which position caused it
                player.reset(_seed(first))
                # Seeding a batched agent for each position could mean loading it again each time.
                turns = [
                    Turn(each.view, 0) if player.batched else Turn(each.view, slot, _seed(first + slot))
                    for slot, each in enumerate(part)
                ]
                yield player.move_each(turns)
                continue
        for index, position in enumerate(part, first):
            yield [_alone(player, position, _seed(index))]


def _seed(index: int) -> int:
    return hashed_seed("answers", index)


def _alone(player: Player, position: Position, seed: int) -> int | BotFault:
    """Return the agent's move or its fault. One that may remember first sees its earlier turns of the hand."""
    try:
        player.reset(seed)
        for view in position.earlier if player.declared.remembers else ():
            player.move(view, 0)
        return player.move(position.view, 0)
    except BotFault as fault:
        return fault
