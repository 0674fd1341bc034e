"""Reading settings, such as rules and recipes, from TOML or JSON files and from typed words."""

import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from eights_env._support.checks import InputError, quoted
from eights_env._support.files import read_text
from eights_env._support.numbers import (
    GROUPED_IN_TEXT,
    MAX_DIGITS,
    AmbiguousFloat,
    ambiguity,
    json_number,
    small_number,
    typed_float,
)
from eights_env._support.wording import printable

MAX_SETTINGS_BYTES = 256 * 1024
MAX_KEY_PARTS = 32

# Captures a string in either format. A `#` comment is matched too, so that its quotes start no string.
_STRING_OR_COMMENT = re.compile(
    r"""("{3}(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}|'{3}(?:[^']|'(?!''))*+'{0,5}"""
    r"""|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?)|#.*"""
)
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ", "\ufeff\u200b\u2060")
_JSON_START = re.compile(r"(?:\s|#.*)*+[{/]")
_JSON_CONSTANT = re.compile(r"\b(?:true|false|null|none)\b", re.IGNORECASE)
_TOML_WORD = re.compile(r"=[ \t]*+(?!inf\b|nan\b)([A-Za-z][\w-]*+)(?=[ \t]*(?:[,}]|$))", re.MULTILINE)
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_KEY_PARTS}}}")
_LONG_NUMBER = re.compile(rf"\b[0-9]\w{{{MAX_DIGITS}}}")
_GROUPED_VALUE = re.compile(rf"[=:][ \t]*+({GROUPED_IN_TEXT.pattern})")


def read_settings(path: str | os.PathLike[str], verbatim: Collection[str] = ()) -> dict[str, Any]:
    """Return a file's settings. Keys are made lower case with underscores, except in tables named `verbatim`."""
    text = read_text(path, MAX_SETTINGS_BYTES)
    if not text.strip():
        raise InputError(f"{path} is empty")
    is_json = bool(_JSON_START.match(text)) or Path(path).suffix.lower() == ".json"
    syntax = _STRING_OR_COMMENT.sub("_", text)
    try:
        _refuse_excess(syntax)
        try:
            settings = _parse(text, is_json)
        except ValueError:  # an editor may have curled its quotes, which inside a string must stay
            settings = _parse(text.translate(_TYPOGRAPHY), is_json)
        settings = _with_plain_keys(settings, verbatim)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:
        cause = printable(str(error).replace("<string>:", "line ").replace('"\n"', "end of line"))
        if (number := _GROUPED_VALUE.search(syntax)) and (fix := ambiguity(number[1])):
            cause += f"; {fix}"
        raise InputError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {cause}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold names and their values, not {quoted(settings)}")
    return settings


def from_text(value: object) -> Any:
    """Return the whole number, flag or None that a typed value stands for, or else the value itself."""
    if isinstance(value, float) and value.is_integer() and not isinstance(value, AmbiguousFloat):
        return int(value)
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    if word.isdecimal() and len(word) < 20:
        return int(word)
    return {"none": None, "null": None, "true": True, "yes": True, "false": False, "no": False}.get(
        word, value
    )


def check_version(typed: object, newest: int) -> None:
    """Raise InputError unless `typed` is a format version from 1 to `newest`."""
    version = from_text(small_number(typed))
    if type(version) is not int or not 1 <= version <= newest:
        known = "version 1" if newest == 1 else f"versions 1 to {newest}"
        raise InputError(f"version {quoted(typed)} is unknown; this release reads {known}")


def plain_key(key: str) -> str:
    """Return a typed name in lower case, with underscores for its spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _parse(text: str, is_json: bool) -> Any:
    """Parse a file in which, outside strings, letter case is free and a TOML value may be an unquoted word."""
    pieces = _STRING_OR_COMMENT.split(text)
    pieces[::2] = (_respelt(piece, is_json) for piece in pieces[::2])
    text = "".join(filter(None, pieces))
    if not is_json:
        return tomllib.loads(text, parse_float=typed_float)
    import json5  # slow to import

    return json5.loads(text, object_pairs_hook=partial(unique_keys, spelling=str), parse_float=json_number)


def _respelt(syntax: str, is_json: bool) -> str:
    if is_json:
        return _JSON_CONSTANT.sub(lambda word: word[0].lower().replace("none", "null"), syntax)
    return _TOML_WORD.sub(
        lambda word: word[0].lower() if word[1].lower() in ("true", "false") else f'= "{word[1]}"', syntax
    )


def _refuse_excess(syntax: str) -> None:
    """Refuse what would take the parser quadratic time and memory."""
    if _DEEP_KEY.search(syntax):
        raise InputError(f"a key is nested too deeply; the limit is {MAX_KEY_PARTS} levels")
    if _LONG_NUMBER.search(syntax):
        raise InputError(f"a number has more than {MAX_DIGITS:,} digits")


def _with_plain_keys(value: Any, verbatim: Collection[str]) -> Any:
    if isinstance(value, dict):
        items = unique_keys(value.items()).items()
        return {key: inner if key in verbatim else _with_plain_keys(inner, verbatim) for key, inner in items}
    return [_with_plain_keys(inner, verbatim) for inner in value] if isinstance(value, list) else value


def unique_keys(
    pairs: Iterable[tuple[str, Any]], spelling: Callable[[str], str] = plain_key
) -> dict[str, Any]:
    """Return a dict with each key in its plain `spelling`. Raise InputError if two are then the same."""
    found: dict[str, Any] = {}
    for typed, value in pairs:
        if (key := spelling(typed)) in found:
            raise InputError(f"{quoted(key)} is set twice")
        found[key] = value
    return found
