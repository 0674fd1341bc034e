"""Who meets whom in a gauntlet, and where a bot that forfeits stands."""

import math

import numpy as np
import pytest
from league_helpers import figures

from eights_agents import arena
from eights_agents.arena._report import wording
from eights_agents.arena._statistics.schedule import schedule_for
from eights_env import InputError, Rules

HAND = Rules(target=None, draw_limit=1)


@pytest.mark.parametrize(
    ("candidates", "panel", "seats"), [(3, 2, 2), (2, 1, 3), (2, 4, 3), (3, 3, 4), (2, 3, 6)]
)
def test_each_candidate_meets_the_panel_alone_and_equally(candidates, panel, seats):
    schedule = schedule_for(candidates + panel, seats, panel)
    deals = schedule.deals_for(1)
    tables = schedule.tables_of(0, deals)
    seating = schedule.members[tables[:, None, None], schedule.seating(1, 0, deals)].reshape(-1, seats)
    assert all(len({agent for agent in game if agent < candidates}) == 1 for game in seating.tolist())
    held = np.bincount(seating.ravel())
    assert len(set(held[:candidates])) == len(set(held[candidates:])) == 1


def test_a_gauntlet_is_ranked_saved_and_resumed_as_one(tmp_path):
    call = {"rules": HAND, "games": 400, "seed": 1, "out": tmp_path}
    result = arena.run(["random", "easy"], against=["easy", "normal-1"], **call)
    assert [agent.games for agent in result.agents] == [200] * 4
    assert [agent.in_panel for agent in result.agents] == [False, False, True, True]
    assert [math.isnan(each.value) for each in result.head_to_head[0]] == [True, True, False, False]
    assert wording.ranked(result)[:2] == [1, 0]
    assert figures(arena.Result.load(tmp_path)) == figures(result)
    with pytest.raises(InputError, match="against"):
        arena.run(["random"], against=["easy", "easy", "normal-1"], **call | {"games": 396 + 4})


@pytest.mark.parametrize(("agents", "against"), [([], ["easy"]), (["easy"], []), (["easy"], "random")])
def test_a_gauntlet_needs_both_sides(agents, against):
    with pytest.raises(InputError, match="against"):
        arena.run(agents, against=against)


class Fails:
    def __init__(self, share):
        self.share = share

    def reset(self, seed):
        self.fails = seed / 2**32 < self.share

    def act(self, view):
        return 99 if self.fails else view.legal_actions[0]


def test_a_bot_that_forfeits_often_is_flagged_and_ranked_last():
    names = ["often", "always", "seldom", "random"]
    result = arena.run([Fails(0.2), Fails(1), Fails(0.02), "random"], HAND, 360, 1, names=names)
    often, _, seldom, random = result.agents
    assert [agent.flagged for agent in result.agents] == [True, True, False, False]
    assert seldom.forfeits
    assert seldom.win_rate_without_flagged.value == result.head_to_head[2][3].value < seldom.win_rate
    assert often.win_rate > random.win_rate_without_flagged.value
    headings, *rows = wording.standings(result)
    assert [row[0] for row in rows] == ["seldom", "random", "often", "always"]
    assert (headings[-1], rows[2][-1]) == ("forfeits", f"flagged: {often.forfeits}")


def test_a_flagged_bot_moves_no_other_rating():
    # With three agents at two seats, the first two meet on every third deal.
    result = arena.run(["easy", "uniform", Fails(1)], HAND, 180, 1)
    easy, uniform, always = result.agents
    wins = result.head_to_head[0][1].value * 60
    gap = 400 * math.log10((wins + 0.5) / (60 - wins + 0.5))  # with half an imagined win each
    assert gap > 50
    assert (easy.rating.value, uniform.rating.value) == pytest.approx((gap / 2, -gap / 2))
    assert easy.rating.low == pytest.approx(-uniform.rating.high)
    assert always.rating.low < always.rating.value < always.rating.high < uniform.rating.low
    assert not any("all of its games or none" in warning for warning in result.warnings)


def test_shared_forfeits_do_not_level_the_others_at_a_larger_table():
    rules = HAND.replace(players=3)
    result = arena.run(["easy", "uniform", "random", Fails(1)], rules, 240, 1)
    easy, uniform, _ = (agent.win_rate_without_flagged.value for agent in result.agents[:3])
    assert result.head_to_head[0][1].value == pytest.approx(easy / (easy + uniform))
    gap = 400 * math.log10((60 * easy + 0.5) / (60 * uniform + 0.5))
    assert result.agents[0].rating.value - result.agents[1].rating.value == pytest.approx(gap)

    together = arena.run(["easy", "uniform", Fails(1)], rules, 6, 1)
    assert sum(agent.rating.value for agent in together.agents) == pytest.approx(0, abs=1e-6)
    assert any("every figure includes wins by forfeit" in warning for warning in together.warnings)
