"""Whatever users stored with release 1.1 opens whole, and its unfinished runs go on."""

import csv
import json
import pickle
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from release_1_1 import stored
from release_1_1.stored import FIXTURES, FORMATS, HOUSE_RULES, ONE_HAND, STOPPED_RUNS, figures, flattened
from safetensors.numpy import load_file
from table_helpers import serving

import eights_train
from eights_agents import arena, benchmark, exact, load, review
from eights_agents._policy import Container
from eights_env import Game, Rules, View, records


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


EXPECTED = read_json(FIXTURES / "expected.json")


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "copy"))


def assert_holds(found, expected):
    """Check that `found` has every value of `expected`, both flattened. It may have gained others."""
    assert {path: found.get(path, "missing") for path in expected} == pytest.approx(expected, nan_ok=True)


def assert_keeps_cells(rows, earlier_rows):
    """Check that a CSV file still has each earlier column, with the same values."""
    assert len(rows) == len(earlier_rows)
    for row, earlier in zip(rows, earlier_rows, strict=True):
        for name in earlier.keys() - {"version", "format_version", "package_version"}:
            assert row[name] == earlier[name] or float(row[name]) == pytest.approx(float(earlier[name]))


def field_names(document):
    return {re.sub(r"/\d+", "", path) for path in flattened(document)}


def test_rules_files():
    assert Rules.from_file("rules.json") == HOUSE_RULES
    typed = Rules.preset(
        "action",
        players=4,
        target=None,
        scoring="penalty",
        skip_rank="Q",
        finish_on_eight=False,
        max_moves=2000,
    )
    assert Rules.from_file(FORMATS / "rules-v1.toml") == Rules.from_file(FORMATS / "rules-v1.json") == typed


def test_pickled_rules():
    assert pickle.loads(Path("rules.pickle").read_bytes()) == HOUSE_RULES


def test_positions():
    position, view = (Path(name).read_text(encoding="utf-8") for name in ("position.txt", "view.txt"))
    game = Game.from_text(position, seed=0)
    assert (game.rules, game.to_text()) == (HOUSE_RULES, position)
    assert View.from_text(view).observation.tobytes().hex() == EXPECTED["match"]["observation"]


def test_records():
    (record,) = records.read("house.jsonl")
    *_, last = record.replay()
    assert (record.rules, list(record.players)) == (HOUSE_RULES, ["Ann", "Bo", "Zoë"])
    assert list(last.scores) == EXPECTED["match"]["scores"]
    assert list(last.winners) == EXPECTED["match"]["winners"]
    (between_hands,) = records.read(FORMATS / "record-v2.jsonl")
    assert (list(between_hands.scores), between_hands.done) == ([16, 0], False)


@pytest.mark.parametrize("name", ["arena-finished", "arena-finished/result.json", "compare.json", "league"])
def test_results(name):
    assert_holds(figures(arena.Result.load(name)), EXPECTED[name.removesuffix("/result.json")])


def test_a_results_csv_keeps_its_columns():
    arena.Result.load("arena-finished").save("again.csv")
    assert_keeps_cells(read_csv("again.csv"), read_csv("arena.csv"))


@pytest.mark.parametrize("name", STOPPED_RUNS)
def test_a_stopped_run_resumes_to_the_same_figures(name):
    stopped, reports = EXPECTED[f"{name} stopped"], []
    assert_holds(figures(arena.Result.load(name)), stopped)

    result = STOPPED_RUNS[name](out=name, progress=lambda played, most: reports.append(played))

    assert reports[0] == stopped["/games"] > 0  # starting again would give the same figures too
    assert_holds(figures(result), EXPECTED[f"{name} finished"])
    assert_holds(figures(arena.Result.load(name)), EXPECTED[f"{name} finished"])
    if name == "arena-file-bot":
        ours, theirs = (records.read(file) for file in ("matches.jsonl", "arena-file-bot.jsonl"))
        assert [record.to_text() for record in ours] == [record.to_text() for record in theirs]


