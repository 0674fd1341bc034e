"""Parsing and checking an agent's arguments, as in `search(playouts=5000)`.

The list is not Python, since a value may be unquoted text such as `runs/a.pt`, so `ast` reads only single values.
"""

import ast
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from eights_env._support import InputError, quoted, suggestion
from eights_env._support.numbers import typed_float

MAX_TEXT = 4096

_OPENING = re.compile(r"\((?=\s*(?:[^\W\d][\w-]*\s*=|\)$))")
_TOKEN = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*')|.""", re.DOTALL)
_NAMED = re.compile(r"([^\W\d][\w-]*)\s*=\s*(.+)", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None}


def split_arguments(text: str) -> tuple[str, dict[str, Any]]:
    """Split `source(name=value, ...)` into the source and its arguments. A path may have brackets of its own."""
    text = text.strip()
    if len(text) > MAX_TEXT:
        raise InputError(f"unknown agent {quoted(text)}: the limit is {MAX_TEXT:,} characters")
    for opening in _OPENING.finditer(text):
        items = _items(text[opening.end() :])
        if items is not None:
            return text[: opening.start()].strip(), _named(items, text)
    if re.search(r"\([^/\\]*\)$|\([^)/\\]*=[^)]*$", text):
        raise _unreadable(text)
    return text, {}


def _unreadable(text: str) -> InputError:
    return InputError(
        f"cannot read the arguments of {quoted(text)}: write them as in search(playouts=5000), "
        "with no thousands marks, and with quotes round text that has a comma"
    )


def _items(text: str) -> list[str] | None:
    """Split the text after an opening bracket at its outer commas. Return None unless it closes at the very end."""
    items, depth = [""], 1
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if not depth:
            return items if token.end() == len(text) and token[0] == ")" else None
        if token[0] == "," and depth == 1:
            items.append("")
        else:
            items[-1] += token[0]
    return None


def _named(items: list[str], text: str) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for item in filter(None, map(str.strip, items)):
        if not (found := _NAMED.fullmatch(item)):
            raise _unreadable(text)
        if (name := found[1].replace("-", "_")) in arguments:
            raise InputError(f"{quoted(text)} gives {name} twice")
        arguments[name] = _value(found[2])
    return arguments


def _value(text: str) -> Any:
    """Return a Python literal's value, or else the text. A backslash is part of a Windows path, not an escape."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        value = text if "#" in text and text[0].isalnum() else ast.literal_eval(text.replace("\\", "\\\\"))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    if isinstance(value, float) and re.fullmatch(r"[0-9.]+", text):
        return typed_float(text)
    is_huge = (
        isinstance(value, int) and abs(value) > sys.float_info.max
    )  # which checks of a range cannot convert
    return text if value is Ellipsis or isinstance(value, complex) or is_huge else value


def check_arguments(function: Callable[..., Any], arguments: Mapping[str, Any], name: str) -> None:
    """Raise InputError for an argument that `function` has no parameter for."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled code may have no signature
        return
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return
    known = [each.name for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    for given in arguments:
        if given not in known:
            raise InputError(
                f"the agent {name} has no argument {quoted(given)}{suggestion(given, known)}; "
                f"it takes {', '.join(known) or 'none'}"
            )
