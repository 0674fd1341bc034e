"""`eights solve` and `eights exploit --exact`."""

import io
import json
import sys
from pathlib import Path

import pytest
from command_helpers import run_command

from eights_env import InputError, Rules, records


@pytest.fixture
def eights(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("torch", "eights_train"):  # neither command needs the train extra
        monkeypatch.setitem(sys.modules, name, None)
    return lambda line: run_command(line.split(), monkeypatch, capsys)


def test_solve_saves_an_agent_that_exploit_measures(eights, tmp_path):
    assert eights("solve --out best --json value.json")[0] == 0
    assert json.loads((tmp_path / "value.json").read_text())["value"] == pytest.approx(0.453175, abs=1e-4)
    status, out, _ = eights("exploit best --exact --json -")
    assert (status, json.loads(out)["exact"]) == (0, True)
    assert json.loads(out)["exploitability"] < 1e-4
    for again in ("solve --out best", "exploit best --exact --json value.json"):
        status, _, errors = eights(again)
        assert (status, "already exists" in errors) == (2, True)


@pytest.mark.parametrize(
    ("name", "line"),
    [("solution", "solve --tolerance 0.01"), ("exploitability", "exploit uniform --exact")],
)
def test_the_json_keeps_the_fields_and_figures_of_version_1(eights, name, line):
    stored = json.loads((Path(__file__).parents[1] / "fixtures/formats" / f"{name}-v1.json").read_text())
    found = json.loads(eights(f"{line} --json -")[1])
    assert Rules(**stored.pop("rules")) == Rules(**found["rules"]) == Rules.preset("tiny")
    assert {key: found[key] for key in stored} == pytest.approx(stored, abs=1e-4)
    assert found["format"] == f"eights-{name}"
    with pytest.raises(InputError, match=found["format"]):
        list(records.read(io.BytesIO(json.dumps(found, indent=2).encode()), on_error=pytest.fail))


def test_a_sampled_figure_says_so(eights):
    status, out, _ = eights("exploit easy --exact --samples 8")
    assert (status, "sampled" in out) == (0, True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("exploit uniform --exact --minutes 1", "--minutes"),
        ("exploit uniform --samples 4", "--exact"),
        ("exploit uniform --exact --samples 1", "samples"),
        ("exploit normal-1 --exact", "observation version 1"),
        ("solve --tolerance 0 --out best", "tolerance"),
        ("solve --rules small --set ranks=345678 --out best", "too large"),
    ],
)
def test_refusals_are_one_line_and_leave_nothing(eights, tmp_path, line, cause):
    status, out, errors = eights(line)
    assert (status, out, errors.count("\n"), cause in errors) == (2, "", 1, True)
    assert not list(tmp_path.iterdir())
