"""The ways to name an agent in text. Reading one runs none of its code."""

# Unlike those of pathlib, the tests in os.path raise nothing, whatever was typed.
# ruff: noqa: PTH110, PTH111, PTH112, PTH113

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from eights_env._agent import installed_agents
from eights_env._support import InputError, quoted, suggestion

Kind = Literal["built-in", "plug-in", "weights", "zip", "file", "module", "command"]
FORMS = "a name, FILE.safetensors, FILE.py:Class, module:Class, FILE.zip or cmd:PROGRAM"


@dataclass(frozen=True)
class Spec:
    text: str  # as typed
    kind: Kind
    target: str  # the name, the absolute path, the module or the command line
    attribute: str = ""  # the class or function; empty for a file's only bot


def parse_spec(given: str | os.PathLike[str], allow_pickle: bool = False) -> Spec:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"an agent is named by {FORMS}, not {quoted(given)}")
    text = os.fspath(given).strip()
    if isinstance(given, str):
        if text.lower().startswith("cmd:"):
            command_words(text[4:])
            return Spec(text, "command", text[4:].strip())
        if point := installed_agents().get(text.lower()):
            ours = point.module.startswith("eights_agents.")
            return Spec(text, "built-in" if ours else "plug-in", text.lower())

    # The last colon, since a Windows path has one of its own.
    source, colon, attribute = (part.strip() for part in text.rpartition(":"))
    if colon and source.lower().endswith(".py"):
        return Spec(text, "file", _existing(source), attribute)
    path = Path(os.path.expanduser(text))
    if colon and _is_dotted(source) and _is_dotted(attribute) and not os.path.exists(path):
        return Spec(text, "module", source, attribute)
    suffix = path.suffix.lower()
    if suffix == ".py":
        return Spec(text, "file", _existing(text))
    if suffix == ".zip":
        found = _existing(text)
        if not allow_pickle:
            raise InputError(
                f"loading {text} runs any code inside it; if you trust it, pass --allow-pickle "
                "(in Python, allow_pickle=True)"
            )
        return Spec(text, "zip", found)
    if os.path.isfile(path / "policy.safetensors") and text:  # the folder of a training run
        return Spec(text, "weights", _existing(str(path / "policy.safetensors")))
    if suffix or len(path.parts) > 1 or os.path.isfile(path):
        return Spec(text, "weights", _existing(text))
    names = installed_agents()
    raise InputError(
        f"unknown agent {quoted(text)}{suggestion(text, names)}; give one of {', '.join(sorted(names))}, "
        f"or {FORMS.removeprefix('a name, ')}"
    )


def command_words(line: str) -> list[str]:
    """A command line's program and arguments. Quotes group words, and no shell is involved."""
    try:
        # Backslashes are part of a Windows path, not escapes.
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise InputError(f"cannot read the command {quoted(line)}: {str(error).lower()}") from None
    if not words:
        raise InputError('cmd: needs a program, as in "cmd:node bot.js"')
    return words


def _is_dotted(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _existing(text: str) -> str:
    path = os.path.expanduser(text)
    if not os.path.isfile(path):
        problem = "it is a folder" if os.path.isdir(path) else "no such file"
        raise InputError(f"cannot load the agent {text}: {problem}")
    return str(Path(path).absolute())
