import errno
import json
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_helpers import first_layer, interrupt_after, tiny, trained

from eights_agents import arena, load
from eights_agents._policy import load_weights
from eights_env import InputError, Rules
from eights_train import _folder, _run, _training, train
from eights_train._checkpoint import load_checkpoint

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
    assert rates == sorted(rates, reverse=True)
    assert rates[0] > 5 * rates[-1]
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")
    board = EventAccumulator(str(out / "tensorboard" / "main")).Reload()
    shown = [(event.step, event.value) for event in board.Scalars("league/easy")]
    np.testing.assert_allclose(shown, log["league/easy"], atol=1e-4)


def test_a_seed_repeats_even_in_threads_and_the_global_generators_are_left_alone(tmp_path):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    stage = tiny(opponents={"self": 1, "past": 1, "easy": 1}, snapshot_every=2000, checks=1, check_games=10)
    before, alone = states(), trained(tmp_path / "alone", stage, seed=1)
    with ThreadPoolExecutor(2) as pool:
        again, other = pool.map(lambda seed: trained(tmp_path / str(seed), stage, seed=seed), (1, 2))
    assert (first_layer(alone) == first_layer(again)).all()
    assert (first_layer(alone) != first_layer(other)).any()
    assert states() == before


def test_ctrl_c_saves_and_a_resumed_run_goes_on(out):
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

    assert set(saved.groups) == {"network", "optimizer", "past0", "past1"}

    with pytest.raises(KeyboardInterrupt):
        train(out=out, resume=True, progress=interrupt_after(0))
    later = load_checkpoint(out / file)
    assert later.groups["optimizer"]["steps"] > saved.groups["optimizer"]["steps"]
    assert later.progress.standings[-1][2] > saved.progress.standings[-1][2]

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


def test_a_history_begins_with_the_starting_weights_and_counts_over_all_stages(out):
    stages = (
        tiny("one", steps=1, start="normal-1", keep_every=10**6),
        tiny("two", start="one", keep_every=3000),
    )
    with pytest.raises(KeyboardInterrupt):
        trained(out, *stages, progress=interrupt_after(3000))
    run = train(out=out, resume=True)
    history, first_stage = run.history(), load_weights(out / "stages/one.safetensors").training["steps"]
    np.testing.assert_equal(
        first_layer(history[0]), load("normal-1").weights.networks[0].tensors["first.weight"]
    )
    assert [(each.stage, (each.steps - first_stage) // 3000) for each in history[1:]] == [
        ("two", n) for n in range(3)
    ]
    assert (
        0 == history[0].cpu_seconds < history[1].cpu_seconds < history[-1].cpu_seconds < run.cpu_seconds + 0.1
    )


def test_a_stage_can_start_from_the_best_of_earlier_ones(out):
    still = {"steps": 1, "learning_rate": 0, "checks": 1, "check_games": 100}
    stages = [
        tiny(name, start=start, **still) for name, start in (("a", None), ("b", "normal-1"), ("c", None))
    ]
    run = trained(out, *stages, tiny("last", start_from_best=["a", "b", "c"], **still))
    np.testing.assert_equal(first_layer(run), first_layer(out / "stages/b.safetensors"))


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


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_failed_writes_neither_end_a_run_nor_lose_its_stages(out, monkeypatch, capsys):
    def spoil(update):
        if update.stage == "one":
            (out / "log.csv").unlink()
            (out / "log.csv").mkdir()
        is_last = update.stage == "two" and update.fraction == 1
        for module in _folder, _run:
            monkeypatch.setattr(module, "write_weights", write_weights if is_last else full_disk)

    write_weights = _folder.write_weights
    monkeypatch.setattr(_run, "SAVE_EVERY", 0)
    run = trained(out, tiny("one", steps=1), tiny("two", start="one", keep_every=3000), progress=spoil)
    assert (len(run.history()), len(list(out.glob("stages/*")))) == (3, 2)
    error = capsys.readouterr().err
    names = "checkpoint.safetensors", "policy.safetensors", "log.csv", "history"
    assert [error.count(name) for name in names] == [1] * 4


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # TensorBoard's writer
def test_a_curve_or_events_that_cannot_be_written_only_warn(out, capsys):
    def spoil(update):
        (out / "curve.png").mkdir(exist_ok=True)
        shutil.rmtree(out / "tensorboard", ignore_errors=True)
        (out / "tensorboard").touch()

    assert list(trained(out, tiny("one", steps=3000), tiny("two", steps=1), progress=spoil).log()) == [
        "one",
        "two",
    ]
    error = capsys.readouterr().err
    assert "curve.png" in error
    assert "tensorboard" in error


def test_a_bot_that_its_folder_cannot_take_is_kept_elsewhere(out, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(_training, "write_weights", full_disk)
    with pytest.raises(InputError, match="No space left") as error:
        trained(out, tiny(steps=1))
    assert load_weights(str(error.value).partition("the bot is kept in ")[2]).training["finished"]


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("run.json", rb'"steps": '),
        ("run.json", rb'"version": '),
        ("checkpoint.safetensors", rb'steps\\": '),
        ("stages/first.safetensors", rb'steps\\": '),
    ],
)
def test_a_changed_digit_in_a_stored_file_is_noticed(out, name, before):
    file = shutil.copytree(FORMATS / "run-v3", out) / name
    changed = re.sub(
        rb"(?<=%s)\d" % before, lambda digit: b"2" if digit[0] == b"1" else b"1", file.read_bytes(), count=1
    )
    file.write_bytes(changed)
    with pytest.raises(InputError, match=f"{file.name} is damaged"):
        train(out=out, resume=True)


def test_a_changed_digit_in_the_log_is_noticed(out, capsys):
    run, log = trained(out, tiny(steps=1)), out / "log.csv"
    log.write_bytes(log.read_bytes().replace(b"\r\n", b"\n"))
    assert run.log()["main"]
    assert "log.csv" not in capsys.readouterr().err
    log.write_text(log.read_text().replace("stalled,0", "stalled,1"))
    run.log()
    assert "log.csv is not as stage main wrote it" in capsys.readouterr().err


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


@pytest.mark.parametrize("name", ["run-v1", "run-v2", "run-v3"])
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
