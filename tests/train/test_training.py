import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_helpers import first_layer, interrupt_after, state_of, tiny, trained

from eights_agents import arena, load
from eights_agents._policy import load_weights
from eights_env import InputError, Rules
from eights_train import _folder, _run, train
from eights_train._checkpoint import load_checkpoint
from eights_train._league_policy import TeamAdam
from eights_train._workers import Team

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def test_the_default_recipe_learns_to_beat_random(out):
    threads = torch.get_num_threads()
    run = train(out=out, settings={"steps": 600_000, "checks": 1, "check_games": 200})
    assert arena.run([run, "random"], Rules(target=None), 2000, seed=1).agents[0].interval[0] > 0.57
    assert 600_000 <= run.steps < 630_000
    assert torch.get_num_threads() == threads
    log = run.log()["main"]
    assert {"league/easy", "arena/easy", "ppo/approx_kl"} <= set(log)
    rates = [rate for _, rate in log["ppo/learning_rate"]]
    assert rates[0] == 1.5e-3 > 2e-4 > rates[-1]
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")
    board = EventAccumulator(str(out / "tensorboard" / "main")).Reload()
    shown = [(event.step, event.value) for event in board.Scalars("league/easy")]
    np.testing.assert_allclose(shown, log["league/easy"], atol=1e-4)


def test_a_seed_repeats(tmp_path):
    stage = tiny(opponents={"self": 1, "past": 1, "easy": 1}, snapshot_every=2000)
    runs = [trained(tmp_path / str(n), stage, seed=seed) for n, seed in enumerate((1, 1, 2))]
    first, again, other = map(first_layer, runs)
    assert (first == again).all()
    assert (first != other).any()


def test_ctrl_c_saves_and_a_resumed_run_has_its_league_and_optimiser(out):
    stage, file = (
        tiny(opponents={"past": 1, "easy": 1}, snapshots=2, snapshot_every=1000),
        "checkpoint.safetensors",
    )
    with pytest.raises(KeyboardInterrupt):
        trained(out, stage, progress=interrupt_after(4000))
    saved = load_checkpoint(out / file)
    assert not load_weights(out / "policy.safetensors").training["finished"]
    assert 4000 < saved.progress.steps < 8000
    assert sum(matches for *_, matches in saved.progress.standings) > 0

    state = state_of(stage, saved=load_checkpoint(out / file))
    state.adopt(TeamAdam(state.network, Team()))
    again = state.checkpoint()
    assert again.progress == saved.progress
    assert set(again.groups) == {"network", "optimiser", "past0", "past1"}
    np.testing.assert_equal(again.groups, saved.groups)

    seen = []
    run = train(out=out, resume=True, progress=seen.append)
    assert seen[0].steps > saved.progress.steps
    assert load_weights(run).training["finished"]
    assert not (out / file).exists()


def test_stages_added_later_give_what_one_run_would(out, tmp_path):
    first, second = tiny("one"), tiny("two", start="one", opponents={"one": 1, "hoarder-12": 1})
    trained(out, first)
    apart, together = trained(out, first, second, resume=True), trained(tmp_path / "together", first, second)
    assert (first_layer(apart) == first_layer(together)).all()
    with pytest.raises(InputError, match=r"stage one .*steps"):
        trained(out, tiny("one", steps=9000), second, resume=True)


def test_a_warm_start_begins_from_those_weights():
    (network,) = state_of(tiny(start="normal-1")).result().networks
    np.testing.assert_equal(dict(network.tensors), dict(load("normal-1").weights.networks[0].tensors))


def test_the_checkpoint_that_the_arena_rates_best_is_shipped(out, monkeypatch):
    class Rated:
        def __init__(self, rate):
            self.agents, self.win_rate = [self], rate

    rates, played = iter([0.2, 0.9, 0.5]), []

    def play(seats, *args, **kwargs):
        played.append(seats[0].weights.networks[0].tensors["first.weight"])
        return Rated(next(rates))

    monkeypatch.setattr(arena, "run", play)
    run = trained(out, tiny(checks=3))
    assert [(first_layer(run) == each).all() for each in played] == [False, True, False]


def test_the_design_follows_the_rules_and_is_kept(out, tmp_path):
    newer = {"wild_rank": "2"}
    stage = tiny(steps=1, tables=[{}, newer], opponents={"easy": 1, "past": 1}, checks=1, check_games=4)
    run = trained(out, stage)
    assert load_weights(run).config.features_version == 2
    assert not arena.run([run, "easy"], Rules(**newer, target=None), 10, seed=1).forfeits
    warm = trained(tmp_path / "warm", tiny(steps=1), start=run)
    assert load_weights(warm).config.features_version == 2

    old = tmp_path / "old"
    assert load_weights(trained(old, tiny(steps=1))).config.features_version == 1
    with pytest.raises(InputError, match=r"network .*observation version 1"):
        trained(old, tiny(steps=1), tiny("more", tables=[newer]), resume=True)
    with pytest.raises(InputError, match="hard-1 knows only observation version 1"):
        trained(tmp_path / "never", tiny(tables=[newer], judges=["hard-1"]))


