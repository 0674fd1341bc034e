"""The JSON lines that pass between the arena and a `cmd:` bot. docs/writing-bots.md describes them."""

import json
from typing import Any

from eights_env import Event, View
from eights_env._agent import BotFault, action_id
from eights_env._support import quoted
from eights_env.cards import NUM_ACTIONS, SUIT_NAMES, action_text

VERSION = 1
MAX_LINE = 65536

_TEXTS = [action_text(action) for action in range(NUM_ACTIONS)]


def hello() -> bytes:
    return _line(type="hello", protocol=VERSION)


def start(view: View, seed: int) -> bytes:
    return _line(type="start", seed=seed, seat=view.seat, rules=view.rules.to_dict())


def move(view: View, number: int, events_from: int, with_observation: bool) -> bytes:
    return _line(
        type="move",
        id=number,
        legal=[_TEXTS[action] for action in view.legal_actions],
        seat=view.seat,
        hand=[_TEXTS[card] for card in view.hand],
        top=_TEXTS[view.top],
        suit=SUIT_NAMES[view.suit],
        discards=[_TEXTS[card] for card in view.discards],
        hand_sizes=view.hand_sizes,
        stock_size=view.stock_size,
        scores=view.scores,
        dealer=view.dealer,
        direction=view.direction,
        penalty=view.penalty,
        hand_number=view.hand_number,
        events_from=events_from,
        events=[_event(event) for event in view.history[events_from:]],
        **({"observation": view.observation.tolist()} if with_observation else {}),
    )


def read_hello(line: bytes) -> bool:
    """Check the answer to hello, and return whether the bot asks for observations."""
    answer = read_object(line)
    if not _is_number(answer.get("protocol"), VERSION):
        raise BotFault(f'must answer hello with {{"protocol": {VERSION}}}, not {_shown(line)}')
    wanted = answer.get("observation")
    if wanted not in (None, False, True):
        raise BotFault(f'must give "observation" as true or false, not {_shown(line)}')
    return bool(wanted)


def read_move(line: bytes, number: int) -> int:
    """Return the id of the action chosen, legal or not."""
    answer = read_object(line)
    if not _is_number(answer.get("id"), number) or "action" not in answer:
        raise BotFault(f'must answer with "id": {number} and an "action", not {_shown(line)}')
    choice = answer["action"]
    return action_id(int(choice) if type(choice) is float and choice.is_integer() else choice)


def _is_number(value: object, number: int) -> bool:
    """Compare with a whole number, which a language that has only floats may write as 1.0."""
    return type(value) in (int, float) and value == number


def read_object(line: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        answer = None
    if not isinstance(answer, dict):
        raise BotFault(f"wrote {_shown(line)} to standard output, which is not a JSON object")
    return answer


def _shown(line: bytes) -> str:
    return quoted(line[:200].decode(errors="replace").strip())


def _event(event: Event) -> dict[str, Any]:
    return {
        "kind": event.kind,
        "seat": event.seat,
        "action": _TEXTS[event.action] if event.action >= 0 else None,
        "drew": event.drew,
        "cards": [_TEXTS[card] for card in event.cards],
        "reshuffled": event.reshuffled,
    }


def _line(**fields: Any) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"
