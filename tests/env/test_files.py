"""Locks, and writing files on disks that fail."""

import errno
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from eights_env import InputError, records
from eights_env._support import files, locked_folder, warning_on_failure

(RECORD,) = records.read(Path(__file__).parents[1] / "fixtures/formats/record-v1.jsonl")
WRITER = """
import sys
from eights_env import records
def slowly():
    print(flush=True)
    input()
    yield
records.write(sys.argv[1], slowly())
"""


def fill_the_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_lock_ends_with_its_killed_process_and_the_next_run_tidies_up(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    path = tmp_path / "m.jsonl"
    with subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(InputError, match="in use"):
            records.write(path, RECORD)
        assert len(list(tmp_path.glob(".*.m.jsonl"))) == 1
        writer.kill()
    records.write(path, RECORD)
    assert list(tmp_path.iterdir()) == [path]


def test_a_run_folder_is_locked_and_cleared_of_scratch_files(tmp_path):
    (tmp_path / ".0123abcd.a.bin").touch()
    with (
        locked_folder(tmp_path, ["*.bin"]),
        pytest.raises(InputError, match="in use"),
        locked_folder(tmp_path),
    ):
        pass
    assert not list(tmp_path.iterdir())


def test_a_folder_made_for_nothing_is_removed(tmp_path):
    with locked_folder(tmp_path / "a" / "b") as folder:
        assert folder.is_dir()
    assert not list(tmp_path.iterdir())


def test_a_full_disk_names_the_file_and_keeps_what_it_held(tmp_path, monkeypatch):
    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match="No space") as failure:
        records.write(tmp_path / "a", RECORD, overwrite=True)
    assert failure.value.filename == str(tmp_path / "a")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("refusals", "expected"), [(3, RECORD.to_text()), (4, "old")], ids=["3", "4"])
def test_a_briefly_locked_file_is_tried_again(tmp_path, monkeypatch, refusals, expected):
    replace, left = Path.replace, iter(range(refusals))

    def locked(source, target):
        if next(left, None) is not None:
            raise PermissionError(errno.EACCES, "in use")
        return replace(source, target)

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(files, "_PAUSES", (0, 0, 0))  # as on Windows
    monkeypatch.setattr(Path, "replace", locked)
    with suppress(PermissionError):
        records.write(tmp_path / "a", RECORD, overwrite=True)
    assert (tmp_path / "a").read_text() == expected


def test_a_folder_that_refuses_is_asked_once(tmp_path, monkeypatch):
    asked = []

    def refuse(path, *_):
        asked.append(path)
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as windows:
        windows.setattr(os, "open", refuse)
        with pytest.raises(InputError, match="Access is denied"):
            records.write(tmp_path / "a", RECORD)
    assert len(asked) == 1


def test_a_failing_save_warns_once_for_each_spell(tmp_path, capsys):
    for save in (fill_the_disk, fill_the_disk, list, fill_the_disk):
        with warning_on_failure(tmp_path / "log.csv"):
            save()
    assert capsys.readouterr().err.count("log.csv: No space") == 2
