"""Format version 1, of release 1.0, which stored tallies by position. Nothing here may change."""

import hashlib
import itertools
from typing import Any

from eights_env._support import InputError

_CAUSES = ("error", "exit", "flood", "illegal", "timeout")
_COUNTS = ("moves", "needless_draws", "abandoned_moves", *(f"forfeits.{cause}" for cause in _CAUSES))
_OF_A_DEAL = ("deals", "hands", "blocked_hands", "stalled_hands")
_OF_A_MEMBER = ("wins", "points", "seat_hands")
MEASURES = {*_COUNTS, *_OF_A_DEAL, *_OF_A_MEMBER, "place_wins"}

# The fingerprints of its built-in agents, of which it stored only a digest of the name as typed.
BUILT_IN = {
    "uniform": "a4c3e0ebd87a43a4",
    "random": "196f2566bcbd8986",
    "easy": "b312d45cba993199",
    "watcher": "3656e8fc6cbdc71e",
    "search": "08f7c7931a0c85da",
    "normal": "97d2bc3239e12254",
    "hard": "b3e5fe988b08a3dd",
}


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    try:
        tally, seats = data["tally"], range(data["rules"]["players"])[:8]
        widths = (_OF_A_DEAL, [0]), (_OF_A_MEMBER, seats[: len(data["agents"])]), (["place_wins"], seats)
        tally["columns"] = [f"{name}.{at}" for names, width in widths for name in names for at in width]
        tally["counts"] = dict(zip(_COUNTS, zip(*tally["counts"], strict=True), strict=True))
        if conditions := data.get("conditions"):
            known = {_digest(typed): mark for name, mark in BUILT_IN.items() for typed in _spellings(name)}
            data["fingerprints"] = [known.get(mark, mark) for mark in conditions["agents' files"]]
            data["move_timeout"], data["recording"] = conditions["--move-timeout"], conditions["--record"]
            data["unit_size"] = conditions["unit size"]
    except KeyError as error:
        raise InputError(f"{error.args[0]} is missing") from None
    except (TypeError, ValueError):
        raise InputError("its tally or conditions are not those of format version 1") from None
    return data


def _spellings(name: str) -> list[str]:
    return ["".join(letters) for letters in itertools.product(*zip(name, name.upper(), strict=True))]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
