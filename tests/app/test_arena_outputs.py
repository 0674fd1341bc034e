"""No output of the arena is lost or damaged by another run, a repeat, a kill or a full disk."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from benchmark_helpers import shrunk
from command_helpers import run_command

from eights_agents import arena
from eights_agents.arena._storage import checkpoint, folder
from eights_env import InputError, Rules, records
from eights_env._support import locked_file, locked_folder

RUN = ("arena", "easy", "random", "--games", "6", "--set", "target=none", "--seed", "1")
ALL = ("--out", "k", "--record", "k.jsonl", "--json", "k.json", "--csv", "k.csv")
CALL = {"agents": ["easy", "random"], "rules": Rules(target=None), "games": 6, "seed": 1}


@pytest.fixture(autouse=True)
def eights(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    return lambda *words: run_command(words, monkeypatch, capfd)


def contents():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def fail_to_place(monkeypatch, name, when=lambda: True, error=errno.ENOSPC):
    replace = Path.replace

    def refusing(source, target):
        if Path(target).name == name and when():
            raise OSError(error, os.strerror(error))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refusing)


def fill_the_disk(monkeypatch, when=lambda: True):
    append = folder.append_matches

    def cramped(path, size, matches, durably=False):
        append(path, size, matches[:100] if when() else matches, durably)
        if when() and matches:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(folder, "append_matches", cramped)


def test_a_repeated_command_changes_nothing_and_leaves_one_record(eights):
    words = (*RUN, *ALL, "--report", "k.html")
    assert eights(*words)[0] == 0
    before = contents()
    assert set(before) == {"k.jsonl", "k.json", "k.csv", "k.html", "k/progress.json", "k/result.json"}
    status, out, err = eights(*words)
    assert (status, err, contents()) == (0, "", before)
    assert "played earlier" in out


@pytest.mark.parametrize("name", ["k.jsonl", "k.json", "k.csv"])
def test_a_repeat_replaces_no_file_that_has_been_changed(name, eights):
    eights(*RUN, *ALL)
    Path(name).write_text("mine")
    status, _, err = eights(*RUN, *ALL)
    assert (status, Path(name).read_text()) == (2, "mine")
    assert f"{name} already exists" in err


def test_a_finished_record_is_copied_to_a_new_name_and_missed_when_gone():
    arena.run(**CALL, out="k", record="a.jsonl")
    arena.run(**CALL, out="k", record="b.jsonl")
    assert Path("a.jsonl").read_bytes() == Path("b.jsonl").read_bytes()
    Path("a.jsonl").unlink()
    Path("b.jsonl").unlink()
    with pytest.raises(InputError, match=r"no longer in .*b\.jsonl"):
        arena.run(**CALL, out="k", record="a.jsonl")
    assert arena.Result.load("k").games == 6


def test_a_record_crosses_to_another_disk(monkeypatch):
    first = iter([True])
    fail_to_place(monkeypatch, "k.jsonl", lambda: next(first, False), errno.EXDEV)
    arena.run(**CALL, out="k", record="k.jsonl")
    assert len(list(records.read("k.jsonl"))) == 6
    assert not Path("k/progress.records").exists()


@pytest.mark.parametrize(
    ("lock", "name"), [(locked_folder, "k"), (locked_file, "k.jsonl"), (locked_file, "k.json")]
)
def test_an_output_in_use_is_refused(lock, name, eights):
    with lock(name):
        status, _, err = eights(*RUN, *ALL)
    assert (status, contents()) == (2, {})
    assert f"{name} is in use" in err
    assert eights(*RUN, *ALL)[0] == 0


def test_a_run_holds_its_folder_from_python_too():
    def second_run(played, most):
        with pytest.raises(InputError, match="in use"):
            arena.run(**CALL, out="k")
        refused.append(played)

    refused = []
    arena.run(**CALL, out="k", progress=second_run)
    assert refused


def test_scratch_files_of_a_killed_run_are_removed(eights):
    Path("k").mkdir()
    left = ["k/.0123abcd.progress.json", ".0123abcd.k.json", ".k.json.lock", "k/.eights-run.lock"]
    for name in (*left, "k/.0123abcd.notes"):
        Path(name).touch()
    assert eights(*RUN, *ALL)[0] == 0
    assert [name for name in contents() if Path(name).name.startswith(".")] == ["k/.0123abcd.notes"]


@pytest.mark.parametrize("name", ["k.jsonl", "k.json", "k.csv", "result.json"])
def test_one_failed_output_costs_no_other_and_a_repeat_makes_it(name, eights, monkeypatch):
    wanted = {"k.jsonl", "k.json", "k.csv", "result.json"}
    with monkeypatch.context() as full:
        fail_to_place(full, name)
        status, out, err = eights(*RUN, *ALL)
    assert (status, err.count("\n")) == (2, 1)
    assert f"{name}: No space left" in err
    assert "random" in out
    assert wanted - {Path(each).name for each in contents()} == {name}
    assert eights(*RUN, *ALL)[0] == 0
    assert {Path(each).name for each in contents()} == wanted | {"progress.json"}
    assert len(list(records.read("k.jsonl"))) == 6


def test_a_repeat_goes_on_from_progress_that_fell_behind_the_files(eights, monkeypatch):
    with monkeypatch.context() as full:
        fail_to_place(full, "progress.json", Path("k/progress.json").exists)
        assert eights(*RUN, *ALL)[0] == 2
    record = Path("k.jsonl").read_bytes()
    assert eights(*RUN, *ALL)[0] == 0
    assert Path("k.jsonl").read_bytes() == record
    assert not Path("k/progress.records").exists()


def test_a_failed_periodic_save_warns_and_the_run_goes_on(monkeypatch, capfd):
    told = []
    fail_to_place(monkeypatch, "progress.json", lambda: bool(told) and told[-1] < 6)
    assert arena.run(**CALL, out="k", progress=lambda played, _: told.append(played)).complete
    assert capfd.readouterr().err.count("progress.json: No space left") == 1


def test_matches_wait_in_memory_while_the_disk_is_full(monkeypatch, capfd):
    call, told = CALL | {"agents": ["search(playouts=1)", "random"]}, [0]
    arena.run(**call, record="roomy.jsonl")
    fill_the_disk(monkeypatch, lambda: told[-1] < 6)
    arena.run(**call, record="cramped.jsonl", progress=lambda played, _: told.append(played))
    assert Path("cramped.jsonl").read_bytes() == Path("roomy.jsonl").read_bytes()
    assert "cramped.jsonl: No space left" in capfd.readouterr().err


def test_a_record_that_was_given_up_is_made_by_resuming(monkeypatch):
    with monkeypatch.context() as full:
        fill_the_disk(full)
        full.setattr(checkpoint, "_MAX_WAITING", 10)
        with pytest.raises(OSError, match=r"k\.jsonl: No space left") as failure:
            arena.run(**CALL, out="k", record="k.jsonl")
    assert failure.value.result.games == 6
    assert not Path("k.jsonl").exists()
    arena.run(**CALL, out="k", record="k.jsonl")
    assert len(list(records.read("k.jsonl"))) == 6


@pytest.mark.parametrize("document", [(), ("--csv", "-")])
def test_a_closed_pipe_costs_neither_the_figures_nor_the_files(document):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "eights_app", *RUN, "--json", "k.json", *document]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, timeout=600)
    os.close(writer)
    assert done.returncode == 2
    assert "random" in done.stderr
    assert done.stderr.splitlines()[-1].startswith("eights: cannot write standard output")
    assert json.loads(Path("k.json").read_text())["games"] == 6


def test_more_games_are_added_to_a_finished_run_and_to_all_its_files(eights):
    assert eights(*RUN, *ALL)[0] == 0
    first = Path("k.jsonl").read_bytes()
    status, out, err = eights(*RUN, *ALL, "--games", "10")
    assert (status, err) == (0, "")
    assert "6 of these games were played earlier" in out
    assert json.loads(Path("k.json").read_text())["games"] == len(list(records.read("k.jsonl"))) == 10
    assert Path("k.jsonl").read_bytes().startswith(first)


def test_a_changed_digit_in_the_matches_of_a_stopped_run_is_noticed():
    def stop(played, most):
        if played:
            raise KeyboardInterrupt

    call = CALL | {"agents": ["search(playouts=1)", "random"], "out": "k", "record": "k.jsonl"}
    with pytest.raises(arena.Interrupted):
        arena.run(**call, progress=stop)
    matches = Path("k/progress.records")
    matches.write_text(matches.read_text().replace('"players":2', '"players":3', 1))
    with pytest.raises(InputError, match="recorded matches"):
        arena.run(**call)


@pytest.mark.parametrize(
    ("words", "full", "shown", "kept"),
    [
        ("solve --tolerance 0.1 --out best --json a.json", "policy.safetensors", "mean reward", "a.json"),
        (
            "solve --tolerance 0.1 --out best --json a.json",
            "a.json",
            "mean reward",
            "best/policy.safetensors",
        ),
        ("exploit uniform --exact --json a.json", "a.json", "0.2087", "."),
        ("league k easy random --games 2 --json a.json", "result.json", "random", "a.json"),
        ("benchmark uniform --tasks must-play --json a.json --csv a.csv", "a.json", "uniform", "a.csv"),
    ],
)
def test_no_command_loses_its_answer_on_a_full_disk(words, full, shown, kept, eights, monkeypatch):
    shrunk(monkeypatch)
    fail_to_place(monkeypatch, full)
    status, out, err = eights(*words.split())
    assert (status, shown in out, Path(kept).exists()) == (2, True, True)
    assert err.endswith(f"{full}: No space left on device\n")
