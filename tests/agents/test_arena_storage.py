"""What the arena stored stays readable, and resumable, as the arena and its bots change."""

import csv
import json
import re
import shutil
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest
from release_1.stopped_runs import ARENA_RUNS, stop_after

from eights_agents import arena
from eights_agents._bots import heuristic
from eights_agents._policy import PolicyAgent, shipped
from eights_agents.arena import _parts, _running
from eights_agents.arena._play.units import UnitSizes
from eights_agents.arena._storage.reading import BUILT_IN_1_0
from eights_env import InputError, Rules

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMATS = FIXTURES / "formats"
CALL = {"agents": ["easy", "random"], "rules": Rules(target=None), "games": 48, "seed": 1}


def figures(result):
    return {key: value for key, value in result.to_dict().items() if key not in ("timing", "tally", "sha256")}


def fingerprint_of(name):
    return _parts.fingerprint(name, Rules(), False)


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    """A folder with the first 12 games of CALL."""
    monkeypatch.setattr(_running, "unit_sizes", lambda *_, comparing: UnitSizes(6, 6))
    with pytest.raises(arena.Interrupted):
        arena.run(**CALL, out=tmp_path / "run", progress=stop_after(1))
    return tmp_path / "run"


@pytest.mark.parametrize("version", [1, 2, 3])
def test_files_of_every_format_version_open(version):
    result = arena.Result.load(FORMATS / f"arena-v{version}.json")
    stored = json.loads((FORMATS / f"arena-v{version}.json").read_text())
    assert (result.games, result.hands, result.seed) == (stored["games"], stored["hands"], 1)
    for agent, fields in zip(result.agents, stored["agents"], strict=True):
        for name in ("win_rate", "moves", "forfeits_by_cause"):
            assert getattr(agent, name) == fields[name]
        assert agent.points_per_hand.value == fields["points_per_hand"]
    with (FORMATS / "arena-v1.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["win_rate"]) for row in rows] == [agent.win_rate for agent in result.agents]
    assert arena.Result.load(FORMATS / f"arena-progress-v{version}").hands == result.hands


def test_a_models_usage_and_separate_deals_open_and_keep_their_columns(tmp_path):
    file = FORMATS / "arena-v3-with-model.json"
    result, stored = arena.Result.load(file), json.loads(file.read_text())
    assert result.separate_deals
    assert result.agents[0].usage.to_dict() == stored["agents"][0]["usage"]
    assert result.agents[0].usage.requests > 0
    result.save(tmp_path / "again.csv")
    ours, before = (
        next(csv.DictReader(each.read_text().splitlines()))
        for each in (tmp_path / "again.csv", FORMATS / "arena-v2-with-model.csv")
    )
    assert list(ours) == list(before)
    assert all(ours[name] == before[name] for name in ("format_version", *stored["agents"][0]["usage"]))


def test_the_wins_in_each_block_of_deals_outlast_a_stop(stopped):
    resumed = arena.run(**CALL | {"games": 200}, out=stopped)
    again = arena.run(**CALL | {"games": 200}, out=stopped)
    blocks = _parts.wins_by_block(resumed)
    assert blocks == _parts.wins_by_block(again)
    assert sum(blocks) / len(blocks) == pytest.approx(resumed.agents[0].win_rate)


def test_a_run_resumes_with_the_unit_size_that_it_stored(stopped, monkeypatch):
    unbroken, told = figures(arena.run(**CALL)), []
    monkeypatch.setattr(_running, "unit_sizes", lambda *_, comparing: UnitSizes(10, 10))
    assert figures(arena.run(**CALL, out=stopped, progress=lambda played, _: told.append(played))) == unbroken
    assert told == [12, 24, 36, 48]


def test_a_built_in_bot_that_plays_differently_is_named(stopped, monkeypatch):
    monkeypatch.setattr(heuristic, "easy", lambda: heuristic.Heuristic(watch=False, dump=False))
    with pytest.raises(ValueError, match="since easy changed"):
        arena.run(**CALL, out=stopped)


def test_a_trained_bots_fingerprint_follows_its_networks(monkeypatch):
    before, weights = fingerprint_of("normal"), shipped.normal().weights
    network = weights.networks[0]
    nudged = replace(network, tensors={name: tensor + 1e-3 for name, tensor in network.tensors.items()})
    for other in (nudged, replace(network, temperature=9.0)):
        changed = replace(weights, networks=(other, *weights.networks[1:]))
        monkeypatch.setattr(shipped, "normal", lambda changed=changed: PolicyAgent(changed))
        assert fingerprint_of("normal") != before


@pytest.mark.parametrize("name", BUILT_IN_1_0)
def test_the_bots_of_release_1_keep_their_fingerprints(name):
    today = {"hard": "hard-1", "normal": "normal-1"}.get(name, name)
    assert fingerprint_of(today) == BUILT_IN_1_0[name]


def test_a_run_of_the_old_hard_resumes_with_hard_1(tmp_path):
    folder = shutil.copytree(FIXTURES / "release-1" / "arena-hard", tmp_path / "run")
    call = ARENA_RUNS["arena-hard"]
    with pytest.raises(arena.Interrupted) as stop:
        arena.run(
            ["hard-1", "EASY"],
            call.args[1],
            **call.keywords,
            names=call.args[0],
            out=folder,
            progress=stop_after(0),
        )
    assert stop.value.result.games == 4096


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data.update(format_version=99), "format version 99"),
        (lambda data: data.update(format="other"), "not in the format"),
        (lambda data: data.pop("tally"), "damaged: tally"),
        (lambda data: data["agents"].pop(), "damaged"),
        (lambda data: data["rules"].update(players=9), "damaged: players"),
        (lambda data: data["tally"].update(moments={"0": "1 2 nan"}), "impossible sums"),
        (lambda data: data["tally"].update(counts=[[1], []]), "damaged"),
        (lambda data: data["tally"].update(counts={}), "damaged"),
    ],
)
def test_a_damaged_result_is_refused(version, damage, message, tmp_path):
    data = json.loads((FORMATS / f"arena-v{version}.json").read_text())
    damage(data)
    (tmp_path / "a.json").write_text(json.dumps(data))
    with pytest.raises(ValueError, match=message):
        arena.Result.load(tmp_path / "a.json")


