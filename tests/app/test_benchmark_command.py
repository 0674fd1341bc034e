"""`eights benchmark`."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from benchmark_helpers import shrunk
from command_helpers import run_command

from eights_agents import benchmark
from eights_agents._policy import load_weights, save_weights
from eights_agents._policy.shipped import FOLDER
from eights_agents.benchmark import Result, curves
from eights_agents.benchmark import run as score
from eights_env import InputError

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"


@pytest.fixture
def eights(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    shrunk(monkeypatch)
    return lambda line: run_command(["benchmark", *line.split()], monkeypatch, capsys)


def test_seeds_are_grouped_and_every_form_is_written(eights, tmp_path):
    for seed, name in enumerate(("normal-1", "hard-1")):
        (tmp_path / f"ppo-{seed}").mkdir()
        shutil.copy(FOLDER / f"{name}.safetensors", tmp_path / f"ppo-{seed}" / "policy.safetensors")
    files = "--json r.json --csv r.csv --report r.html --figure r.svg --figure r.PDF"
    status, out, _ = eights(f"uniform --method ppo=ppo-* --tasks tiny,must-play,positions {files}")
    assert (status, "ppo (2 seeds)" in out) == (0, True)
    result = Result.load("r.json")
    assert {score.agent for score in result.scores} == {"uniform", "ppo-0", "ppo-1"}
    assert result.score("ppo", "must-play").seeds == 2
    for name, start in (("csv", b"suite,"), ("html", b"<!doctype"), ("svg", b"<?xml"), ("PDF", b"%PDF")):
        assert (tmp_path / f"r.{name}").read_bytes().startswith(start)
    status, _, errors = eights("uniform --json r.json")
    assert (status, "already exists" in errors) == (2, True)


@pytest.mark.parametrize(
    "agent", ["bot.py:Bot(weights=runs/mine-*,pick=0)", "bot.py:Bot(pick=0,weights='runs/mine-?*')"]
)
def test_a_pattern_may_stand_in_an_argument(eights, tmp_path, agent):
    (tmp_path / "bot.py").write_text(
        "import os\nclass Bot:\n    remembers = False\n"
        "    def __init__(self, weights, pick): assert os.path.isdir(weights) and pick == 0\n"
        "    def act(self, view): return view.legal_actions[0]\n"
    )
    for name in ("mine-1", "mine-2, (b)", "other"):
        (tmp_path / "runs" / name).mkdir(parents=True)
    status, out, _ = eights(f"--method mine={agent} --tasks positions")
    assert (status, "mine (2 seeds)" in out) == (0, True)
    (tmp_path / "runs" / "mine-latest").symlink_to("mine-1")  # which would pass for a third seed
    assert "twice" in eights(f"--method mine={agent} --tasks positions")[2]
    assert "2 patterns" in eights("--method mine=bot.py:Bot(weights=runs/m*,pick=runs/o*)")[2]


def keep(file, bot, steps):
    file.parent.mkdir(parents=True, exist_ok=True)
    note = {} if steps is None else {"name": "stage", "steps": steps, "cpu_seconds": steps / 1000}
    save_weights(file, replace(load_weights(FOLDER / f"{bot}.safetensors"), training=note))


def test_curves_give_each_checkpoint_its_own_score_steps_and_time(eights, tmp_path):
    for run, names in (("ppo-0", ("normal-1", "hard")), ("ppo-1", ("normal", "hard-1"))):
        for name, steps in zip(names, (0, 5000), strict=True):
            keep(tmp_path / run / "history" / f"{name}.safetensors", name, steps)
    status, out, _ = eights(
        "--curves --method $x^$=ppo-* --tasks positions,must-play --csv c.csv --figure c.svg"
    )
    rows = list(csv.DictReader((tmp_path / "c.csv").read_text().splitlines()))
    assert (status, out.count("5,000")) == (0, 4)
    stored = next(csv.DictReader((FORMATS / "curves-v1.csv").read_text().splitlines()))
    assert (list(rows[0]), rows[0]["format_version"]) == (list(stored), stored["format_version"])
    assert [(row["run"], row["steps"], row["cpu_seconds"]) for row in rows if row["task"] == "positions"] == [
        (run, *when) for run in ("ppo-0", "ppo-1") for when in (("0", "0.0"), ("5000", "5.0"))
    ]
    (point,) = curves({"other": [[("hard", 1, 2.0)]]}, "positions").points
    assert float(rows[2]["value"]) == point.value == score(["hard"], "positions").scores[0].value
    assert "$x^$" in (tmp_path / "c.svg").read_text()


def test_a_stored_runs_history_makes_a_curve(eights):
    points = curves({"ppo": [FORMATS / "history-v1"]}, "positions").points
    assert [point.steps for point in points] == [0, 1000, 2007]
    assert 0 == points[0].cpu_seconds < points[-1].cpu_seconds
    assert all(0 < point.value < 1 for point in points)


def test_a_curve_ends_with_the_finished_bot_even_if_no_checkpoint_was_kept(eights, tmp_path):
    for run, kept in (("early", [0, 5000]), ("at-the-end", [7000]), ("none", [])):
        keep(tmp_path / run / "policy.safetensors", "normal-1", 7000)
        for steps in kept:
            keep(tmp_path / run / "history" / f"{steps}.safetensors", "normal-1", steps)
    status, out, errors = eights(
        "--curves early at-the-end none/policy.safetensors --tasks tiny --figure c.svg"
    )
    assert (status, out.count("7,000"), "features = 2" in out) == (0, 3, True)
    assert (errors.count("keep_every"), "none/" in errors) == (1, True)
    assert ">gap<" in (tmp_path / "c.svg").read_text()
    points = curves({"m": ["early", "at-the-end"]}, "tiny").points
    assert [each.steps for each in points] == [0, 5000, 7000, 7000]
    keep(tmp_path / "none" / "policy.safetensors", "normal-1", None)
    assert "does not say its steps" in eights("--curves none")[2]


def test_a_checkpoint_replaces_only_the_weights_argument(eights, tmp_path):
    (tmp_path / "bot.py").write_text(
        "import os\nclass Bot:\n    remembers = False\n"
        "    def __init__(self, a, weights, b): assert os.path.isfile(weights) and a == b == 'mine'\n"
        "    def act(self, view): return 'call'\n"
    )
    keep(tmp_path / "mine" / "history" / "0.safetensors", "normal-1", 0)
    status, _, errors = eights("--curves bot.py:Bot(a=mine,weights=mine,b=mine) --tasks positions")
    assert (status, "1 checkpoint forfeited" in errors) == (0, True)


@pytest.mark.parametrize("run", [[], [("easy", "1e6", 2.0)], [("easy", 1, None)], [("easy", 1)]])
def test_another_trainers_run_is_checked_first(run):
    with pytest.raises(InputError, match="steps, cpu_seconds"):
        curves({"m": [run, [("random", 1, 1.0)]]})


def test_the_same_command_resumes_after_ctrl_c(eights, monkeypatch):
    def stop(played, most):
        if played > 200:  # in the second task
            raise KeyboardInterrupt

    line = "easy --tasks positions,must-play --out kept --json r.json"
    with monkeypatch.context() as patch:
        patch.setattr(benchmark, "run", lambda *given, **named: score(*given, **named | {"progress": stop}))
        status, out, errors = eights(line)
    assert (status, "Interrupted" in out, "the same command" in errors) == (130, True, True)
    assert eights(line)[0] == 0
    assert Result.load("r.json") == score(["easy"], ["positions", "must-play"])


def test_a_bot_that_prints_leaves_standard_output_to_the_json(eights, tmp_path):
    (tmp_path / "loud.py").write_text(
        "print('hello')\nfrom eights_env import Rules\n"
        "class Loud:\n    only_rules = Rules(players=3)\n    def act(self, view): ...\n"
    )
    status, out, _ = eights("loud.py --json -")
    assert (status, "hello" in out) == (0, False)
    assert all(row["gap"] for row in json.loads(out)["scores"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "name an agent"),
        ("easy easy", "twice"),
        ("easy --method easy=watcher", "given alone"),
        ("--method easy", "NAME=AGENT"),
        ("--method search(playouts=5)", "NAME=AGENT"),
        ("--method ppo=runs/*", "runs/*"),
        ("easy --figure scores.png", ".svg or .pdf"),
        ("easy --json - --csv -", "two outputs"),
        ("easy --curves", "keep_every"),
        ("easy --curves --json r.json", "--figure"),
        ("easy --tasks clasic", "classic"),
    ],
)
def test_bad_input_gets_one_line(eights, line, cause):
    status, out, errors = eights(line)
    assert (status, out, errors.count("\n"), cause in errors) == (2, "", 1, True)
