import itertools
import os
import re
import subprocess
import sys
import time

import pytest
from command_helpers import run_command
from training_helpers import TINY as TINY_SETTINGS
from training_helpers import first_layer

from eights_agents._policy.weights import load_weights
from eights_env import Game
from eights_train import PolicyNetwork, _exploiting, _learner, exploit
from eights_train._checkpoint import load_checkpoint
from eights_train._recipe import read_recipe

TINY = "steps = 3000\ngames = 64\nrollout = 1024\nminibatch = 256\nwidths = [16, 16, 8, 8]\nchecks = 0\n"
TINY += "check_games = 20\n"


@pytest.fixture
def eights(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.toml").write_text(TINY)
    return lambda line: run_command(line.split(), monkeypatch, capsys)


def test_trains_for_house_rules_and_never_overwrites_unasked(eights, tmp_path):
    line = "train tiny.toml --out run --rules action --players 3 --cores 1"
    assert eights(line)[0] == 0
    policy = tmp_path / "run" / "policy.safetensors"
    (table,) = load_weights(policy).training["recipe"]["stages"][0]["tables"]
    assert (table["players"], table["skip_rank"]) == (3, "J")

    before = policy.read_bytes()
    (tmp_path / "run" / "notes.txt").write_text("mine")
    for refused, cause in [
        (line, "--resume"),
        (f"{line} --overwrite --start {policy}", "would delete"),
        (f"{line} --overwrite --start run", "would delete"),
        ("exploit run --out run --overwrite", "would delete"),
        ("exploit easy --out run --resume", "another recipe"),
    ]:
        status, _, error = eights(refused)
        assert (status, policy.read_bytes()) == (2, before)
        assert cause in error
    assert eights(f"{line} --overwrite --seed 4")[0] == 0
    assert policy.read_bytes() != before
    assert (tmp_path / "run" / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train quik --out run", "did you mean 'quick'"),
        ("train --out run --minutes 0", "--minutes"),
        ("train --out run --minutes nan", "--minutes"),
        ("train --out run --cpu-time", "give those too"),
        ("train --out run --loss nothing", "ppo, mmd, dmc"),
        ("train --out run --resume", "no run to resume"),
        ("train --out run --start easy", "has no weights"),
        ("train --out run --device abacus", "cannot use the device"),
        ("train --out run --set playerz=3", "did you mean 'players'"),
        ("train --out tiny.toml", "is a file"),
        ("exploit eazy --out run", "did you mean 'easy'"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(eights, tmp_path, line, cause):
    status, _, error = eights(line)
    assert status == 2
    assert cause in error
    assert error.count("\n") == 1
    assert not (tmp_path / "run").exists()


def test_a_changed_rule_is_checked_against_the_recipes_own_tables(eights, tmp_path):
    (tmp_path / "two.toml").write_text(TINY + "tables = [{ decks = 2, max_moves = 50 }]")
    assert eights("train two.toml --out run --set hand_size=30")[0] == 0
    (table,) = load_weights(tmp_path / "run" / "policy.safetensors").training["recipe"]["stages"][0]["tables"]
    assert (table["decks"], table["hand_size"]) == (2, 30)


def test_exploit_beats_a_careless_agent_and_warns_while_it_still_climbs(monkeypatch):
    # A second for each update, so that a busy machine learns as much as an idle one.
    monkeypatch.setattr(_learner, "process_time", itertools.count().__next__)
    monkeypatch.setattr(_exploiting, "_FEWEST_STEPS", 1000)
    small = {"games": 256, "rollout": 4096, "minibatch": 256, "checks": 0}
    found = exploit("uniform", minutes=0.4, games=400, seed=1, start="scratch", settings=small)
    assert found.interval[0] > 0.7
    assert found.exploiter.act(view := Game(seed=0).view()) in view.legal_actions
    assert ["still climbing" in warning for warning in found.warnings] == [True]


def test_exploit_tries_each_start_and_goes_on_with_the_best(tmp_path):
    still = TINY_SETTINGS | {"learning_rate": 0, "checks": 1, "check_games": 200}
    victim = tmp_path / "victim.safetensors"
    PolicyNetwork((8, 8, 8, 8)).save(victim)
    found = exploit(
        victim, out=tmp_path / "run", minutes=1e-6, games=100, rules="must-play", seed=1, settings=still
    )
    assert list(found.trials) == ["scratch", "copy", "normal", "hard", "normal-1", "hard-1"]
    assert found.trials[found.start] == max(found.trials.values()) > found.trials["copy"]
    chosen = tmp_path / "run" / "stages" / f"from-{found.start}.safetensors"
    assert (first_layer(chosen) == first_layer(tmp_path / "run" / "policy.safetensors")).all()


@pytest.mark.parametrize(
    ("flags", "unit"),
    [
        ("", "single hands"),
        ("--rules must-play", "matches to 100"),
        ("--rules must-play --set target=none", "single hands"),
    ],
)
def test_exploit_says_what_it_played_and_that_it_barely_trained(eights, monkeypatch, flags, unit):
    monkeypatch.setattr(_exploiting, "read_recipe", lambda _: read_recipe("tiny.toml"))
    status, output, _ = eights(f"exploit easy --minutes 0.00001 --games 100 --seed 1 {flags}")
    assert status == 0
    assert re.search(rf"wins [\d.]+% \(95% interval .* of 100 fresh {unit} ", output)
    for words in "The best start was", "lower bound", "barely trained":
        assert words in output


def test_exploit_says_when_its_bound_says_nothing(eights, monkeypatch):
    monkeypatch.setattr(_exploiting, "read_recipe", lambda _: read_recipe("tiny.toml"))
    output = eights("exploit easy --minutes 0.00001 --games 100 --seed 1 --start scratch")[1]
    assert "less than a fair share" in output
    assert "The best start" not in output


def test_exploit_resumes_with_its_own_minutes_and_reports_forfeits(eights, tmp_path, monkeypatch):
    """The bot fails only in the arena, which alone gives it a process of its own."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "bot.py").write_text(
        "import os\nclass Bot:\n    remembers = False\n    def act(self, view):\n"
        f"        return view.legal_actions[0] if os.getpid() == {os.getpid()} else None\n"
    )
    monkeypatch.setattr(_exploiting, "read_recipe", lambda _: read_recipe("tiny.toml"))
    line = "exploit bot.py --out run --games 4 --cores 1 --start scratch --rules must-play"
    assert "bot.py forfeited 4 of its 4 games" in eights(f"{line} --minutes 0.0001")[1]
    assert eights(f"{line} --resume")[0] == 0
    assert load_weights(tmp_path / "run" / "policy.safetensors").training["minutes"] == 0.0001
    with (tmp_path / "bot.py").open("a") as file:
        file.write("EDITED = True\n")
    assert "bot.py has changed since this run began" in eights(f"{line} --resume")[2]


def test_exploit_does_not_resume_against_other_shipped_weights(tmp_path, monkeypatch):
    terms = {"out": tmp_path / "run", "minutes": 1e-6, "games": 2, "cores": 1, "settings": TINY_SETTINGS}
    first = exploit("normal", **terms, start="scratch", seed=1)
    assert exploit("normal", **terms, resume=True).win_rate == first.win_rate
    (tmp_path / "normal.safetensors").write_bytes(b"retrained")
    monkeypatch.setattr(_exploiting, "SHIPPED_FOLDER", tmp_path)
    with pytest.raises(ValueError, match="normal has changed since this run began"):
        exploit("normal", **terms, resume=True)


def test_exploit_gives_its_answer_even_if_its_run_cannot_be_saved(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("eights_train._training.write_weights", full_disk)
    with pytest.raises(ValueError, match=r"No space left.* is kept in .* wins [\d.]+% "):
        exploit("easy", minutes=1e-6, games=20, start="scratch", settings=TINY_SETTINGS)


def test_importing_the_trainer_does_not_import_pytorch():
    code = "import sys; from eights_train import exploit, train; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_killed_run_resumes(eights, tmp_path):
    (tmp_path / "long.toml").write_text(TINY.replace("3000", "120_000"))
    code = "from eights_train import _run; _run.SAVE_EVERY = 0; from eights_app._cli import main; main()"
    checkpoint = tmp_path / "run" / "checkpoint.safetensors"
    with subprocess.Popen(
        [sys.executable, "-c", code, "train", "long.toml", "--out", "run", "--cores", "1"]
    ) as child:
        while not checkpoint.exists() and child.poll() is None:
            time.sleep(0.02)
        child.kill()
    assert 0 < load_checkpoint(checkpoint).progress.steps < 120_000
    assert eights("train --out run --resume --cores 1")[0] == 0
    assert load_weights(tmp_path / "run" / "policy.safetensors").training["steps"] >= 120_000