@pytest.mark.parametrize("name", ["result.json", "progress.json"])
def test_every_changed_digit_is_noticed_or_harmless(name, tmp_path):
    expected = figures(arena.run(**CALL | {"games": 4}, out=tmp_path))
    text, noticed = (tmp_path / name).read_text(), 0
    (tmp_path / "result.json").unlink()
    for number in re.finditer(r"\d+", text):
        at = number.end() - 1
        (tmp_path / name).write_text(text[:at] + str(int(text[at]) ^ 1) + text[at + 1 :])
        try:
            assert figures(arena.Result.load(tmp_path)) == expected
        except InputError:
            noticed += 1
    assert noticed > 100


@pytest.mark.parametrize("name", ["arena-v1.json", "arena-v2.json"])
def test_changed_wins_are_noticed_in_a_file_from_before_checksums(name, tmp_path):
    data = json.loads((FORMATS / name).read_text())
    sums = data["tally"]["moments"]["0"].split()
    sums[4] = str(int(sums[4]) + 1000)
    data["tally"]["moments"]["0"] = " ".join(sums)
    (tmp_path / name).write_text(json.dumps(data))
    with pytest.raises(InputError, match="wins do not add up"):
        arena.Result.load(tmp_path / name)


def test_a_result_that_another_program_has_saved_again_opens(tmp_path):
    result = arena.run(**CALL, names=["Zo\u00eb", "b"])
    text = json.dumps(result.to_dict() | {"note": "mine"}, ensure_ascii=False, sort_keys=True, indent=4)
    (tmp_path / "a.json").write_text(unicodedata.normalize("NFD", text), encoding="utf-16", newline="\r\n")
    assert arena.Result.load(tmp_path / "a.json").to_dict()["tally"] == result.to_dict()["tally"]
