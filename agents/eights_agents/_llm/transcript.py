"""A file of requests and replies, from which a resumed run takes the replies that it has already paid for."""

import hashlib
import json
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from eights_agents._llm.service import Reply
from eights_agents._llm.usage import LOCK
from eights_env._support import InputError, hashed_seed, naming

FORMAT, FORMAT_VERSION = "eights-transcript", 1
_REQUEST = "settings", "seed", "messages"


class Transcript:
    """Has a line of JSON for each reply. A reply of an earlier run answers the same request once."""

    def __init__(self, path: Path) -> None:
        self._path, self._earlier = path, defaultdict[bytes, deque[Reply]](deque)
        line = b"\n"
        with suppress(FileNotFoundError), path.open("rb") as file:
            for line in file:
                self._read(line)
        self._opening = b"" if line.endswith(b"\n") else b"\n"  # a killed run can leave half a line

    def replay(self, request: dict[str, Any]) -> Reply | None:
        """Return an earlier run's reply to this request, if one is left."""
        with LOCK:
            replies = self._earlier.get(_digest(request))
            return replies.popleft() if replies else None

    def add(self, request: dict[str, Any], reply: Reply, move: str | None, problem: str | None) -> None:
        """Append a reply, with the move that was read from it or the reason why none was."""
        entry = {"format": FORMAT, "format_version": FORMAT_VERSION, **request, "reply": reply._asdict()}
        line = json.dumps(entry | {"move": move, "problem": problem}) + "\n"
        with LOCK, naming(self._path), self._path.open("ab") as file:
            file.write(self._opening + line.encode())
            self._opening = b""

    def _read(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
            if entry["format_version"] <= FORMAT_VERSION:
                reply = Reply(**entry["reply"])
                if all(map(isinstance, reply, Reply.__annotations__.values())):
                    self._earlier[_digest(entry)].append(reply)
                return
        except (ValueError, LookupError, TypeError, RecursionError):  # a damaged line is only asked again
            return
        raise InputError(f"{self._path} was written by a newer release of eights-env")


def transcript_path(folder: Path, name: str) -> Path:
    return folder / f"transcript-{hashed_seed(ascii(name)):08x}.jsonl"


def _digest(request: dict[str, Any]) -> bytes:
    return hashlib.sha256(json.dumps([request[part] for part in _REQUEST], sort_keys=True).encode()).digest()
