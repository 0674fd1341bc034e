"""What `--data` and `--reset-pin` do."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import platformdirs

from eights_app._table.limits import Limits
from eights_app._table.players import Players
from eights_app._table.store import FILE_NAME, FolderUnusable, Store, claimed, opened
from eights_env._support import InputError, as_path, printable, warn

VARIABLE = "EIGHTS_DATA"


def chosen(data: str | None) -> Path:
    if data is None:
        data = os.environ.get(VARIABLE) or platformdirs.user_data_dir("eights-env", appauthor=False)
    if not data.strip():
        raise InputError("--data takes a folder, and this name is empty")
    return as_path(os.path.expanduser(data))  # noqa: PTH111  (Path's own raises for an unknown user)


@contextmanager
def store_for_server(data: str | None) -> Iterator[Store]:
    """Without `--data`, a second server or one with a read-only home still runs, and says that it keeps nothing."""
    with ExitStack() as held:
        try:
            store = held.enter_context(claimed(chosen(data)))
        except FolderUnusable as error:
            if data is not None:
                raise
            warn(f"{error}, so this server's tables will be lost when it stops; --data DIR keeps them")
            store = held.enter_context(closing(Store()))
        yield store


def reset_pin(data: str | None, name: str) -> str:
    """This takes no lock, so it works beside a running server."""
    folder = chosen(data)
    if not (folder / FILE_NAME).is_file():
        raise InputError(f"there are no players in {folder}: give the server's folder with --data")
    with opened(folder) as store:
        spelling, pin = Players(store, Limits()).reset_pin(printable(name))
    return f"The new PIN of {printable(spelling)} is {pin}. They are signed out on every device."
