"""Weights and checkpoints on disk: safetensors with a JSON note, and a checksum over both."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.numpy

from eights_agents._policy.inputs import Tensors
from eights_env._support import InputError, quoted, write_file


class Container(NamedTuple):
    """One kind of file, such as weights or a checkpoint."""

    key: str  # of the note, in the file's metadata
    known: Mapping[str, Collection[object]]  # entries of the note, and the values that this release reads
    remedy: str = ""  # follows the news of damage

    def save(self, path: str | os.PathLike[str], tensors: Tensors, note: dict[str, Any]) -> None:
        metadata = {self.key: json.dumps(note | {"sha256": _checksum(tensors, note)})}
        write_file(path, safetensors.numpy.save(dict(tensors), metadata), overwrite=True)

    def holds(self, path: str | os.PathLike[str]) -> bool:
        """Return whether a file says that it is of this kind."""
        with (
            suppress(safetensors.SafetensorError, OSError),
            safetensors.safe_open(os.fspath(path), "numpy") as file,
        ):
            return self.key in (file.metadata() or {})
        return False

    def load(self, path: str | os.PathLike[str]) -> tuple[Tensors, dict[str, Any]]:
        """Return the tensors and the note. Raise InputError if the file is missing, damaged, foreign or too new.

        The checksum covers the note and the tensors' bytes. The caller checks the tensors' names and shapes.
        """
        if not Path(path).is_file():
            raise InputError(f"cannot load {path}: there is no such file")
        try:
            with safetensors.safe_open(os.fspath(path), "numpy") as file:
                metadata, names = file.metadata() or {}, file.keys()
                if self.key not in metadata:
                    raise InputError(f"cannot load {path}: it was not written by `eights train` for this use")
                note = {**json.loads(metadata[self.key])}
                tensors = {name: file.get_tensor(name) for name in names}
        except InputError:
            raise
        except (safetensors.SafetensorError, ValueError, RecursionError, TypeError) as error:
            raise InputError(f"{path} is damaged ({error}){self.remedy}") from None
        except OSError as error:
            raise InputError(f"cannot load {path}: {error}") from None
        for name, values in self.known.items():
            if name in note and note[name] not in list(values):
                known = f"this release reads {', '.join(map(repr, values))}"
                raise InputError(f"cannot load {path}: its {name} is {quoted(note[name])}, and {known}")
        if note.pop("sha256", None) != _checksum(tensors, note):
            raise InputError(f"{path} is damaged (its checksum does not match){self.remedy}")
        return tensors, note


def _checksum(tensors: Tensors, note: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(note, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()
