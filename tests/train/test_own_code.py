"""A user's own network and loss, and the losses that come with the trainer."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from training_helpers import first_layer, interrupt_after, tiny, trained

from eights_agents import arena, exact, load
from eights_env import Batch, InputError, Rules
from eights_train import _run, dmc_loss, ppo_loss, train

ROOT = Path(__file__).parents[2]
SINGLE = Rules(target=None)
NETS = """
import os, torch
class Net(torch.nn.Module):
    def __init__(self, observation_size, width=8):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Linear(observation_size, width), torch.nn.Dropout(0.1))
        self.head = torch.nn.Linear(width, 60)
    def forward(self, observations, masks):
        assert (observations.dtype, masks.dtype) == (torch.float32, torch.bool) and observations.max() <= 1
        out = self.head(self.body(observations))
        return out[:, :59] + (torch.nan if os.path.exists("spoil") else 0), out[:, 59]
class Narrow(Net):
    def forward(self, *inputs):
        logits, values = super().forward(*inputs)
        return logits[:, :52], values
class Column(Net):
    def forward(self, *inputs):
        logits, values = super().forward(*inputs)
        return logits, values[:, None]
class Single(Net):
    def forward(self, *inputs):
        return super().forward(*inputs)[0]
class Broken(Net):
    def forward(self, observations, masks):
        return self.head(observations)
class Overwriting(Net):
    def forward(self, *inputs):
        logits, values = super().forward(*inputs)
        return logits.tanh().mul_(2), values
class Constant(torch.nn.Module):
    def __init__(self, observation_size):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(60))
    def forward(self, observations, masks):
        out = self.logits.expand(len(masks), 60)
        return out[:, :59], out[:, 59]
def plain(batch):
    return -(batch.log_probs * batch.advantages).mean() + (batch.values - batch.returns).square().mean()
def unreduced(batch):
    return batch.log_probs
def steep(batch):
    return (batch.values - batch.values.detach()).abs().sqrt().sum()
