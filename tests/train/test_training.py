import csv
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from eights_agents import arena, load
from eights_agents._bots.batched import sensible
from eights_agents._policy.action_scorer import encode, value, widths_of
from eights_agents._policy.features_v1 import CRITIC_WIDTH, describe
from eights_agents._policy.weights import load_weights
from eights_env import Batch, Rules
from eights_env.cards import DRAW
from eights_train import _run
from eights_train._checkpoint import load_checkpoint
from eights_train._critic_features import POINTS_LEAD
from eights_train._folder import Plan, RunFolder
from eights_train._league import League
from eights_train._openings import UNSCRIPTED, follow_scripts
from eights_train._ppo import Learner
from eights_train._recipe import Recipe, Stage, read_recipe
from eights_train._rollout import RolloutBuilder
from eights_train._selfplay import SelfPlay
from eights_train._stage import StageRun
from eights_train._torch_policy import Decisions

TINY = {"steps": 8000, "games": 64, "rollout": 1024, "minibatch": 256, "widths": (16, 16, 8, 8), "checks": 0}
FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"


def tiny(name="main", **settings):
    return Stage(name=name, **TINY | settings)


def trained(path, *stages, seed=0, cores=1, watch=None):
    folder = RunFolder(path)
    _run.train(Plan(Recipe(stages=list(stages), seed=seed)), folder, cores, watch=watch)
    return folder


def first_layer(path):
    return load_weights(path).networks[-1].tensors["first.weight"]


def interrupt_after(steps):
    return lambda progress, _: progress.steps > steps and signal.raise_signal(signal.SIGINT)


def test_the_default_recipe_learns_to_beat_random(tmp_path):
    folder = RunFolder(tmp_path)
    _run.train(Plan(read_recipe("quick").changed(steps=600_000, checks=1, check_games=200)), folder)
    assert arena.run([folder.policy, "random"], Rules(target=None), 2000, seed=1).agents[0].interval[0] > 0.57
    with (tmp_path / "log.csv").open() as file:
        assert {"league/easy", "arena/easy", "ppo/approx_kl"} <= {
            row["measure"] for row in csv.DictReader(file)
        }
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert list(tmp_path.glob("tensorboard/main/events.out.*"))


@pytest.mark.parametrize("cores", [1, 2])
def test_a_seed_repeats(tmp_path, cores):
    stage = tiny(games=512, rollout=4096, opponents={"self": 1, "past": 1, "easy": 1}, snapshot_every=2000)
    runs = [trained(tmp_path / str(n), stage, seed=seed, cores=cores) for n, seed in enumerate((1, 1, 2))]
    first, again, other = (first_layer(run.policy) for run in runs)
    assert (first == again).all()
    assert (first != other).any()


def test_ctrl_c_saves_and_a_resumed_run_has_its_league_and_optimiser(tmp_path):
    stage = tiny(opponents={"past": 1, "easy": 1}, snapshots=2, snapshot_every=1000)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path, stage, watch=interrupt_after(4000))
    folder = RunFolder(tmp_path)
    saved = load_checkpoint(folder.checkpoint)
    assert not load_weights(folder.policy).training["finished"]
    assert 4000 < saved.progress.steps < 8000
    assert sum(matches for *_, matches in saved.progress.standings) > 0

    again = StageRun(stage, 0, load, 1, "cpu", load_checkpoint(folder.checkpoint)).checkpoint()
    assert again.progress == saved.progress
    assert set(again.groups) == {"network", "optimiser", "past0", "past1"}
    np.testing.assert_equal(again.groups, saved.groups)

    seen = []
    trained(tmp_path, stage, watch=lambda progress, _: seen.append(progress.steps))
    assert seen[0] > saved.progress.steps
    assert load_weights(folder.policy).training["finished"]
    assert not folder.checkpoint.exists()


def test_stages_added_later_give_what_one_run_would(tmp_path):
    first, second = tiny("one"), tiny("two", start="one", opponents={"one": 1, "hoarder-12": 1})
    trained(tmp_path / "apart", first)
    apart, together = (
        trained(tmp_path / "apart", first, second),
        trained(tmp_path / "together", first, second),
    )
    assert (first_layer(apart.policy) == first_layer(together.policy)).all()
    with pytest.raises(ValueError, match="stage one was trained with other steps"):
        trained(tmp_path / "apart", tiny("one", steps=9000), second)


