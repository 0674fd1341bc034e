"""The one way to ask an agent for moves."""

from functools import wraps
from types import SimpleNamespace

import numpy as np
import pytest

from eights_agents import Heuristic
from eights_env import Batch, Game
from eights_env._agent import BotFault, Player
from eights_env.cards import CALL

ROWS = np.array([3, 0, 2])


class Last:
    def act(self, view):
        return view.legal_actions[-1]

    def act_batch(self, observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def raising(error):
    def act(view):
        raise error

    return SimpleNamespace(act=act)


@pytest.mark.parametrize("answer", [CALL, -1, 64, "nonsense", None])
def test_an_illegal_answer_is_a_fault_in_the_players_name(answer):
    with pytest.raises(BotFault, match=r"^Ann chose") as fault:
        Player(SimpleNamespace(act=lambda view: answer), "Ann").move(Game(seed=0).view())
    assert fault.value.cause == "illegal"


@pytest.mark.parametrize("answers", [[CALL] * 3, [-1] * 3, [64] * 3, [0.0] * 3, [0]])
def test_illegal_answers_for_a_batch_are_a_fault(answers):
    agent = Last()
    agent.act_batch = lambda observations, masks: answers
    with pytest.raises(BotFault, match=r"^Ann ") as fault:
        Player(agent, "Ann").moves(Batch(size=4, seed=0), ROWS)
    assert fault.value.cause == "illegal"


@pytest.mark.parametrize(("error", "cause"), [(KeyError("x"), "error"), (SystemExit(3), "exit")])
def test_what_an_agent_raises_is_a_fault_unless_it_is_trusted(error, cause):
    view = Game(seed=0).view()
    with pytest.raises(BotFault, match=type(error).__name__) as fault:
        Player(raising(error)).move(view)
    assert fault.value.cause == cause
    with pytest.raises(type(error)):
        Player(raising(error), trusted=True).move(view)


def test_ctrl_c_is_nobodys_fault():
    with pytest.raises(KeyboardInterrupt):
        Player(raising(KeyboardInterrupt())).move(Game(seed=0).view())


def test_a_built_in_bot_moves_alike_unchecked_but_any_override_is_called_and_checked():
    def always_call(*arguments):
        return np.full(len(ROWS), CALL)

    class Overriding(Heuristic):
        act_batch = always_call

    class Wrapping(Heuristic):
        act_batch = wraps(Heuristic.act_batch)(lambda *arguments: always_call())

    batch, patched = Batch(size=4, seed=0), Heuristic()
    checked = Heuristic(seed=1).act_batch(*batch.observe(ROWS))
    assert np.array_equal(Player(Heuristic(seed=1)).moves(batch, ROWS), checked)
    patched.act_batch = always_call
    for agent in (Overriding(), Wrapping(), patched):
        with pytest.raises(BotFault, match="call"):
            Player(agent).moves(batch, ROWS)
