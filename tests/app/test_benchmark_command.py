"""`eights benchmark`."""

import json
import shutil

import pytest
from benchmark_helpers import shrunk
from command_helpers import run_command

from eights_agents._policy.shipped import FOLDER
from eights_agents.benchmark import Result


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
    status, out, _ = eights(f"uniform --method ppo=ppo-* --tasks tiny,must-play {files}")
    assert (status, "ppo (2 seeds)" in out) == (0, True)
    result = Result.load("r.json")
    assert {score.agent for score in result.scores} == {"uniform", "ppo-0", "ppo-1"}
    assert result.score("ppo", "must-play").seeds == 2
    for name, start in (("csv", b"suite,"), ("html", b"<!doctype"), ("svg", b"<?xml"), ("PDF", b"%PDF")):
        assert (tmp_path / f"r.{name}").read_bytes().startswith(start)
    status, _, errors = eights("uniform --json r.json")
    assert (status, "already exists" in errors) == (2, True)


def test_a_bot_that_prints_leaves_standard_output_to_the_json(eights, tmp_path):
    (tmp_path / "loud.py").write_text(
        "print('hello')\nfrom eights_env import Rules\n"
        "class Loud:\n    only_rules = Rules(players=3)\n    def act(self, view): ...\n"
    )
    status, out, errors = eights("loud.py --json -")
    assert (status, "hello" in errors) == (0, True)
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
        ("easy --tasks clasic", "classic"),
    ],
)
def test_bad_input_gets_one_line(eights, line, cause):
    status, out, errors = eights(line)
    assert (status, out, errors.count("\n"), cause in errors) == (2, "", 1, True)