def test_a_league_keeps_its_games_and_takes_a_new_entry(capsys):
    league = arena.league("league")
    assert league.new_games == 2 * 8  # those of the retrained `normal`, and not ann.py against easy
    assert re.findall(r"warning: (\S+) .*has changed", capsys.readouterr().err) == ["normal"]
    assert [entry.name for entry in league.set_aside] == ["broken.py"]
    kept = {path: value for path, value in EXPECTED["league"].items() if path.startswith("/head_to_head/0/1")}
    assert kept
    assert_holds(figures(league), kept)
    assert_holds(figures(arena.Result.load("league/result-1.1.json")), EXPECTED["league"])
    fresh = arena.league("fresh", ["bots", "easy", "normal"], ONE_HAND, games=8, seed=47)
    assert_holds(figures(league), figures(fresh))
    assert arena.league("league").new_games == 0
    assert arena.league("league", ["random"], add=True).new_games == 3 * 8
    assert "has changed" not in capsys.readouterr().err


def test_weights():
    training = EXPECTED["training"]
    first_stage = load("training-finished/stages/first.safetensors")
    for found, expected in [
        (stored.bot_probabilities(load("training-finished")), training["probabilities"]),
        (stored.bot_probabilities(first_stage, HOUSE_RULES), training["first stage"]),
        (stored.bot_probabilities(load("exported.safetensors")), EXPECTED["model"]["exported"]),
    ]:
        assert found == pytest.approx(expected, abs=1e-4)


