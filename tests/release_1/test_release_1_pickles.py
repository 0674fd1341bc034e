"""Games that users pickled with release 1.0 go on as they would have. Run under 1.0, this wrote the fixture."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import eights_env
from eights_env import Batch, Game, Rules

FIXTURE = Path(__file__).parents[1] / "fixtures" / "release-1" / "games.pickle"


def begun():
    rules = Rules.preset("action", players=3)
    game, batch, env = Game(rules, seed=1), Batch(rules, 4, seed=2), eights_env.env(rules)
    env.reset(seed=3)
    for _ in range(9):
        game.step(game.legal_actions[0])
        batch.step(batch.random_actions())
        env.step(env.unwrapped.game.legal_actions[0])
    return {"game": game, "view": game.view(), "batch": batch, "env": env}


@pytest.fixture
def both():
    stored, fresh = pickle.loads(FIXTURE.read_bytes()), begun()
    return lambda name: (stored[name], fresh[name])


def test_a_game_plays_on_to_the_same_end(both):
    old, new = both("game")
    assert old.last_hand() is None
    while not new.done:
        assert np.array_equal(old.view().observation, new.view().observation)
        action = new.legal_actions[0]
        old.step(action), new.step(action)
    assert (old.results, old.winners) == (new.results, new.winners)


def test_a_view_samples_the_same_game(both):
    old, new = both("view")
    assert old.sample(seed=4).to_text() == new.sample(seed=4).to_text()


def test_a_batch_plays_on_alike(both):
    old, new = both("batch")
    for _ in range(300):
        old.step(old.random_actions()), new.step(new.random_actions())
    assert np.array_equal(old.observe()[0], new.observe()[0])


def test_a_pettingzoo_environment_plays_on_alike(both):
    old, new = both("env")
    for _ in range(20):
        seen = new.last()[0]
        assert np.array_equal(old.last()[0]["observation"], seen["observation"])
        old.step(seen["action_mask"].argmax()), new.step(seen["action_mask"].argmax())
    old.reset(), new.reset()
    assert np.array_equal(old.last()[0]["observation"], new.last()[0]["observation"])
    assert next(iter(old.agent_iter())) == new.agent_selection


if __name__ == "__main__":
    FIXTURE.write_bytes(pickle.dumps(begun()))