def test_a_warm_start_begins_from_those_weights():
    run = StageRun(tiny(start="normal"), 0, load, 1, "cpu", None)
    np.testing.assert_equal(
        dict(run.result().networks[0].tensors), dict(load("normal").weights.networks[0].tensors)
    )


def test_the_checkpoint_that_the_arena_rates_best_is_shipped(tmp_path, monkeypatch):
    class Rated:
        def __init__(self, rate):
            self.agents, self.win_rate = [self], rate

    rates, played = iter([0.2, 0.9, 0.5]), []

    def play(seats, *args, **kwargs):
        played.append(seats[0].weights.networks[0].tensors["first.weight"])
        return Rated(next(rates))

    monkeypatch.setattr(arena, "run", play)
    folder = trained(tmp_path, tiny(checks=3))
    assert [(first_layer(folder.policy) == each).all() for each in played] == [False, True, False]


@pytest.mark.parametrize(("name", "players"), [("normal", 2), ("normal", 6), ("hard", 2), ("hard", 4)])
def test_numpy_gives_the_probabilities_and_values_of_the_pytorch_policy(name, players):
    agent, batch = load(name), Batch(Rules(players=players), 256, seed=1)
    for _ in range(60):
        batch.step(batch.random_actions())
    observations, masks = batch.observe()
    network = agent.weights.network_for(batch.rules)
    policy = Learner(tiny(widths=widths_of(network.tensors)), 0, "cpu").network
    policy.load_tensors(network.tensors)
    inputs = describe(observations, sensible(masks, network.only_when_stuck))
    critic_features = np.random.default_rng(0).random((256, CRITIC_WIDTH), np.float32)
    decisions = Decisions.of(inputs, critic_features, policy.device)
    with torch.no_grad():
        log_probs, values = policy.log_probs_and_values(decisions, exact=True)
    logits = torch.full((256, 59), -torch.inf)
    logits[decisions.owners, inputs.actions] = log_probs / network.temperature
    np.testing.assert_allclose(agent.probabilities(observations, masks), logits.softmax(1), atol=1e-3)
    encoded = encode(network.tensors, inputs.positions)
    np.testing.assert_allclose(value(network.tensors, encoded, critic_features), values, atol=1e-3)


def decide(builder, slot, estimate, points_lead=0):
    critic_features = np.zeros((1, CRITIC_WIDTH), np.float32)
    critic_features[:, POINTS_LEAD] = points_lead
    inputs = describe(*Batch(size=1, seed=0).observe())
    builder.add(np.array([slot]), inputs, critic_features, np.zeros(1), np.zeros(1), np.float32([estimate]))


def test_advantages_follow_each_seat_to_its_own_reward():
    builder = RolloutBuilder(slots=2, most_decisions=4)
    for slot, estimate in ((0, 0.5), (1, 0.25), (0, 0.75)):
        decide(builder, slot, estimate)
    builder.end_matches(np.array([0, 1]), np.array([1.0, -1.0]))
    decide(builder, 0, 0.1)
    rollout = builder.finish(discount=0.5, impatience=0, gae_lambda=1.0)
    assert rollout.usable.tolist() == [0, 1, 2]
    assert rollout.returns[:3].tolist() == [0.5, -1, 1]


@pytest.mark.parametrize(("points_lead", "first_return"), [(-0.2, 0.5), (0, 0.75), (0.2, 1)])
def test_impatience_pays_a_share_of_what_a_stall_would(points_lead, first_return):
    builder = RolloutBuilder(slots=1, most_decisions=2)
    decide(builder, 0, 0.1)
    decide(builder, 0, 0.3, points_lead)
    builder.end_matches(np.array([0]), np.array([1.0]))
    rollout = builder.finish(discount=1, impatience=0.25, gae_lambda=1.0)
    assert rollout.returns.tolist() == pytest.approx([first_return, 1])


def test_a_scripted_opening_draws_to_its_depth_and_then_only_when_stuck():
    batch, depths = Batch(Rules(target=None), 300, seed=0), np.resize([UNSCRIPTED, 0, 20], 300)
    seen, legal = batch.observe()
    masks = legal.copy()
    follow_scripts(seen, masks, depths)
    assert (masks[0::3] == legal[0::3]).all()
    assert (masks[1::3, DRAW] == ~legal[1::3, :52].any(axis=1)).all()
    assert (masks[1::3, :52] == legal[1::3, :52]).all()
    assert (masks[2::3] == (np.arange(59) == DRAW)).all()


