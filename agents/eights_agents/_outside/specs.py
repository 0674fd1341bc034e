"""The ways to name an agent in text. Reading one runs none of its code."""

# Unlike those of pathlib, the tests in os.path raise nothing, whatever was typed.
# ruff: noqa: PTH110, PTH111, PTH112, PTH113

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from eights_env._agent import installed_agents, split_arguments
from eights_env._support import InputError, quoted, suggestion

Kind = Literal["built-in", "plug-in", "weights", "zip", "file", "module", "command"]
FORMS = "a name, FILE.safetensors, FILE.py:Class, module:Class, FILE.zip or cmd:PROGRAM"

RUNNERS = {".js": "node", ".mjs": "node", ".ts": "node", ".rb": "ruby", ".pl": "perl", ".lua": "lua"}
RUNNERS |= {".sh": "sh", ".jl": "julia", ".r": "Rscript", ".php": "php", ".jar": "java -jar"}
_CHECKPOINTS = ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".onnx", ".npz", ".h5", ".keras", ".joblib"
# By suffix, how to name what is no weights file.
_OTHER_FILES = {
    **{suffix: f'name a program by its command, as in "cmd:{run} {{}}"' for suffix, run in RUNNERS.items()},
    **dict.fromkeys((".exe", ".out", ""), 'it is no weights file; name a program as in "cmd:{}"'),
    **dict.fromkeys(_CHECKPOINTS, 'a checkpoint needs a bot that opens it, as in "bot.py:Make(path={})"'),
}


@dataclass(frozen=True)
class Spec:
    text: str  # as typed
    kind: Kind
    target: str  # the name, the absolute path, the module or the command line
    attribute: str = ""  # the class or function; empty for a file's only bot
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.arguments and self.kind in ("command", "zip"):
            raise InputError(f"the agent {self.text} takes no arguments, such as {min(self.arguments)}")

    def paths(self) -> list[str]:
        """Return the files and folders that its arguments name, as they were typed."""
        return [text for text in _texts(self.arguments) if os.path.isfile(text) or os.path.isdir(text)]


def parse_spec(given: str | os.PathLike[str], allow_pickle: bool = False) -> Spec:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"an agent is named by {FORMS}, not {quoted(given)}")
    text = os.fspath(given).strip()
    if (
        not isinstance(given, str)
        or text.lower().startswith("cmd:")
        or os.path.exists(os.path.expanduser(text))
    ):
        return _without_arguments(given, allow_pickle)
    source, typed = split_arguments(text)
    arguments = {name: _at_home(value) for name, value in typed.items()}
    return replace(_without_arguments(source, allow_pickle), text=text, arguments=arguments)


def _without_arguments(given: str | os.PathLike[str], allow_pickle: bool) -> Spec:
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
    if suffix in _OTHER_FILES and os.path.isfile(path) and not _is_safetensors(path):
        advice = _OTHER_FILES[suffix].format(text if " " not in text else shlex.quote(text))
        raise InputError(f"cannot load the agent {text}: {advice}")
    if suffix or len(path.parts) > 1 or os.path.isfile(path):
        return Spec(text, "weights", _existing(text))
    names = installed_agents()
    raise InputError(
        f"unknown agent {quoted(text)}{suggestion(text, names)}; give one of {', '.join(sorted(names))}, "
        f"or {FORMS.removeprefix('a name, ')}"
    )


def command_words(line: str) -> list[str]:
    """Split a command line into its program and arguments. Quotes group words, and no shell is involved."""
    try:
        # Backslashes are part of a Windows path, not escapes.
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise InputError(f"cannot read the command {quoted(line)}: {str(error).lower()}") from None
    if not words:
        raise InputError('cmd: needs a program, as in "cmd:node bot.js"')
    return words


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)


def _at_home(value: object) -> object:
    """Expand the ~ of a path, which no shell does inside brackets."""
    return os.path.expanduser(value) if isinstance(value, str) and value.startswith("~/") else value


def _is_safetensors(path: Path) -> bool:
    """Recognise weights under any name: they begin with the length of a JSON object."""
    try:
        with path.open("rb") as file:
            return file.read(9)[4:] == b"\0\0\0\0{"
    except OSError:
        return True  # loading it will say what is wrong


def _is_dotted(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _existing(text: str) -> str:
    path = os.path.expanduser(text)
    if not os.path.isfile(path):
        problem = "it is a folder" if os.path.isdir(path) else "no such file"
        raise InputError(f"cannot load the agent {text}: {problem}")
    return str(Path(path).absolute())
