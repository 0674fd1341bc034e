import hashlib
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from eights_agents import arena, load
from eights_agents._policy import Container, Inputs, ModelConfig, PolicyAgent, model_config
from eights_agents._policy.shipped import FOLDER
from eights_agents._policy.weights import Network, Weights, load_weights, save_weights
from eights_env import Batch, Game, Rules
from eights_env.cards import action_text

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
NORMAL = FOLDER / "normal-1.safetensors"
SINGLE = Rules(target=None)


def positions(rules, steps=40):
    batch = Batch(rules, 128, seed=5)
    for _ in range(steps):
        batch.step(batch.random_actions())
    return batch.observe()


def rewritten(tmp_path, **changes):
    container, path = Container("eights", {}), tmp_path / "changed.safetensors"
    tensors, note = container.load(FORMATS / "weights-v2.safetensors")
    container.save(path, tensors, note | changes)
    return path


def test_the_shipped_files_are_small():
    assert max(path.stat().st_size for path in FOLDER.glob("*.safetensors")) < 3_000_000


def test_hard_is_one_run_of_its_recipe_and_never_met_the_bots_that_test_it():
    from eights_train._recipe import parse_recipe, read_recipe

    training, recipe = load_weights(FOLDER / "hard.safetensors").training, read_recipe("hard")
    assert parse_recipe(training["recipe"], "hard") == recipe
    assert (training["finished"], training["minutes"]) == (True, None)
    assert training["steps"] >= sum(stage.steps for stage in recipe.stages)
    assert 0 < training["cpu_seconds"] < 6 * 3600
    outsiders = {name for stage in recipe.stages for name in stage.named_agents()}
    outsiders -= {stage.name for stage in recipe.stages}
    assert outsiders == {"self", "random", "easy", "watcher", "normal", "normal-1"}


def test_normal_is_no_weaker_than_the_normal_of_release_1():
    assert arena.run(["normal", "normal-1"], games=3000, seed=2).agents[0].interval[0] > 0.5


@pytest.mark.parametrize(("preset", "least"), [("classic", 0.52), ("no-reshuffle", 0.62)])
def test_hard_beats_a_hoarder_that_it_never_met(preset, least):
    result = arena.run(["hard", "hard-1"], Rules.preset(preset, target=None), games=400, seed=2)
    assert result.agents[0].interval[0] > least


def test_shipped_bots_run_without_pytorch():
    code = (
        "import sys, eights_agents, eights_env;"
        "eights_agents.load('hard').act(eights_env.Game(seed=0).view());"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("better", "worse", "least"), [("normal", "easy", 0.56), ("hard", "easy", 0.85), ("hard", "normal", 0.8)]
)
def test_shipped_bots_keep_their_order(better, worse, least):
    assert arena.run([better, worse], SINGLE, games=1000, seed=2).agents[0].interval[0] > least


@pytest.mark.parametrize("other", ["easy", "normal"])
def test_hard_ends_its_hands_under_the_default_rules(other):
    result = arena.run(["hard", other], games=400, seed=2)
    assert result.agents[0].interval[0] > 0.88
    assert result.stalled_hands < 0.01 * result.hands
    assert result.moves_per_hand < 150


def test_hard_does_not_collapse_where_a_double_stock_ends_the_hand():
    result = arena.run(["hard", *["normal"] * 5], Rules.preset("eight-card", players=6), games=360, seed=2)
    assert result.agents[0].win_rate > 0.08


def test_hard_outplays_two_normals_briskly():
    result = arena.run(["hard", "normal", "normal"], games=600, seed=2)
    assert result.agents[0].interval[0] > 0.5
    assert result.stalled_hands < 0.01 * result.hands
    assert result.moves_per_hand < 150


@pytest.mark.parametrize("damage", ["truncated", "flipped", "empty", "text"])
def test_a_damaged_file_is_refused_by_name(tmp_path, damage):
    data = NORMAL.read_bytes()
    flipped = data[:-100] + bytes([data[-100] ^ 1]) + data[-99:]
    path = tmp_path / "mine.safetensors"
    path.write_bytes({"truncated": data[:-9], "flipped": flipped, "empty": b"", "text": b"hello" * 9}[damage])
    with pytest.raises(ValueError, match=r"mine\.safetensors.*damaged"):
        load(path)


@pytest.mark.parametrize("field", ["version", "observation_version", "features_version", "architecture"])
@pytest.mark.parametrize("name", [99, "later", [1]])
def test_an_unknown_name_is_refused_by_name(tmp_path, field, name):
    with pytest.raises(ValueError, match=f"changed.safetensors: its {field} is") as error:
        load(rewritten(tmp_path, **{field: name}))
    assert f"is {name!r}" in str(error.value)


def test_a_rule_from_a_later_release_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match="the rule 'moon_phase'"):
        load(rewritten(tmp_path, networks=[{"when": {"moon_phase": 2}}]))


def test_when_ignores_the_rules_that_it_does_not_name_and_reads_a_list_as_a_tuple():
    later = SimpleNamespace(players=2, penalties=(("QS", 5),))
    whens = {"players": 2}, {"penalties": [["QS", 5]]}, {"players": 2, "penalties": []}
    assert [Network({}, when=when).is_for(later) for when in whens] == [True, True, False]


