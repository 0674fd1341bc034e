"""Settings files, TOML or JSON, read as people type them."""

import json
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from eights_env._checks import quoted
from eights_env._files import read_text

MAX_SETTINGS_BYTES = 256 * 1024

# `flag = True`, `target = None` and `scoring = wins` are not TOML, but have only one meaning.
_BARE_WORD = re.compile(r"^([ \t]*[\w-]+[ \t]*=[ \t]*)([A-Za-z][\w-]*)(?=[ \t]*(?:#|$))", re.MULTILINE)
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ")


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The file's table, with keys at every depth in lower case with underscores."""
    text = read_text(path, MAX_SETTINGS_BYTES)
    is_json = text.lstrip().startswith("{") or Path(path).suffix.lower() == ".json"
    try:
        try:
            settings = _parse(text, is_json)
        except (json.JSONDecodeError, tomllib.TOMLDecodeError):
            settings = _parse(_BARE_WORD.sub(_quote_word, text.translate(_TYPOGRAPHY)), is_json)
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} must hold names and their values, not {quoted(settings)}")
    return settings


def plain_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _parse(text: str, is_json: bool) -> Any:
    return json.loads(text, object_pairs_hook=_table) if is_json else _with_plain_keys(tomllib.loads(text))


def _quote_word(match: re.Match[str]) -> str:
    word = match[2]
    return match[1] + (word.lower() if word.lower() in ("true", "false") else f'"{word}"')


def _with_plain_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return _table((key, _with_plain_keys(inner)) for key, inner in value.items())
    return [_with_plain_keys(inner) for inner in value] if isinstance(value, list) else value


def _table(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if plain_key(key) in table:
            raise ValueError(f"{quoted(plain_key(key))} is set twice")
        table[plain_key(key)] = value
    return table
