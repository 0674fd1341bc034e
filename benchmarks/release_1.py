"""Release 1.0, installed from this repository's history, to measure beside today's code."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "49fe7b8"

_ROOT = Path(__file__).parents[1]
_SITE = _ROOT / ".release_cache" / COMMIT


def installed() -> Path:
    """The folder of its packages, which the first call fills. They use this environment's libraries."""
    if not _SITE.exists():
        _SITE.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_SITE.parent) as scratch:
            source, site = Path(scratch, "source.tar"), Path(scratch, "site")
            subprocess.run(
                ["git", "archive", "--prefix=source/", "-o", source, COMMIT], cwd=_ROOT, check=True
            )
            install = "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, source
            subprocess.run([sys.executable, *install], check=True)
            site.rename(_SITE)
    return _SITE


def environment() -> dict[str, str]:
    """For a process that is to import release 1.0. Start it with `python -P`, or outside the repository."""
    return _importing_from(installed(), _ROOT)


def todays_environment() -> dict[str, str]:
    return _importing_from(_ROOT, *(_ROOT / folder for folder in ("agents", "train", "app")))


def _importing_from(*folders: Path) -> dict[str, str]:
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
