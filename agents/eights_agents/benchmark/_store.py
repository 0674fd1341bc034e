"""An `--out` folder, from which a benchmark resumes. Each version of each agent has a folder inside it."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eights_agents.arena._parts import json_files
from eights_env._support import InputError, made_folder, warn, warning_on_failure, write_file

FORMAT, FORMAT_VERSION = "eights-benchmark-progress", 1


class Store:
    """What has been measured of one agent, with a file for each step. Without a folder, it keeps nothing."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder

    @classmethod
    def of(cls, out: Path, name: str, identity: dict[str, Any]) -> "Store":
        """Return the agent's store in `out`. `identity` holds all that its scores depend on."""
        stem = re.sub(r"\W+", "-", name, flags=re.ASCII)[-80:].strip("-")
        folder = out / f"{stem}-{json_files.checksum(identity | {'name': name})}"
        if not folder.exists() and any(out.glob(f"{stem}-{'[0-9a-f]' * 16}")):
            warn(
                f"{name}, the suite or the move timeout has changed since {out} stored it, so it starts again"
            )
        return cls(made_folder(folder))

    def kept(self, step: str, measure: Callable[[], Any]) -> Any:
        """Return what a step stored, or else measure it and store that."""
        if (figures := self.read(step)) is None:
            self.write(step, figures := measure())
        return figures

    def read(self, step: str) -> Any:
        """Return what a step stored, or None if there is nothing that can be trusted."""
        if not (self.folder and (file := self.folder / f"{step}.json").exists()):
            return None
        try:
            stored = json_files.read_json(file, FORMAT, FORMAT_VERSION)
            with json_files.reporting_damage(file):
                json_files.verify(stored.pop("sha256", None), stored)
        except InputError as error:
            warn(f"{error}; that step is measured again")
            return None
        return stored["figures"]

    def write(self, step: str, figures: Any) -> None:
        if self.folder:
            stored = {"format": FORMAT, "format_version": FORMAT_VERSION, "step": step, "figures": figures}
            with warning_on_failure(file := self.folder / f"{step}.json"):
                write_file(file, json.dumps(stored | {"sha256": json_files.checksum(stored)}), overwrite=True)
