"""An upgrade does not cost anyone a run that release 1.0 left unfinished."""

import csv
import shutil
from pathlib import Path

import pytest
from command_helpers import run_command
from release_1.digests import FIXTURES, read_json, record_file
from release_1.stopped_runs import ARENA_RUNS, RECORD, RESUMABLE, figures

import eights_agents
import eights_env
from eights_agents import arena

STORED = read_json("arena.json")


@pytest.fixture
def copied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURES / "bot.py", tmp_path)
    return lambda name: shutil.copytree(FIXTURES / name, tmp_path / name)


def assert_figures(result, expected):
    assert figures(result)["exact"] == expected["exact"]
    assert figures(result)["intervals"] == pytest.approx(expected["intervals"])


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def log_rows(folder):
    with (folder / "log.csv").open(encoding="utf-8", newline="") as file:
        columns = ("stage", "steps", "cpu_seconds", "measure", "value")
        return [{name: row[name] for name in columns} for row in csv.DictReader(file)]


@pytest.mark.parametrize("name", ARENA_RUNS)
def test_a_stopped_arena_run_opens(name):
    assert_figures(arena.Result.load(FIXTURES / name), STORED["stopped"][name])


@pytest.mark.parametrize("version", ["1.0.0", "1.99.0"])
@pytest.mark.parametrize("name", RESUMABLE)
def test_a_stopped_arena_run_resumes_to_the_same_figures(name, version, copied, monkeypatch):
    monkeypatch.setattr(eights_env, "__version__", version)
    folder, reports = copied(name), []
    result = ARENA_RUNS[name](out=folder, progress=lambda played, most: reports.append(played))

    # Starting again would give the same figures too.
    assert reports[0] == STORED["stopped"][name]["exact"]["games"] > 0
    assert_figures(result, STORED["finished"][name])
    assert_figures(arena.Result.load(folder), STORED["finished"][name])
    if name == "arena-file-bot":
        assert record_file(RECORD) == record_file(FIXTURES / RECORD)


def test_a_run_of_the_old_hard_is_refused_and_left_alone(copied):
    # Under another name, so that only the bot can put "hard" in the message.
    folder = copied("arena-hard").rename("run")
    before = contents(folder)
    with pytest.raises(ValueError, match="changed") as refusal:
        ARENA_RUNS["arena-hard"](out=folder)
    assert "hard" in str(refusal.value).replace(str(Path.cwd()), "")
    assert contents(folder) == before


def test_a_stopped_training_run_goes_on_from_its_steps(copied, monkeypatch, capsys):
    folder = copied("training")
    earlier, first_stage = log_rows(folder), (folder / "stages/first.safetensors").read_bytes()
    stopped_at = int(earlier[-1]["steps"])
    assert earlier[-1]["stage"] == "second"

    status, _, error = run_command(["train", "--resume", "--out", str(folder)], monkeypatch, capsys)

    assert status == 0, error
    rows = log_rows(folder)
    assert rows[: len(earlier)] == earlier
    added = rows[len(earlier) :]
    assert {row["stage"] for row in added} == {"second"}
    assert stopped_at < int(added[0]["steps"]) < stopped_at + 2000  # one more rollout
    assert int(added[-1]["steps"]) >= 10_000
    assert "league/past" in {row["measure"] for row in added}
    assert (folder / "stages/first.safetensors").read_bytes() == first_stage
    assert (folder / "stages/second.safetensors").exists()
    assert not (folder / "checkpoint.safetensors").exists()
    view = eights_env.Game(seed=0).view()
    assert eights_agents.load(folder, seed=0).act(view) in view.legal_actions
