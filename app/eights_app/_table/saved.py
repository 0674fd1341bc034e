"""A table as the store holds it. These fields are part of the store's format: a change needs a new version."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from eights_app._table.limits import FULL_SKILL
from eights_app._table.messages import RowId, Skill
from eights_env import Game, Rules
from eights_env._support import counted


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class SavedSeat(_Saved):
    """A person's (with a token or a player), a bot's (with an agent), or free (with none of these)."""

    name: str = ""
    digest: str | None = None  # of a guest's token
    player: RowId | None = None
    own_agent: str | None = None  # the bot that was given the seat
    skill: Skill = FULL_SKILL  # of that bot
    agent: str | None = None  # the bot that moves now; any but `own_agent` is standing in
    ready: bool = False  # for the next deal
    note: str = ""  # for everyone
    missed_moves: int = 0  # made by a stand-in since the person was last here
    missed_result: str = ""  # of a match that was cleared away meanwhile

    @property
    def person(self) -> bool:
        return self.digest is not None or self.player is not None


class StandIn(_Saved):
    """The moves that a bot made for somebody else in one hand."""

    hand: int
    seat: int
    agent: str
    moves: int


class SavedMatch(_Saved):
    seed: int  # a seed keeps its cards in every release
    actions: str  # two hexadecimal digits each; the bots' too, so no bot need ever choose as it once did
    between_hands: bool
    stand_ins: list[StandIn]
    # What the actions lead to, for lists and as a check.
    hand_number: int
    scores: list[int]
    winners: list[int]


class SavedTable(_Saved):
    rules: dict[str, Any]
    seats: Annotated[list[SavedSeat], Field(min_length=2)]
    host: int
    turn: int
    match: SavedMatch | None


def replayed(rules: Rules, match: SavedMatch, watch: Callable[[Game], None] = lambda game: None) -> Game:
    """`watch` is shown the game before each move. A ValueError means that the match is damaged."""
    game = Game(rules, match.seed)
    for action in bytes.fromhex(match.actions):
        watch(game)
        game.step(action)
    reached = game.hand_number, [*game.scores], [*game.winners]
    if reached != (match.hand_number, match.scores, match.winners):
        raise ValueError("its moves do not lead to its scores")
    return game


def stand_ins_in_words(stand_ins: list[StandIn], seat: int, hands: int) -> str:
    """As in "12 moves by Normal", for the first so many hands. Empty if the seat's owner made every move."""
    moves: Counter[str] = Counter()
    for each in stand_ins:
        if each.seat == seat and each.hand < hands:
            moves[each.agent] += each.moves
    return ", ".join(f"{counted(number, 'move')} by {agent}" for agent, number in moves.items())


def credited(names: list[str], stand_ins: list[StandIn], hands: int) -> list[str]:
    """Names for a record, which say where a bot stood in."""
    notes = (stand_ins_in_words(stand_ins, seat, hands) for seat in range(len(names)))
    return [f"{name} ({note})" if note else name for name, note in zip(names, notes, strict=True)]