def test_new_features_and_a_new_architecture_play_beside_the_old(tmp_path, monkeypatch):
    def featurize(observations, masks):
        actions = masks.nonzero()[1]
        return Inputs(
            np.ones((len(masks), 1)), np.float32(actions[:, None]), actions, (masks != 0).sum(axis=1)
        )

    features = SimpleNamespace(
        OBSERVATION_VERSION=1, POSITION_WIDTH=1, ACTION_WIDTH=1, CRITIC_WIDTH=0, featurize=featurize
    )
    linear = SimpleNamespace(
        tensor_shapes=lambda feature_widths, widths: {"slope": (feature_widths[1],)},
        widths_of=lambda tensors: (),
        scorer=lambda tensors: lambda inputs: inputs.action_features @ tensors["slope"],
    )
    lowest = Weights((Network({"slope": np.float32([-50])}),), {}, ModelConfig(99, "linear"))
    seen, masks = positions(SINGLE)
    before, path = load(NORMAL).probabilities(seen, masks), tmp_path / "lowest.safetensors"
    with monkeypatch.context() as later_release:
        later_release.setitem(model_config.FEATURES, 99, features)
        later_release.setitem(model_config.ARCHITECTURES, "linear", linear)
        save_weights(path, lowest)
        assert (load(path).act_batch(seen, masks) == masks.argmax(axis=1)).all()
        assert (load(NORMAL).probabilities(seen, masks) == before).all()

        features.OBSERVATION_VERSION = 2
        save_weights(path, lowest)
        assert (load(path).observation_version, load(NORMAL).observation_version) == (2, 1)
    with pytest.raises(ValueError, match="its features_version is 99"):
        load(path)


@pytest.mark.parametrize(
    ("name", "digest"), [("normal-1", "4225c0c5e040634d"), ("hard-1", "5287aa4560323ce8")]
)
def test_the_files_of_release_1_are_unchanged(name, digest):
    assert hashlib.sha256((FOLDER / f"{name}.safetensors").read_bytes()).hexdigest().startswith(digest)


def test_foreign_and_misshapen_files_are_refused(tmp_path):
    path = tmp_path / "other.safetensors"
    safetensors.numpy.save_file({"x": np.zeros(3, np.float32)}, path)
    with pytest.raises(ValueError, match="not written by"):
        load(path)
    tensors = dict(load_weights(NORMAL).networks[0].tensors)
    save_weights(path, Weights((Network(tensors | {"first.weight": np.zeros((3, 3))}),), {}))
    with pytest.raises(ValueError, match="shapes"):
        load(path)


def test_each_row_of_a_mixed_batch_gets_its_own_network():
    hard = load("hard")
    tables = Rules(), Rules.preset("no-reshuffle"), Rules(players=3), Rules(players=4)
    tables += Rules(decks=2), Rules(players=5)
    parts = [positions(rules) for rules in tables]
    mixed = hard.probabilities(*map(np.concatenate, zip(*parts, strict=True)))
    for network, part, rows in zip(hard.weights.networks, parts, np.split(mixed, len(parts)), strict=True):
        alone = PolicyAgent(Weights((network,), {}, hard.weights.config))
        np.testing.assert_allclose(rows, alone.probabilities(*part), atol=1e-4)


def test_moves_are_drawn_by_the_stated_probabilities():
    agent = PolicyAgent(
        Weights((Network(load_weights(NORMAL).networks[0].tensors, temperature=3.0),), {}), seed=0
    )
    observations, masks = positions(SINGLE)
    probs = agent.probabilities(observations, masks)
    assert np.allclose(probs.sum(axis=1), 1)
    assert not probs[masks == 0].any()
    drawn = agent.act_batch(np.repeat(observations, 400, 0), np.repeat(masks, 400, 0)).reshape(-1, 400)
    assert np.abs((drawn[..., None] == np.arange(59)).mean(axis=1) - probs).max() < 0.1


def test_renaming_the_suits_renames_the_moves():
    text = "hands: 9H 2H 3H KC 8S 4C JD / 6; top: 9C; discards: 5D 6D 7S"
    swap = str.maketrans("CDHS", "HSDC")

    def probs(position):
        view = Game.from_text(position, seed=0).view(0)
        row = load("hard").probabilities([view.observation], [view.action_mask])[0]
        return {action_text(action): row[action] for action in view.legal_actions}

    renamed = {move.translate(swap): chance for move, chance in probs(text).items()}
    assert probs(text.translate(swap)) == pytest.approx(renamed, abs=1e-4)


@pytest.mark.parametrize("file", ["run-v1/policy.safetensors", "weights-v2.safetensors"])
def test_a_stored_file_still_gives_the_same_probabilities(file):
    agent = load(FORMATS / file)
    for case in json.loads((FORMATS / "weights-v1-answers.json").read_text()):
        row = agent.probabilities([case["observation"]], [case["mask"]])[0]
        np.testing.assert_allclose(row, case["probabilities"], atol=1e-4)


def test_every_changed_digit_of_a_files_header_is_noticed(tmp_path):
    config, path, rng = ModelConfig(), tmp_path / "mine.safetensors", np.random.default_rng(0)
    tensors = {name: rng.random(shape) for name, shape in config.tensor_shapes((2, 2, 2, 2)).items()}
    save_weights(
        path, Weights((Network(tensors, 0.5, when={"players": 3}), Network(tensors)), {"steps": 1024})
    )
    data = path.read_bytes()
    header = range(8, 8 + int.from_bytes(data[:8], "little"))
    digits = [at for at in header if data[at : at + 1].isdigit()]
    assert len(digits) > 300
    for at in digits:
        for step in (1, 9):
            path.write_bytes(data[:at] + b"%d" % ((int(data[at : at + 1]) + step) % 10) + data[at + 1 :])
            with pytest.raises(ValueError, match=r"mine\.safetensors"):
                load_weights(path)
