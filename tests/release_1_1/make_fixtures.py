"""Write tests/fixtures/release-1.1. Run it with the Python of release 1.1 (commit 5750581), and no other.

A format whose file in tests/fixtures/formats is just what 1.1 writes has no second copy here.
"""

import contextlib
import json
import pickle
import shutil
import signal
import sqlite3
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO

import eights_env
import eights_train
from eights_agents import arena, exact, load
from eights_env import Game, records
from eights_env.sb3 import EightsVecEnv

RELEASE = Path(eights_env.__file__).parents[1]
sys.path[:0] = [str(RELEASE / "tests"), str(Path(__file__).resolve().parents[1])]

from release_1_1 import names, stored  # noqa: E402
from table_helpers import serving  # noqa: E402

BOT = '''"""Stored runs hold a hash of this file, so it must not change."""

import random


class Bot:
    def reset(self, seed=None):
        self.rng = random.Random(seed)

    def act(self, view):
        choices = [action for action in view.legal_actions if action < 52] or view.legal_actions
        return choices[int(self.rng.random() * len(choices))]
'''
BROKEN_BOT = "def act(view):\n    return 99\n"

RECIPE = """version = 1
seed = 3
widths = [8, 8, 8, 8]
games = 64
rollout = 1024
minibatch = 256
checks = 1
check_games = 20

[[stages]]
name = "first"
steps = 2000
tables = [{ preset = "mau-mau", single_hand = true }]

[[stages]]
name = "second"
steps = 12000
tables = [{ preset = "action", players = [2, 3], single_hand = true }]
opponents = { easy = 1, first = 1, past = 2, self = 1 }
decision_costs = { easy = 0.003 }
learning_rate = [5e-2, 1e-5]
snapshots = 1
snapshot_every = 4000
"""


def write_json(name, value):
    Path(name).write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def write_match():
    game, bot = Game(stored.HOUSE_RULES, seed=7), load("easy", seed=7)
    while not game.done:
        if len(game.history) == 12 and not game.results:
            Path("position.txt").write_text(game.to_text(), encoding="utf-8")
            Path("view.txt").write_text(game.view().to_text(memory=True), encoding="utf-8")
            observation = game.view().observation.tobytes().hex()
        game.step(bot.act(game.view()))
    write_json("rules.json", stored.HOUSE_RULES.to_dict())
    Path("rules.pickle").write_bytes(pickle.dumps(stored.HOUSE_RULES))
    records.write("house.jsonl", [records.Record.from_game(game, ["Ann", "Bo", "Zoë"])])
    return {"observation": observation, "scores": list(game.scores), "winners": list(game.winners)}


def stop_after(units):
    reports = []

    def progress(played, most):
        reports.append(played)
        if len(reports) > units:
            raise KeyboardInterrupt

    return progress


def write_arena_runs():
    Path("bots").mkdir()
    Path("bots/ann.py").write_text(BOT, encoding="utf-8")
    Path("bots/broken.py").write_text(BROKEN_BOT, encoding="utf-8")
    found = {}
    for name, run in stored.STOPPED_RUNS.items():
        try:
            run(out=name, progress=stop_after(2 if "file" in name else 1))
        except arena.Interrupted as stop:
            found[f"{name} stopped"] = stored.figures(stop.result)
        assert not found[f"{name} stopped"]["/complete"]
        Path("matches.jsonl").unlink(missing_ok=True)
        found[f"{name} finished"] = stored.figures(run())
        if name == "arena-file-bot":
            Path("matches.jsonl").rename("arena-file-bot.jsonl")

    agents = ["easy", "random"]
    result = arena.run(agents, stored.ONE_HAND, games=12, seed=45, against=["uniform"], out="arena-finished")
    result.save("arena.csv")
    comparison = arena.compare("easy", "random", stored.ONE_HAND, seed=46)
    comparison.save("compare.json")
    league = arena.league("league", ["bots", "easy", "normal"], stored.ONE_HAND, games=8, seed=47)
    for name, each in {"arena-finished": result, "compare.json": comparison, "league": league}.items():
        found[name] = stored.figures(each)
    return found


def write_training_runs():
    Path("recipe.toml").write_text(RECIPE, encoding="utf-8")

    def stop_near_the_end(update):
        if update.stage == "second" and update.fraction > 0.85:
            signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        eights_train.train("recipe.toml", out="training-stopped", cores=1, progress=stop_near_the_end)
    assert Path("training-stopped/checkpoint.safetensors").exists()
    shutil.copytree("training-stopped", "training-finished")
    run = eights_train.train(out="training-finished", cores=1, resume=True)
    before, after = (load_file(f"training-{each}/policy.safetensors") for each in ("stopped", "finished"))
    print("Resuming moved a weight by at most", max(np.abs(after[key] - before[key]).max() for key in after))
    for folder in map(Path, ("training-stopped", "training-finished")):
        # Nothing reads these two, and TensorBoard's files bear the host's name.
        shutil.rmtree(folder / "tensorboard")
        (folder / "curve.png").unlink(missing_ok=True)
    return {
        "steps": run.steps,
        "probabilities": stored.bot_probabilities(load("training-finished")),
        "first stage": stored.bot_probabilities(
            load("training-finished/stages/first.safetensors"), stored.HOUSE_RULES
        ),
    }


def write_model():
    envs = EightsVecEnv(4, target=None, seed=1)
    settings = eights_train.PPO_SETTINGS | {"batch_size": 96, "policy_kwargs": {"widths": (8, 8, 8, 8)}}
    model = MaskablePPO(eights_train.EightsPolicy, envs, **settings, seed=1, device="cpu").learn(960)
    model.save("model.zip")
    eights_train.export(model, "exported.safetensors")
    return {
        "steps": model.num_timesteps,
        "probabilities": stored.model_probabilities(model),
        "exported": stored.bot_probabilities(load("exported.safetensors")),
    }


def write_exact_answers():
    tree = exact.Tree("tiny")
    write_json("exploitability.json", exact.exploitability("uniform", tree).to_dict())
    write_json("solution.json", exact.solve(tree, tolerance=0.01).to_dict())


def write_table_store():
    with tempfile.TemporaryDirectory() as data:
        with serving(data=Path(data)) as server:
            key = server.new_player("Ann", "4321")
            server.create("Easy", key=key, race=False).finish_hand()
            ann = server.create("Easy", key=key)
            for _ in range(2):
                ann.until(lambda state: ann.legal)
                ann.move()
            state = ann.until(lambda state: ann.legal)
            (match,) = server.post("player/matches", key=key).json()["matches"]
        Path("table").mkdir()
        with contextlib.closing(sqlite3.connect(Path(data, "table.sqlite3"))) as database:
            database.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM")
        shutil.copy(Path(data, "table.sqlite3"), "table")
    kept = {name: state["position"][name] for name in ("hands", "top", "scores", "legal", "stock_size")}
    return {"code": ann.code, "position": kept, "finished scores": match["scores"]}


def main():
    if eights_env.__version__ != "1.1.0" or (stored.FIXTURES.parent / "release-1.1").exists():
        sys.exit("Only release 1.1 may write these fixtures, and it never writes over them.")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        expected = write_arena_runs() | {
            "match": write_match(),
            "training": write_training_runs(),
            "model": write_model(),
            "table": write_table_store(),
        }
        write_exact_answers()
        lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
        Path("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        Path("names.txt").write_text("\n".join(names.shown_in_manual(RELEASE)) + "\n", encoding="utf-8")
        shutil.copytree(".", stored.FIXTURES, ignore=shutil.ignore_patterns("__pycache__", "*.lock"))


if __name__ == "__main__":
    main()
