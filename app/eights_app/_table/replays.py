"""An uploaded match, as the positions that the replay view steps through."""

import io
import json

from eights_app._table import frames
from eights_app._table.frames import Json
from eights_env import Event, Game, records
from eights_env._support import InputError


def as_json(upload: bytes, most_moves: int) -> str:
    """The first match of a record file. A damaged or overlong one raises InputError."""
    record = next(records.read(io.BytesIO(upload)), None)
    if record is None:
        raise InputError("There is no match in that file.")
    games = record.replay()
    before = next(games)
    hands = [[_dealt(before)]]
    for moves, game in enumerate(games, 1):
        if moves > most_moves:
            raise InputError(
                f"The limit for a replay here is {most_moves:,} moves; `eights replay` has none."
            )
        ended = len(game.results) > len(before.results)
        hands[-1].append(_step(frames.table_as_left(before, game) if ended else game, frames.last_move(game)))
        if ended and not game.done:
            hands.append([_dealt(game)])
        before = game
    match = {
        "names": record.players,
        "rules": record.rules.to_dict(),
        "results": [frames.result(result) for result in record.results],
        "winners": record.winners,
        "hands": hands,
    }
    return json.dumps(match, separators=(",", ":"))


def _dealt(game: Game) -> Json:
    return _step(game, game.view().history[0]._replace(cards=()))


def _step(game: Game, event: Event) -> Json:
    position = frames.position(game.view()) | {"hands": frames.all_hands(game)}
    return {"event": frames.event(event), "position": position}
