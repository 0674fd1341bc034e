"""How long hands last and how large they grow, checked against the arena's own records."""

import csv
import math
from pathlib import Path

import pytest

from eights_agents import arena
from eights_env import Rules, records

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"


class Drawer:
    """It has only `act`, so its matches are played one by one."""

    def act(self, view):
        return "draw" if len(view.hand) < 9 and view.why_illegal("draw") is None else view.legal_actions[0]


@pytest.mark.parametrize("agent", ["uniform", Drawer()], ids=["batched", "one by one"])
@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("mau-mau", players=3, empty_stock="end"),  # a draw often ends the hand
        Rules.preset("queen-of-spades", hand_size=2, last_card_penalty=10, max_moves=1, max_hands=3),
    ],
)
def test_the_figures_are_those_of_the_recorded_hands(tmp_path, agent, rules):
    file, lengths, largest = tmp_path / "games.jsonl", [], {"a": 0, "b": 0}
    result = arena.run([agent, "easy"], rules, games=24, seed=3, names=list(largest), record=file)
    for record in records.read(file):
        lengths += [each.moves for each in record.results]
        for game in record.replay():
            for table in filter(None, (game, game.last_hand())):
                for name, hand in zip(record.players, table.hands, strict=True):
                    largest[name] = max(largest[name], len(hand))
    expected = [sorted(lengths)[math.ceil(share * len(lengths)) - 1] for share in (0.5, 0.95)]
    result.save(tmp_path / "result.json")
    for each in (result, arena.Result.load(tmp_path / "result.json")):
        assert [each.median_hand_moves, each.p95_hand_moves] == expected
        assert {agent.name: agent.largest_hand for agent in each.agents} == largest


def test_an_older_result_shows_them_as_unknown(tmp_path):
    result = arena.Result.load(FORMATS / "arena-v1.json")
    assert (result.to_dict()["p95_hand_moves"], result.to_dict()["agents"][0]["largest_hand"]) == (None, None)
    result.save(tmp_path / "again.json")
    assert math.isnan(arena.Result.load(tmp_path / "again.json").median_hand_moves)


def test_the_csv_has_the_columns_of_its_fixture(tmp_path):
    result = arena.run(["easy", "random"], "mau-mau", games=20, seed=1)
    result.save(tmp_path / "result.csv")
    ours, stored = (
        next(csv.DictReader(file.read_text().splitlines()))
        for file in (tmp_path / "result.csv", FORMATS / "arena-v2.csv")
    )
    assert (list(ours), ours["format_version"]) == (list(stored), stored["format_version"])
    assert int(ours["largest_hand"]) == result.agents[0].largest_hand