def test_the_league_favours_those_the_learner_loses_to():
    league = League(tiny(opponents={"easy": 1, "random": 1}), load, {}, np.random.default_rng(0))
    league.note(np.array([0, 0, 1, 1]), np.array([-1.0, -1.0, 1.0, 1.0]))
    assert league.win_rates() == {"easy": 0, "random": 1}
    assert np.bincount(league.pick(6000, np.empty(0, np.int64))) == pytest.approx([5000, 1000], abs=120)


def test_an_opponent_needs_only_act():
    class First:
        moves = 0

        def act(self, view):
            First.moves += 1
            return view.legal_actions[0]

    stage, rng = tiny(games=8, rollout=256, opponents={"first": 1}), np.random.default_rng(0)
    tensors = Learner(stage, 0, "cpu").network.tensors()
    rollout = SelfPlay(stage, League(stage, lambda _: First(), tensors, rng), rng).collect(tensors)
    assert First.moves > 50
    assert (rollout.inputs.counts > 1).all()


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"act": lambda view: {}["oops"]}, r"raised KeyError: 'oops' \(test_training.py, line"),
        ({"act": lambda view: sys.exit(0)}, "raised SystemExit"),
        ({"act": lambda view: None}, "chose None, which is not an action"),
        ({"act": lambda view: "call"}, "chose call when it could choose only from"),
        ({"act_batch": lambda seen, masks: np.full(len(masks), -1)}, "chose -1 when"),
        ({"act_batch": lambda seen, masks: masks}, "returned int8"),
        ({"reset": lambda seed: 1 / 0}, "raised ZeroDivisionError"),
    ],
)
def test_an_opponent_that_fails_is_named(methods, message):
    stage = tiny(opponents={"mine.py": 1})
    with pytest.raises(ValueError, match=f"^the opponent mine.py {message}"):
        next(StageRun(stage, 0, lambda _: SimpleNamespace(**methods), 1, "cpu", None).rounds(None))


def test_an_opponent_may_need_a_seed_of_32_bits():
    generators = []
    bot = SimpleNamespace(reset=lambda seed: generators.append(np.random.RandomState(seed)))
    League(tiny(opponents={"mine": 1}), lambda _: bot, {}, np.random.default_rng(0))
    assert len(generators) == 1


def test_a_resumed_plan_may_not_replace_the_run_or_its_checkpoint(tmp_path):
    one, two, extra = tiny("one", steps=1), tiny("two"), tiny("extra")
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path, one, two, watch=interrupt_after(2000))
    folder = RunFolder(tmp_path)
    folder.check_resumable(Plan(Recipe(stages=[one, two, extra])))
    for recipe, message in [
        (Recipe(stages=[extra]), "another recipe"),
        (Recipe(stages=[one, two], seed=1), "the seed 0"),
        (Recipe(stages=[one, extra, two]), "stage two is under way"),
        (Recipe(stages=[one, extra]), "stage two is under way"),
    ]:
        with pytest.raises(ValueError, match=message):
            folder.check_resumable(Plan(recipe))


def test_rules_with_no_choice_are_refused(tmp_path):
    with pytest.raises(ValueError, match="nothing to learn"):
        trained(tmp_path, tiny(only_when_stuck=True, tables=[{"hand_size": 1, "max_moves": 1}]))


def test_a_damaged_checkpoint_is_refused_by_name(tmp_path):
    shutil.copytree(FORMATS / "run-v1", tmp_path, dirs_exist_ok=True)
    folder = RunFolder(tmp_path)
    folder.checkpoint.write_bytes(folder.checkpoint.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(ValueError, match=r"checkpoint\.safetensors is damaged"):
        _run.train(folder.read_plan(), folder)


def test_a_stored_run_of_version_1_resumes(tmp_path):
    shutil.copytree(FORMATS / "run-v1", tmp_path, dirs_exist_ok=True)
    folder, seen = RunFolder(tmp_path), []
    stopped_at = load_checkpoint(folder.checkpoint).progress.steps
    _run.train(folder.read_plan(), folder, watch=lambda progress, _: seen.append(progress.steps))
    assert seen[0] > stopped_at > 0
    assert load_weights(folder.policy).training["finished"]
