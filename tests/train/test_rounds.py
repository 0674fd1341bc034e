"""Leagues that train their own exploiters, and costs for each decision."""

import json

import numpy as np
import pytest
from training_helpers import TINY, interrupt_after, tiny, trained

import eights_train
from eights_agents import load
from eights_agents._policy import ModelConfig, load_weights
from eights_env._access import states_of
from eights_train._critic_features import HIDDEN_WIDTH
from eights_train._folder import RunFolder
from eights_train._league_env import LeagueEnv
from eights_train._recipe import parse_recipe, read_recipe
from eights_train._stage import Job, StageState
from eights_train._workers import Team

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


def test_a_decision_costs_only_against_the_opponents_named_and_the_critic_is_told():
    stage = tiny(
        opponents={"easy": 1, "random": 1},
        decision_costs={"easy": 0.01},
        only_when_stuck=True,
        long_hand=20,
        long_hand_factor=3,
    )
    state = StageState(Job(stage, 0, ModelConfig(2), load), Team())
    env = LeagueEnv(stage, ModelConfig(2), state.league, state.rng)
    turns, (table,), paid = env.reset(), env._playing, set()
    for _ in range(60):
        games, seats, against_easy = turns.games, turns.seats, table.opponents[turns.games] == 0
        assert ((turns.critic_features[:, HIDDEN_WIDTH + 1] > 0) == against_easy).all()
        costs = np.where(states_of(table.batch)["moves"][games] >= 20, 0.03, 0.01) * against_easy
        turns, rewards, done, _ = env.step(turns.inputs.actions[turns.inputs.starts])
        going = ~done[games]
        np.testing.assert_allclose(rewards[games, seats][going], -costs[going], rtol=1e-6)
        assert np.count_nonzero(rewards[~done]) == np.count_nonzero(against_easy[going])
        paid |= set(env.take_results().rewards.tolist())
    assert paid == {-1, 1}  # the league judges by wins alone


def test_a_run_of_release_1_keeps_its_recipe_and_its_opponents(tmp_path):
    out, options = tmp_path / "run", {"cores": 1, "settings": TINY | {"steps": 4000}, "rules": "must-play"}
    with pytest.raises(KeyboardInterrupt):
        eights_train.train("normal-1", out=out, progress=interrupt_after(1000), **options)
    stored = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(
        json.dumps({"version": 1} | {key: stored[key] for key in ("recipe", "minutes", "cpu_time")})
    )

    run = eights_train.train("normal", out=out, resume=True, **options)

    (stage,) = load_weights(run.policy).training["recipe"]["stages"]
    assert stage["learning_rate"] == list(read_recipe("normal-1").stages[0].learning_rate)
    folder = RunFolder(out, resume=True)
    folder.earlier_plan()
    assert folder.find("Hard").weights is load("hard-1").weights
