"""Leagues that train their own exploiters, and runs that an earlier release began."""

import json
import shutil
from pathlib import Path

import pytest
from training_helpers import first_layer, tiny, trained

import eights_train
from eights_agents import load
from eights_agents._policy import load_weights
from eights_env import Rules
from eights_train._recipe import parse_recipe

LEAGUE = {
    "name": "main",
    "steps": 900,
    "rounds": 3,
    "opponents": {"self": 1, "Rivals": 2, "easy": 1},
    "decision_costs": {"easy": 0.01},
    "learning_rate": [0.004, 0.001],
    "exploiter": {"steps": 50},
}


def stages_of(**changes):
    return {stage.name: stage for stage in parse_recipe({"stages": [LEAGUE | changes]}, "it").stages}


def test_rounds_and_exploiters_take_turns_and_share_one_schedule():
    stages = stages_of()
    assert [(name, stage.start, stage.steps) for name, stage in stages.items()] == [
        ("main-1", None, 300),
        ("main-exploiter-1", "main-1", 50),
        ("main-2", "main-1", 300),
        ("main-exploiter-2", "main-2", 50),
        ("main", "main-2", 300),
    ]
    rates = [stages[name].learning_rate for name in ("main-1", "main-2", "main")]
    assert rates == [(0.004, 0.003), (0.003, 0.002), (0.002, 0.001)]
    assert stages["main-1"].opponents == {"self": 1, "easy": 1}
    assert stages["main"].opponents == {"self": 1, "easy": 1} | dict.fromkeys(list(stages)[:-1], 0.5)
    exploiter = stages["main-exploiter-2"]
    assert (exploiter.opponents, exploiter.decision_costs) == ({"main-2": 1}, {})


def test_rounds_of_deep_monte_carlo_share_its_exploration():
    stages = stages_of(loss="dmc", exploration=[0.4, 0.1])
    assert [stages[name].exploration for name in ("main-1", "main")] == [(0.4, 0.3), (0.2, 0.1)]


@pytest.mark.parametrize("continues", [False, True])
def test_each_round_can_have_exploiters_from_several_lines(continues):
    stages = stages_of(exploiter={"start": ["Self", "scratch", "normal"], "continues": continues})
    first, second = ([f"main-exploiter-{number}{line}" for line in "abc"] for number in (1, 2))
    assert [stages[name].start for name in first] == ["main-1", None, "normal"]
    assert [stages[name].start for name in second] == (first if continues else ["main-2", None, "normal"])
    assert set(stages["main"].opponents) == {"self", "easy", "main-1", "main-2", *first, *second}


def test_a_stored_plan_is_not_written_out_twice():
    recipe = parse_recipe({"stages": [LEAGUE]}, "it")
    assert parse_recipe(recipe.model_dump(mode="json"), "it") == recipe


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rounds": 1}, "2 or more rounds"),
        ({"exploiter": {"stepz": 5}}, "stepz"),
        ({"exploiter": {"steps": 0}}, "steps"),
        ({"exploiter": {"rounds": 2}}, "rounds"),
        ({"exploiter": {"start": [1]}}, "up to 8 names"),
        ({"exploiter": {"continues": 2}}, "true or false"),
        ({"start_from_best": ["main"]}, "earlier stages, not 'main'"),
        ({"decision_costs": {"watcher": 0.1}}, "watcher.*not one of the opponents"),
    ],
)
def test_a_bad_league_is_refused_in_one_line(changes, cause):
    with pytest.raises(ValueError, match=cause) as error:
        stages_of(**changes)
    assert "\n" not in str(error.value)


def test_a_league_plays_the_exploiter_that_it_trained(tmp_path):
    stage = tiny(
        steps=4000,
        rounds=2,
        opponents={"easy": 1, "rivals": 3},
        exploiter={"steps": 1000},
        only_when_stuck=True,
    )
    run = trained(tmp_path / "run", stage)
    assert {"league/main-1", "league/main-exploiter-1"} < set(run.log()["main"])
    assert list(load_weights(run.policy).networks[0].tensors["first.bias"]) == list(
        load_weights(tmp_path / "run/stages/main.safetensors").networks[0].tensors["first.bias"]
    )


def test_a_run_of_release_1_keeps_its_recipe_and_its_opponents(tmp_path, capsys):
    out = shutil.copytree(Path(__file__).parents[1] / "fixtures/formats/run-v1", tmp_path / "run")
    stored = json.loads((out / "run.json").read_text())
    (first,) = stored["recipe"]["stages"]
    later = {"name": "later", "steps": 1, "start": "hard", "learning_rate": 0}
    stored["recipe"]["stages"].append(first | later)
    (out / "run.json").write_text(json.dumps(stored))

    run = eights_train.train("hard-1", out=out, resume=True, cores=1)

    assert "goes on with the recipe that it stored" in capsys.readouterr().err
    assert (
        first_layer(run) == load("hard-1").weights.network_for(Rules.preset("action")).tensors["first.weight"]
    ).all()