def test_a_finished_training_run_has_nothing_left_to_do():
    log = read_csv("training-finished/log.csv")
    run = eights_train.train("recipe.toml", out="training-finished", cores=1, resume=True)
    assert (run.seed, run.steps) == (3, EXPECTED["training"]["steps"])
    assert sum(len(curve) for stage in run.log().values() for curve in stage.values()) == len(log)
    expected = EXPECTED["training"]["probabilities"]
    assert stored.bot_probabilities(load(run)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("recipe", [None, "recipe.toml"])
def test_a_stopped_training_run_goes_on_from_its_weights(recipe):
    before, log = load_file("training-stopped/policy.safetensors"), read_csv("training-stopped/log.csv")
    updates = []

    run = eights_train.train(recipe, out="training-stopped", cores=1, resume=True, progress=updates.append)

    assert {update.stage for update in updates} == {"second"}
    assert min(update.fraction for update in updates) > 0.85
    assert run.steps >= 14_000
    assert_keeps_cells(read_csv("training-stopped/log.csv")[: len(log)], log)
    # The learning rate has all but run out, so the weights stay close. Fresh ones would be unrelated.
    after = load_file(run.policy)
    old, new = (np.concatenate([each[name].ravel() for name in sorted(before)]) for each in (before, after))
    assert 0 < np.linalg.norm(new - old) < 0.2 * np.linalg.norm(old)


def rewrite_stopped_stage(**settings):
    """Change the stage under way, in its plan and its checkpoint, and give it a score that cannot be beaten."""
    plan, checkpoint = Path("training-stopped/run.json"), "training-stopped/checkpoint.safetensors"
    container, earlier = Container("eights_checkpoint", {}), read_json(plan)
    tensors, note = container.load(checkpoint)
    for stage in earlier["recipe"]["stages"][-1], note["progress"]["stage"]:
        stage |= settings
    tensors |= {
        name.replace("network/", "best/"): each for name, each in tensors.items() if "network/" in name
    }
    note["progress"]["best_score"] = 2.0
    note["progress"]["standings"][0] = [1.0, 2.0, 1000]
    plan.write_text(json.dumps(earlier), encoding="utf-8")
    container.save(checkpoint, tensors, note)


@pytest.mark.parametrize(("rival", "is_retrained"), [("normal", True), ("normal-1", False)])
def test_a_stopped_training_run_drops_its_figures_against_a_retrained_bot(rival, is_retrained, capsys):
    opponents = {rival: 1, "first": 1, "past": 2, "self": 1}
    rewrite_stopped_stage(opponents=opponents, judges=[rival], decision_costs={})
    updates = []

    eights_train.train(out="training-stopped", cores=1, resume=True, progress=updates.append)

    assert capsys.readouterr().err.count("today's retrained normal") == is_retrained
    assert (updates[-1].measures[f"league/{rival}"] <= 1) == is_retrained
    assert (load("training-stopped/stages/second.safetensors").weights.training["score"] <= 1) == is_retrained
    eights_train.train(out="training-stopped", cores=1, resume=True)
    assert "retrained" not in capsys.readouterr().err  # it has finished


def test_an_exploiter_of_a_retrained_bot_is_refused_and_left_alone():
    rewrite_stopped_stage(
        name="best-response", tables=[{"single_hand": True}], opponents={"hard": 1}, decision_costs={}
    )
    before = {file: file.read_bytes() for file in Path("training-stopped").glob("*.*")}
    with pytest.raises(ValueError, match=r"hard has changed .* --start training-stopped"):
        eights_train.exploit("hard", out="training-stopped", resume=True)
    assert {file: file.read_bytes() for file in before} == before


def test_a_maskable_ppo_model_plays_exports_and_learns_on():
    from sb3_contrib import MaskablePPO

    from eights_env.sb3 import EightsVecEnv

    expected = EXPECTED["model"]
    model = MaskablePPO.load("model.zip", EightsVecEnv(4, target=None, observations="int8"), device="cpu")
    assert stored.model_probabilities(model) == pytest.approx(expected["probabilities"], abs=1e-2)  # bfloat16
    eights_train.export(model, "again.safetensors")
    assert stored.bot_probabilities(load("again.safetensors")) == pytest.approx(
        expected["exported"], abs=1e-4
    )
    assert model.learn(96, reset_num_timesteps=False).num_timesteps == expected["steps"] + 96
    view = Game(ONE_HAND, seed=1).view()
    assert load("model.zip", seed=1, allow_pickle=True).act(view) in view.legal_actions


def test_a_checks_findings_keep_their_fields():
    earlier = read_json(FORMATS / "check-v1.json")
    assert field_names(earlier) <= field_names(arena.check("easy", ONE_HAND).to_dict())
    assert all(View.from_text(each["position"]).hand for each in earlier["findings"] if each["position"])


def test_a_review_keeps_its_fields():
    earlier = read_json(FORMATS / "review-v1.json")
    found = review("random", ONE_HAND, against="easy", games=3, effort=0.1, seed=1)
    assert field_names(earlier) <= field_names(found.to_dict())
    assert all(View.from_text(each["position"]).legal_actions for each in earlier["decisions"])


def test_an_equilibrium_is_still_one():
    rules = Rules.preset("tiny", ranks="678", hand_size=1, voluntary_draw="limited")
    assert exact.exploitability(FORMATS / "equilibrium-v1.safetensors", rules).exploitability < 1e-3


def test_exact_answers_keep_their_fields_and_values():
    tree, earlier = exact.Tree("tiny"), read_json("exploitability.json")
    del earlier["version"]
    assert_holds(flattened(exact.exploitability("uniform", tree).to_dict()), flattened(earlier))
    solution, earlier = exact.solve(tree, tolerance=0.01).to_dict(), read_json("solution.json")
    assert field_names(earlier) <= field_names(solution)
    assert solution["value"] == pytest.approx(earlier["value"], abs=0.02)


def test_a_benchmark_result():
    result = benchmark.Result.load(FORMATS / "benchmark-v1.json")
    earlier = read_json(FORMATS / "benchmark-v1.json")
    assert_holds(flattened(result.to_dict()["scores"]), flattened(earlier["scores"]))
    result.save("again.csv")
    assert_keeps_cells(read_csv("again.csv"), read_csv(FORMATS / "benchmark-v1.csv"))


def test_a_player_signs_in_and_plays_on_at_a_stored_table():
    expected = EXPECTED["table"]
    with closing(sqlite3.connect("table/table.sqlite3")) as database, database:
        database.execute("UPDATE tables SET touched = ?", (time.time(),))  # untouched matches expire
    with serving(data=Path("table")) as server:
        key = server.post("player/sign-in", name="Ann", pin="4321").json()["key"]
        (match,) = server.post("player/matches", key=key).json()["matches"]
        record = json.loads(server.post("player/record", key=key, id=match["id"]).json()["text"])
        assert (record["players"][0], record["scores"]) == ("Ann", expected["finished scores"])
        ann = server.resume(SimpleNamespace(code=expected["code"], token=key))
        assert {name: ann.state["position"][name] for name in expected["position"]} == expected["position"]
        assert ann.move()["turn"] < ann.state["turn"]
