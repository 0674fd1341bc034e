"""Settings files, TOML or JSON, read as people type them."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any

from eights_env._support.checks import quoted
from eights_env._support.errors import InputError
from eights_env._support.files import read_text
from eights_env._support.numbers import (
    GROUPED_IN_TEXT,
    MAX_DIGITS,
    TwoWayFloat,
    ambiguity,
    json_number,
    small_number,
    typed_float,
)

MAX_SETTINGS_BYTES = 256 * 1024
MAX_DEPTH = 32

# `flag = True`, `target = None` and `scoring = wins` are not TOML, but have only one meaning.
# Here and below, strings are matched first, to be kept as they are.
_BARE_WORD = re.compile(
    r"""("(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#.*)|=[ \t]*+([A-Za-z][\w-]*+)(?=[ \t]*(?:[#,}]|$))""",
    re.MULTILINE,
)
# Nor are comments, trailing commas and `None` JSON.
_JSON_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|(?://|#).*')
_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[}\]])')
_JSON_WORD = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|\b(true|false|null|none)\b', re.IGNORECASE)
_STRING_OR_COMMENT = re.compile(
    r""""{3}(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}|'{3}(?:[^']|'(?!''))*+'{0,5}"""
    r"""|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#.*"""
)
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_DEPTH}}}")
_LONG_NUMBER = re.compile(rf"\b[0-9]\w{{{MAX_DIGITS}}}")
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ", "\ufeff\u200b\u2060")


def read_settings(path: str | os.PathLike[str], verbatim: Collection[str] = ()) -> dict[str, Any]:
    """The file's settings. Keys are lower case with underscores, except in tables named `verbatim`."""
    text = read_text(path, MAX_SETTINGS_BYTES)
    if not text.strip():
        raise InputError(f"{path} is empty")
    if "\0" in text:
        raise InputError(f"{path} is not text in a known encoding: save it as UTF-8")
    is_json = text.lstrip().startswith("{") or Path(path).suffix.lower() == ".json"
    try:
        try:
            settings = _parse(text, is_json, verbatim)
        except (json.JSONDecodeError, tomllib.TOMLDecodeError):
            settings = _parse(_mended(text, is_json), is_json, verbatim)
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        cause = f"{error}{_marked_number(text, str(error))}"
        raise InputError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {cause}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold names and their values, not {quoted(settings)}")
    return settings


def from_text(value: object) -> Any:
    """The whole number, flag or None that a typed value stands for; anything else unchanged."""
    if isinstance(value, float) and value.is_integer() and not isinstance(value, TwoWayFloat):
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
    version = from_text(small_number(typed))
    if type(version) is not int or not 1 <= version <= newest:
        known = "version 1" if newest == 1 else f"versions 1 to {newest}"
        raise InputError(f"version {quoted(typed)} is unknown; this release reads {known}")


def plain_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _parse(text: str, is_json: bool, verbatim: Collection[str]) -> Any:
    _refuse_excess(_STRING_OR_COMMENT.sub("_", text))
    if is_json:
        return _with_plain_keys(
            json.loads(text, object_pairs_hook=_unique, parse_float=json_number), verbatim
        )
    return _with_plain_keys(tomllib.loads(text, parse_float=typed_float), verbatim)


def _refuse_excess(syntax: str) -> None:
    """Before parsing, whose time and memory grow with the square of a key's depth."""
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", syntax))
    if _DEEP_KEY.search(syntax) or max(depths, default=0) > MAX_DEPTH:
        raise InputError(f"it is nested too deeply; the limit is {MAX_DEPTH} levels")
    if _LONG_NUMBER.search(syntax):
        raise InputError(f"a number has more than {MAX_DIGITS:,} digits")


def _marked_number(text: str, error: str) -> str:
    """The fix, if the line that a parser stopped at holds a number such as 1,000."""
    at = re.search(r"line (\d+),? column", error)
    line = "".join(text.split("\n")[int(at[1]) - 1 :][:1]) if at else text.rstrip().rpartition("\n")[2]
    found = GROUPED_IN_TEXT.search(_STRING_OR_COMMENT.sub("_", line))
    problem = found and ambiguity(found[0])
    return f"; {problem}" if problem else ""


def _mended(text: str, is_json: bool) -> str:
    text = text.translate(_TYPOGRAPHY)
    if is_json:
        text = _TRAILING_COMMA.sub(r"\1", _JSON_COMMENT.sub(r"\1", text))
        return _JSON_WORD.sub(lambda match: match[1] or match[2].lower().replace("none", "null"), text)
    return _BARE_WORD.sub(_quote_word, text)


def _quote_word(match: re.Match[str]) -> str:
    if not (word := match[2]):
        return match[0]
    return "= " + (word.lower() if word.lower() in ("true", "false") else f'"{word}"')


def _with_plain_keys(value: Any, verbatim: Collection[str]) -> Any:
    if isinstance(value, dict):
        return _unique(
            (plain_key(key), inner if plain_key(key) in verbatim else _with_plain_keys(inner, verbatim))
            for key, inner in value.items()
        )
    return [_with_plain_keys(inner, verbatim) for inner in value] if isinstance(value, list) else value


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"{quoted(key)} is set twice")
        found[key] = value
    return found