def test_a_specialist_is_exported_only_for_tables_that_it_trained_at(tmp_path):
    stages, duel = (
        [tiny("duel", steps=1), tiny("crowd", steps=1)],
        [{"stage": "duel", "when": {"players": 2}}],
    )
    for players, conditions in (2, [{"players": 2}, {}]), (4, [{}]):
        run = trained(tmp_path / str(players), *stages, specialists=duel, changes={"players": players})
        assert [network.when for network in load_weights(run).networks] == conditions


def test_a_resumed_plan_may_not_replace_the_run_or_its_checkpoint(out):
    one, two, extra = tiny("one", steps=1), tiny("two"), tiny("extra", steps=1)
    with pytest.raises(KeyboardInterrupt):
        trained(out, one, two, progress=interrupt_after(2000))
    for stages, seed, message in [
        ([extra], 0, "another recipe"),
        ([one, two], 1, "the seed 0"),
        ([one, extra, two], 0, "stage two is under way"),
        ([one, extra], 0, "stage two is under way"),
    ]:
        with pytest.raises(InputError, match=message):
            trained(out, *stages, seed=seed, resume=True)
    assert list(trained(out, one, two, extra, resume=True).log()) == ["one", "two", "extra"]


@pytest.mark.parametrize("options", [{}, {"resume": True}, {"overwrite": True}])
def test_a_second_run_on_one_folder_is_refused(out, options):
    refusals = []

    def intrude(update):
        with pytest.raises(InputError, match="in use by another run") as refusal:
            train(out=out, **options)
        refusals.append(refusal)

    assert load_weights(trained(out, tiny(steps=1), progress=intrude)).training["finished"]
    assert refusals


def test_failed_saves_logs_and_curves_do_not_end_a_run(out, monkeypatch, capsys):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def spoil(update):
        if update.steps < 1500:
            (events,) = out.glob("tensorboard/main/*")
            for file in out / "log.csv", out / "curve.png", events:
                file.unlink(missing_ok=True)
                file.mkdir()
        monkeypatch.setattr(_folder, "save_weights", save_weights if update.fraction == 1 else full_disk)

    save_weights = _folder.save_weights
    monkeypatch.setattr(_run, "SAVE_EVERY", 0)
    monkeypatch.setattr(_run, "save_checkpoint", full_disk)
    assert trained(out, tiny(), progress=spoil).steps >= 8000
    error = capsys.readouterr().err
    names = "checkpoint.safetensors", "policy.safetensors", "log.csv", "curve.png", "tfevents"
    assert [error.count(name) for name in names] == [1] * 5


def test_rules_with_no_choice_are_refused(out):
    with pytest.raises(InputError, match="nothing to learn"):
        trained(out, tiny(only_when_stuck=True, tables=[{"hand_size": 1, "max_moves": 1}]))


def test_a_damaged_checkpoint_is_refused_by_name(out):
    checkpoint = shutil.copytree(FORMATS / "run-v1", out) / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(InputError, match=r"checkpoint\.safetensors is damaged"):
        train(out=out, resume=True)


@pytest.mark.parametrize("value", ["9" * 5000, "[" * 5000], ids=["long", "deep"])
def test_json_beyond_pythons_limits_is_refused_by_name(out, value):
    shutil.copytree(FORMATS / "run-v1", out)
    note = f'{{"version": {value}}}'
    safetensors.numpy.save_file({}, out / "checkpoint.safetensors", {"eights_checkpoint": note})
    with pytest.raises(InputError, match=r"checkpoint\.safetensors is damaged"):
        train(out=out, resume=True)
    (out / "run.json").write_text(note)
    with pytest.raises(InputError, match=r"run\.json is damaged"):
        train(out=out, resume=True)


def test_a_stored_plan_keeps_weights_with_three_decimals(out):
    plan = shutil.copytree(FORMATS / "run-v1", out) / "run.json"
    stored = json.loads(plan.read_text())
    stored["recipe"]["stages"][0] |= {"opponents": {"easy": 1.125}, "tables": [{"weight": "1.125"}]}
    plan.write_text(json.dumps(stored))
    assert _folder.RunFolder(out).read_plan().recipe.stages[0].opponents == {"easy": 1.125}


@pytest.mark.parametrize("name", ["run-v1", "run-v2"])
def test_a_stored_run_resumes_with_its_own_config(out, name):
    shutil.copytree(FORMATS / name, out)
    stopped_at, seen = load_checkpoint(out / "checkpoint.safetensors").progress.steps, []
    run = train(out=out, resume=True, progress=seen.append)
    assert seen[0].steps > stopped_at > 0
    assert load_weights(run).training["finished"]
    config = json.loads((out / "run.json").read_text())["design"]
    assert config == {"features_version": 1, "architecture": "action-scorer"}


def test_a_run_of_a_later_design_is_refused(out):
    plan = shutil.copytree(FORMATS / "run-v2", out) / "run.json"
    plan.write_text(plan.read_text().replace("action-scorer", "oracle"))
    with pytest.raises(InputError, match="oracle"):
        train(out=out, resume=True)
