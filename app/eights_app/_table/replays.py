"""An uploaded match, as the positions that the replay view steps through."""

import io
import json

from eights_app._table.messages import Json
from eights_app._table.positions import Effects, position
from eights_env import Game, records
from eights_env._rules import goal_in_words
from eights_env._support import InputError


def as_json(upload: bytes, most_moves: int) -> str:
    """The first match of a record file. A damaged or overlong one raises InputError."""
    record = next(records.read(io.BytesIO(upload)), None)
    if record is None:
        raise InputError("There is no match in that file.")
    if sum(record.hand_lengths) > most_moves:
        raise InputError(f"The limit for a replay here is {most_moves:,} moves; `eights replay` has none.")
    hands: list[list[Json]] = []
    positions: list[Json] = []  # of the hand in play
    effects = Effects(record.rules)
    for game in record.replay(copy=False):
        if (game.done or game.hand_number > len(hands)) and (ended := game.last_hand()):
            hands.append(_steps(ended, [*positions, _face_up(ended)], effects))
            positions, effects = [], Effects(record.rules)
        if not game.done:
            positions.append(_face_up(game))
            effects.watch(game.view())
    if positions:
        hands.append(_steps(game, positions, effects))
    match = {
        "names": record.players,
        "goal": goal_in_words(record.rules),
        "wild_rank": record.rules.wild_rank,
        "results": [result._asdict() for result in record.results],
        "winners": record.winners,
        "hands": hands,
    }
    return json.dumps(match, separators=(",", ":"))


def _face_up(game: Game) -> Json:
    return position(game.view()) | {"hands": game.hands}


def _steps(game: Game, positions: list[Json], effects: Effects) -> list[Json]:
    """Each event of the game's hand, with the position that it led to."""
    steps = zip(effects.told(game.history), positions, strict=True)
    return [{"event": event, "position": after} for event, after in steps]
