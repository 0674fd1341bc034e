"""What the JSON files of the arena, leagues and the benchmark share: a format, a version and a checksum."""

import hashlib
import json
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eights_env._support import InputError, quoted, read_text

MAX_BYTES = 2**28


def checksum(fields: dict[str, Any]) -> str:
    """Return a digest of the values. Saving them with another layout, key order or Unicode form keeps it."""

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    plain = json.loads(json.dumps(fields, default=vars), parse_float=number)
    text = unicodedata.normalize("NFC", json.dumps(plain, sort_keys=True, ensure_ascii=False))
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def verify(stored: object, fields: dict[str, Any]) -> None:
    """Raise InputError unless `stored` is the checksum of `fields`."""
    if stored != checksum(fields):
        raise InputError("its checksum does not match")


def read_json(path: Path, format_name: str, latest: int) -> dict[str, Any]:
    """Return a file's contents, or raise InputError if it has another format or a later version."""
    text = read_text(path, MAX_BYTES)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged: it is not JSON") from None
    if not isinstance(data, dict) or data.get("format") != format_name:
        raise InputError(f"{path} is not in the format {format_name}")
    if (version := data.get("format_version")) not in range(1, latest + 1):
        raise InputError(f"{path} has format version {quoted(version)}; this release reads 1 to {latest}")
    return data


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn a ValueError from reading a file's contents into one line that names the file."""
    from pydantic import ValidationError  # slow to import

    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
