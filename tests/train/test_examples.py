"""The examples that train, at a small size."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from eights_agents import arena, load
from eights_env import Batch, Rules
from eights_env._rules import presets_for
from eights_env.cards import DRAW

FOLDER = Path(__file__).parents[2] / "examples"
PPO, RECURRENT = FOLDER / "ppo_self_play.py", FOLDER / "recurrent_policy.py"
NORMAL = FOLDER / "train_normal_with_sb3.py"
RULES = Rules.preset("must-play", target=None)


def test_self_play_learns_and_its_bot_is_kept(tmp_path):
    main, out = runpy.run_path(str(PPO))["main"], tmp_path / "mine.safetensors"
    small = ["--num-envs=256", "--minibatch-size=256", "--eval-games=2000"]
    untrained = main([*small, "--iterations=0"]).agents[0]
    trained = main([*small, "--iterations=8", f"--out={out}"]).agents[0]
    assert trained.interval[0] > untrained.interval[1]
    assert arena.run([out, "easy"], RULES, games=4, seed=1).forfeits == 0
    with pytest.raises(SystemExit):
        main([f"--out={out}"])
    assert len(PPO.read_text(encoding="utf-8").splitlines()) < 200


def test_the_stock_script_gives_a_bot_for_every_table_that_draws_only_when_stuck(tmp_path):
    main, out = runpy.run_path(str(NORMAL))["main"], tmp_path / "mine.safetensors"
    main([str(out), "--envs=64", "--steps=1"])
    bot = load(out, seed=0)
    for players in range(2, 9):
        for rules in presets_for(players).values():
            batch = Batch(rules, 16, seed=0)
            for _ in range(8):
                observations, masks = batch.observe()
                actions = bot.act_batch(observations, masks)
                assert not (masks[:, :DRAW].any(axis=1) & (actions == DRAW)).any()
                batch.step(actions)


@pytest.fixture(scope="module")
def recurrent(tmp_path_factory):
    example, path = runpy.run_path(str(RECURRENT)), tmp_path_factory.mktemp("gru") / "gru.safetensors"
    example["main"]([str(path), "--updates=3"])
    return example["Bot"], path


def test_the_recurrent_bot_enters_the_arena_batched(recurrent):
    make, path = recurrent
    sizes = []

    class Watched(make):
        def act_batch(self, observations, masks, slots, starts):
            sizes.append(len(slots))
            return super().act_batch(observations, masks, slots, starts)

    assert arena.run([Watched(path), "easy"], RULES, games=200, seed=1).forfeits == 0
    assert max(sizes) > 20


def test_its_memory_follows_each_slot_and_is_cleared_at_a_start(recurrent):
    make, path = recurrent
    bot, (observations, masks), slots = make(path), Batch(RULES, 3, seed=1).observe(), np.array([5, 0, 2])
    bot.act_batch(observations, masks, slots, np.ones(3, bool))
    first = bot.memory[slots]
    bot.act_batch(observations, masks, slots, np.array([False, True, False]))
    assert torch.isclose(bot.memory[slots], first).all(dim=1).tolist() == [False, True, False]
    assert not bot.memory[[1, 3, 4]].any()