"""


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("nets.py").write_text(NETS)
    Path("unloadable.py").write_text("import not_installed")
    return Path("run")


def test_a_network_trains_with_a_pool_resumes_and_enters_the_arena(out):
    network, before = "nets.py:Net(width=12)", torch.get_rng_state()
    league = {"opponents": {"self": 1, "past": 1, "one": 1}, "snapshot_every": 1000, "keep_every": 3000}
    stages = tiny("one", steps=1), tiny("two", start="one", checks=1, check_games=20, **league)
    with pytest.raises(KeyboardInterrupt):
        trained(out, *stages, network=network, loss="nets.py:plain", progress=interrupt_after(4000))
    with pytest.raises(InputError, match=r"give it again, as in --network nets.py:Net\(width=12\)"):
        train(out=out, resume=True)
    with pytest.raises(InputError, match="give it again"):
        train(out=out, resume=True, network="nets.py:Net(width=13)", loss="nets.py:plain")
    run = train(out=out, resume=True, network=network, loss="nets.py:plain", cores=1)

    assert torch.equal(torch.get_rng_state(), before)
    assert {"league/past", "league/one", "arena/easy", "plain/loss"} <= set(run.log()["two"])
    assert load_file(run.policy)["0.head.weight"].shape == (60, 12)
    assert b"nets.py" not in run.policy.read_bytes()
    result = arena.run(["nets.py:Net(weights=run, width=12)", "easy"], SINGLE, 20, seed=1)
    assert (result.games, result.forfeits) == (20, 0)
    observed = Batch(SINGLE, 8, seed=1).observe()
    early, late = (load("nets.py:Net", weights=each, width=12) for each in (run.history()[0], run))
    assert not np.allclose(early.probabilities(*observed), late.probabilities(*observed))
    for spec, cause in (
        ("run", "give its class too"),
        ("nets.py:Net", "name the folder"),
        ("nets.py:Net(weights=run)", "do not fit"),
    ):
        with pytest.raises(InputError, match=cause):
            load(spec)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (
            {"network": "nets.py:Narrow"},
            r"nets.py:Narrow returned logits of shape \(\d+, 52\), not \(\d+, 59\)",
        ),
        ({"network": "nets.py:Column"}, r"nets.py:Column returned values of shape \(\d+, 1\)"),
        ({"network": "nets.py:Single"}, "nets.py:Single must return two tensors"),
        ({"network": "nets.py:Broken"}, r"nets.py:Broken failed: RuntimeError: mat1"),
        ({"network": "nets.py:Overwriting"}, "gradient .* nets.py:Overwriting: .*inplace"),
        ({"network": "nets.py:Net(depth=2)"}, "cannot be made.*depth"),
        ({"network": "nets.py:Nett"}, "did you mean 'Net'"),
        ({"network": "nets.py:plain"}, "must be a class that extends torch.nn.Module"),
        ({"network": "unloadable.py:Net"}, "unloadable.py:Net.*not_installed"),
        ({"loss": "nets.py:unreduced"}, "nets.py:unreduced must return a tensor of one number"),
        ({"loss": "nets.py:steep"}, "steep gave the network a gradient that is NaN"),
        ({"loss": lambda batch: batch.values.sum() * torch.nan}, "returned nan"),
        ({"loss": lambda batch: batch.returns.sum()}, "does not depend on the network"),
        ({"loss": "ppo2"}, "give the loss as ppo, mmd, dmc"),
    ],
)
def test_faulty_code_gets_one_line_before_a_run_is_overwritten(out, code, cause):
    shutil.copytree(ROOT / "tests/fixtures/formats/run-v2", out)
    before = {file: file.read_bytes() for file in out.glob("*.*")}
    with pytest.raises(InputError, match=cause) as error:
        trained(out, tiny(), overwrite=True, **code)
    assert "\n" not in str(error.value)
    assert before == {file: file.read_bytes() for file in before}


def test_a_nan_in_mid_run_loses_no_checkpoint(out, monkeypatch):
    monkeypatch.setattr(_run, "SAVE_EVERY", 0)
    seen = []

    def spoil(update):
        seen.append(update.steps)
        if update.steps > 3000:
            Path("spoil").touch()

    with pytest.raises(InputError, match=r"nets\.py:Net returned logits that are NaN"):
        trained(out, tiny(), network="nets.py:Net", progress=spoil)
    Path("spoil").unlink()
    resumed = []
    train(out=out, resume=True, network="nets.py:Net", cores=1, progress=resumed.append)
    assert resumed[0].steps > seen[-1] > 3000


def test_stored_weights_of_a_module_open(out):
    bot = load("nets.py:Constant", weights=ROOT / "tests/fixtures/formats/module-v1.safetensors")
    seen, masks = Batch(SINGLE, 8, seed=1).observe()
    odds = np.exp(np.arange(59) / 10 / 0.5) * masks  # the file's logits, at its temperature
    assert bot.probabilities(seen, masks) == pytest.approx(odds / odds.sum(axis=1, keepdims=True), abs=1e-5)


def test_a_users_loss_trains_as_the_same_built_in_one_does(out):
    ours, theirs = trained(out, tiny()), trained(Path("other"), tiny(), loss=lambda batch: ppo_loss(batch))
    assert (first_layer(ours) == first_layer(theirs)).all()


def test_a_built_in_loss_trains_alike_by_its_function_and_by_its_name(out):
    named, given = trained(out, tiny(), loss="DMC"), trained(Path("other"), tiny(), loss=dmc_loss)
    assert (first_layer(named) == first_layer(given)).all()


def test_an_opponent_is_played_by_the_class_that_is_named_with_it(out):
    shutil.copy(ROOT / "tests/fixtures/formats/module-v1.safetensors", "constant.safetensors")
    rival = "nets.py:Constant(weights=constant.safetensors)"
    run = trained(out, tiny(opponents={rival: 1}), network="nets.py:Net")
    assert f"league/{rival}" in run.log()["main"]


@pytest.mark.parametrize("no_gradients", [torch.no_grad, torch.inference_mode])
def test_the_callers_dtype_and_gradient_mode_neither_matter_nor_change(out, no_gradients):
    torch.set_default_dtype(torch.float64)
    try:
        with no_gradients():
            run = trained(out, tiny(steps=2000, loss="mmd", keep_every=10**6))
            assert (torch.get_default_dtype(), torch.is_grad_enabled()) == (torch.float64, False)
    finally:
        torch.set_default_dtype(torch.float32)
    assert (first_layer(run) != first_layer(run.history()[0])).any()


def test_the_callers_autocast_does_not_matter(out):
    with torch.autocast("cpu"):
        within = trained(out, tiny(steps=2000))
    assert (first_layer(within) == first_layer(trained(Path("other"), tiny(steps=2000)))).all()


@pytest.fixture(scope="module")
def tree():
    return exact.Tree("tiny")


SMALL = {"steps": 150_000, "games": 256, "rollout": 4096, "minibatch": 512, "widths": (32, 32, 32, 32)}
SMALL["learning_rate"] = 1e-2, 5e-4


@pytest.mark.parametrize("loss", ["ppo", "mmd", "dmc"])
def test_each_loss_learns_the_exact_best_response_on_tiny(out, tree, loss):
    against = {"opponents": {"uniform": 1}, "tables": [{"preset": "tiny"}], "temperature": 0.1}
    run = trained(out, tiny(loss=loss, **SMALL | against))
    reward = 2 * arena.run([run, "uniform"], "tiny", 60_000, seed=1).agents[0].win_rate - 1
    assert reward == pytest.approx(exact.exploitability("uniform", tree).exploitability, abs=0.03)


@pytest.mark.parametrize(
    "settings", [{"loss": "ppo"}, {"loss": "mmd"}, {"loss": "mmd", "magnet_every": 20_000}, {"loss": "dmc"}]
)
def test_each_loss_nears_the_equilibrium_of_tiny_in_self_play(out, tree, settings):
    run = trained(out, tiny(opponents={"self": 1}, tables=[{"preset": "tiny"}], **SMALL | settings))
    assert exact.exploitability(run, tree).exploitability < 0.04  # uniform play's is 0.21


def test_the_example_network_learns(out):
    network = f"{ROOT / 'examples/card_network.py'}:CardNetwork"
    stage = tiny(
        steps=40_000, games=128, rollout=2048, learn_from=0.5, keep_every=10**9, opponents={"random": 1}
    )
    run = trained(out, stage, network=network)
    first, last = (load(network, weights=each) for each in (run.history()[0], run))
    before, after = (arena.run([bot, "random"], SINGLE, 300, seed=1).agents[0] for bot in (first, last))
    assert after.interval[0] > before.interval[1]
