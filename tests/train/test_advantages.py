import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eights_env import InputError
from eights_train import seat_advantages


def test_the_loser_is_told_of_a_loss_that_came_on_the_winners_move():
    seats, values = [[0], [1], [0], [1]], [[0.2], [-0.4], [0.5], [0.3]]
    rewards, done = [[[0, 0]], [[0, 0]], [[1, -1]], [[0, 0]]], [[False], [False], [True], [False]]
    advantages, usable = seat_advantages(seats, values, rewards, done, gamma=0.5, gae_lambda=0.5)
    assert advantages[:, 0] == pytest.approx([0.5 * (0.5 + 0.5 * 0.5) - 0.2, -1 + 0.4, 1 - 0.5, 0])
    assert usable[:, 0].tolist() == [True, True, True, False]


def looking_forward(seats, values, rewards, done, step, gamma, decay):
    """One game's advantage at `step`, straight from the definition; None if nothing later is known."""
    seat, earned = seats[step], 0.0
    for later in range(step, len(seats)):
        if later > step and seats[later] == seat:
            further = looking_forward(seats, values, rewards, done, later, gamma, decay) or 0
            return earned + gamma * (values[later] + decay * further) - values[step]
        earned += rewards[later, seat]
        if done[later]:
            return earned - values[step]
    return None


@given(st.integers(0, 2**32), st.integers(2, 5), st.floats(0, 1), st.floats(0, 1))
def test_advantages_follow_the_definition(seed, players, gamma, decay):
    rng, shape = np.random.default_rng(seed), (12, 3)
    grids = (
        rng.integers(-1, players, shape),
        rng.normal(size=shape),
        rng.normal(size=(*shape, players)),
        rng.random(shape) < 0.2,
    )
    advantages, usable = seat_advantages(*grids, gamma=gamma, gae_lambda=decay)
    for (step, game), seat in np.ndenumerate(grids[0]):
        own = (grid[:, game] for grid in grids)
        expected = looking_forward(*own, step, gamma, decay) if seat >= 0 else None
        assert usable[step, game] == (expected is not None)
        assert advantages[step, game] == pytest.approx(expected or 0, abs=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"rewards": [[1.0]]}, "players"), ({"seats": [[2]]}, "seats must"), ({"gamma": 2}, "gamma")],
)
def test_bad_arguments_are_refused(change, cause):
    good = {"seats": [[0]], "values": [[0.0]], "rewards": [[[1, -1]]], "done": [[True]]}
    with pytest.raises(InputError, match=cause):
        seat_advantages(**good | change)
