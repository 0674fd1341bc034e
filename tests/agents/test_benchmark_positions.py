"""The task `positions`: that it stays as it is, its values, how agents are asked, and new positions."""

import hashlib
import sys
from pathlib import Path

import numpy as np
import pytest
from benchmark_helpers import shrunk

from eights_agents import benchmark, load
from eights_agents.benchmark import _positions
from eights_env import InputError, View
from eights_env._agent import Player
from eights_env.cards import parse_action


@pytest.fixture(scope="module")
def positions():
    return _positions.benchmark_positions()


@pytest.fixture(autouse=True)
def few_positions(monkeypatch, tmp_path):
    shrunk(monkeypatch)
    monkeypatch.chdir(tmp_path)


def score(agent, **options):
    return benchmark.run({"bot": agent}, "positions", **options).score("bot", "positions")


# A failure means that published figures no longer hold. Undo the change, or add a new suite.
def test_the_positions_are_as_released(positions):
    seen = [(p.view.hand, [*map(tuple, p.view.history)], p.values, p.kind) for p in positions]
    assert hashlib.sha256(repr(seen).encode()).hexdigest()[:16] == "bf1d0552db21f83d"


def test_each_is_a_real_choice_with_its_whole_history(positions):
    assert len({each.view.information_state for each in positions}) == 1000
    for each in positions:
        assert tuple(each.values) == each.view.legal_actions
        assert len(each.values) > 1
        assert each.view.history[0].kind == "deal"
        assert len(each.earlier) == sum(event.seat == each.view.seat for event in each.view.history[1:])


def test_the_stored_values_are_those_of_new_playouts(positions):
    player, changes = Player(load("normal-1")), []
    for each in positions[:10]:
        changes += np.subtract(
            _positions.move_values(each.view, player, 500, 1), [*each.values.values()]
        ).tolist()
    assert 0 < np.abs(changes).max() < 0.08  # over three standard errors


def test_a_certain_win_is_worth_one():
    # After 5C, the eight fits whatever comes, and the other seat cannot go out first.
    view = View.from_text("hand: 5C 8H; others: 5; top: 9C", _positions.POSITIONS.rules)
    values = dict(
        zip(view.legal_actions, _positions.move_values(view, Player(load("normal-1")), 200, 0), strict=True)
    )
    assert values[parse_action("5C")] == 1 > min(values.values())


class Oracle:
    remembers = False

    def __init__(self, positions, pick):
        self.moves = {p.view.information_state: pick(p.values, key=p.values.get) for p in positions}
        self.asked = []

    def act(self, view):
        self.asked.append(view)
        return self.moves[view.information_state]


def test_the_best_moves_score_zero_and_only_the_positions_are_asked(positions, capsys):
    found = score(oracle := Oracle(positions, max))
    assert (found.value, found.positions, found.forfeits, len(oracle.asked)) == (0, 200, 0, 200)
    assert capsys.readouterr().err == ""


def test_a_failure_scores_as_the_worst_move(positions, capsys):
    result = benchmark.run({"worst": Oracle(positions, min), "mute": lambda view: "call"}, "positions")
    worst, mute = (result.score(name, "positions") for name in ("worst", "mute"))
    spread = np.mean([max(each.values.values()) - min(each.values.values()) for each in positions[:200]])
    assert (worst.value, worst.forfeits, mute.value, mute.forfeits) == pytest.approx((spread, 0, spread, 200))
    assert "no legal move in 200 of 200 positions" in str(result)
    assert capsys.readouterr().err.count("chose call") == 1


def test_bots_come_in_the_order_of_their_strength_and_kinds_add_up():
    result = benchmark.run(["easy", "random", "normal-1"], "positions")
    assert result.difference("random", "easy", "positions").low > 0
    assert result.difference("normal-1", "easy", "positions").high < 0
    kinds = [result.score("easy", "positions", kind=kind) for kind in ("suit", "eight", "switch", "card")]
    total = sum(each.value * each.positions for each in kinds)
    assert total == pytest.approx(200 * result.score("easy", "positions").value)


COUNTS_ITS_TURNS = """
turns = []
class Bot:
    def reset(self, seed):
        turns.clear()
    def act(self, view):
        assert len(turns) == sum(event.seat == view.seat for event in view.history[1:])
        turns.append(view)
        return view.legal_actions[0]
"""


def test_a_bot_that_may_remember_first_sees_its_earlier_turns(positions):
    Path("bot.py").write_text(COUNTS_ITS_TURNS)
    found = score("bot.py")
    first_moves = np.mean([each.regret(each.view.legal_actions[0]) for each in positions[:200]])
    assert (found.forfeits, found.value) == (0, pytest.approx(first_moves))


def test_a_crash_costs_only_its_own_position(positions):
    Path("bot.py").write_text(
        "import os\nclass Bot:\n    remembers = False\n    def act(self, view):\n"
        f"        if view.hand == {max((p.view.hand for p in positions[:200]), key=len)}: os._exit(1)\n"
        "        return view.legal_actions[0]\n"
    )
    assert score("bot.py").forfeits == 1


def test_a_bot_that_always_hangs_gets_a_gap_and_no_stored_answer():
    Path("bot.py").write_text("print('{\"protocol\": 1}', flush=True)\nimport time\ntime.sleep(600)\n")
    found = score(f"cmd:'{sys.executable}' -S bot.py", move_timeout=0.05, out="kept")
    assert (found.value, "8 positions in a row" in found.gap) == (None, True)
    assert '"figures": []' in next(Path("kept").glob("*/positions.json")).read_text()


def test_answers_are_kept_as_they_come():
    def stop(done, most):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(benchmark.Interrupted):
        score("random", out="kept", progress=stop)
    reports = []
    assert score("random", out="kept", progress=lambda done, _: reports.append(done)) == score("random")
    assert set(reports) == {0, 200}  # and not 128


def test_new_positions_repeat_for_a_seed_and_differ_between_seeds():
    def made(count, seed):
        return [
            (p.view.information_state, p.values) for p in benchmark.valued_positions(count, seed, playouts=8)
        ]

    assert (first := made(4, 0))[:2] == made(2, 0)
    assert len({state for state, _ in first + made(4, 1)}) == 8
    for bad in ({"count": -1}, {"count": 1, "playouts": 0}, {"count": 1, "seed": "x"}):
        with pytest.raises(InputError, match=list(bad)[-1]):
            benchmark.valued_positions(**bad)


def test_new_positions_leave_out_the_benchmarks_even_if_a_deal_repeats(monkeypatch, positions):
    labelled = _positions.labelled
    monkeypatch.setattr(
        _positions, "labelled", lambda _, playouts: labelled(iter(range(8_002_000, 8_002_010)), playouts)
    )
    assert len(list(_positions.labelled(None, 1))) > 0
    assert list(benchmark.valued_positions(5, playouts=1)) == []
