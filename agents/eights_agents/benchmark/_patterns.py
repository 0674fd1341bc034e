"""Agents as text in which a path is replaced: by each file that it matches, or by a run's checkpoint."""

import glob
import os
import re

from eights_env._agent import split_arguments
from eights_env._support import InputError, quoted


def matching(text: str) -> list[str]:
    """Return an agent for each file that its pattern matches, or else the text itself.

    The pattern is the agent's own path, or the value of one of its arguments.
    """
    if (found := _files(text)) or text.lower().startswith("cmd:"):
        return found or [text]
    source, arguments = split_arguments(text)
    parts = (source, *(value for value in arguments.values() if isinstance(value, str)))
    patterns = {part: files for part in parts if (files := _files(part)) not in ([], [part])}
    if len(patterns) > 1:
        raise InputError(f"{quoted(text)} has {len(patterns)} patterns; use one, or repeat --method")
    return [with_path(text, part, file) for part, files in patterns.items() for file in files] or [text]


def with_path(text: str, old: str, new: str, argument: str = "") -> str:
    """Return an agent with `new` for `old`, which is its own path or an argument's value. `argument` names which."""
    if not argument and text.startswith(old):
        return new + text.removeprefix(old)
    is_plain = re.fullmatch(r"[\w.:-]*[/\\][\w./\\-]*", new)
    value = rf"""({argument}\s*=)\s*['"]?{re.escape(old)}['"]?(?=\s*[,)])"""
    changed, count = re.subn(value, lambda found: found[1] + (new if is_plain else f'"{new}"'), text, count=1)
    if not count:
        raise InputError(f"cannot replace {quoted(old)} in {quoted(text)}: write it plainly, or in quotes")
    return changed


def _files(pattern: str) -> list[str]:
    path = os.path.expanduser(pattern)  # noqa: PTH111
    return [pattern] if os.path.lexists(path) else sorted(glob.glob(path))  # noqa: PTH207
