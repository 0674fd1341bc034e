"""Counting requests, tokens and refused replies."""

import threading
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from eights_env._support import counted

# Held for any change to a count or a transcript.
LOCK = threading.Lock()
# The requests and tokens that this process has paid for, by the URL and name of the model.
SPENT: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)


@dataclass(frozen=True)
class Usage:
    """What a language model was asked in the games or positions of a result, and how."""

    settings: dict[str, Any]  # the model, URL, system prompt, sampling, retries and version of the wording
    requests: int = 0  # that were answered
    prompt_tokens: int = 0
    completion_tokens: int = 0
    estimated: int = 0  # requests whose tokens the server did not count
    unreadable: int = 0  # replies that gave no move, or several
    illegal: int = 0  # replies that gave one move, which was not legal

    @property
    def refused_share(self) -> float:
        """The share of replies that were unreadable or illegal."""
        return (self.unreadable + self.illegal) / max(self.requests, 1)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and `refused_share`, as JSON values."""
        return asdict(self) | {"refused_share": self.refused_share}

    def __add__(self, other: "Usage | None") -> "Usage":
        counts = {name: n + getattr(other, name, 0) for name, n in vars(self).items() if name != "settings"}
        return Usage(self.settings, **counts)

    def __str__(self) -> str:
        requests, estimated = max(self.requests, 1), f" (estimated for {counted(self.estimated, 'request')})"
        return (
            f"{counted(self.requests, 'request')}, with {self.prompt_tokens:,} tokens in and "
            f"{self.completion_tokens:,} out{estimated * bool(self.estimated)}. Of the replies, "
            f"{self.unreadable / requests:.1%} were unreadable and {self.illegal / requests:.1%} illegal."
        )


def spending() -> str:
    """Return what this process has paid for so far, to follow a count of games; empty if that is nothing."""
    with LOCK:
        spent = sum(SPENT.values(), Counter[str]())
    retrying = ", retrying" * bool(spent["failing"])
    return f", {counted(spent['requests'], 'request')}, {spent['tokens']:,} tokens{retrying}" if spent else ""
