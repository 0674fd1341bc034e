"""Reviews, and the reasons that hints give. benchmarks/review.py measures the planted faults at full effort."""

import importlib
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from eights_agents import load, review, review_record
from eights_agents._analysis import advise, mistakes, review_hand
from eights_agents._analysis.trials import Trials
from eights_env import Game, Rules, View
from eights_env._support import InputError
from eights_env.cards import DRAW, action_text, parse_action
from eights_env.records import Record, read

ROOT = Path(__file__).parents[2]
ONE_HAND = Rules(target=None)
# The next player has one card, which is no club.
BLOCK = "hand: 7C JH 3D; others: 1; top: 7H; room: none / C=0 D=0 S=0 7=0 8=0"
CALLING = "rules: last_card_penalty=2; hand: 9H 9S; others: 3; top: 9C"


def played(rules, names, seed, moves=None):
    game, bots = Game(rules, seed=seed), [load(name, seed=seed) for name in names]
    while not game.done and moves != 0:
        game.step(bots[game.current].act(game.view()))
        moves = moves and moves - 1
    return Record.from_game(game, players=["Ann", "Bo", "Cy"][: len(names)])


@pytest.fixture(scope="module")
def matches():
    return [played(ONE_HAND, ["uniform", "easy"], seed) for seed in range(3)]


@pytest.fixture(scope="module")
def found(matches):
    return review_record(matches, "Ann", games=3, effort=0.01, seed=1)


@pytest.fixture
def faults(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("benchmarks.planted_faults").FAULTS


@pytest.mark.parametrize("name", ["early_wild", "poor_suit", "easy_lead", "high_cards", "needless_draw"])
def test_the_moves_of_a_planted_fault_are_charged_to_its_habit(faults, name):
    """Only the moves that the fault changed, since a whole review needs more work than a test may do."""
    bot, game, changed = faults[name]("watcher"), Game(seed=0), []
    while len(changed) < 40:
        game = Game(seed=len(changed) + 1) if game.done else game
        view = game.view()
        sound = bot.base.act(view)
        if (move := bot.in_place_of(view, sound)) != sound and mistakes.alternatives(view, move):
            changed.append(mistakes.Choice(view, move, 1, 1))
        game.step(sound)
    costs = Counter()
    for finding in mistakes.examine(changed, 20_000_000, np.random.default_rng(0))[0]:
        costs[finding.reason.habit] += finding.cost.mean
    assert (+costs).most_common(1)[0][0] == name


@pytest.mark.parametrize("name", ["poor_suit", "needless_draw"])
def test_a_gross_fault_comes_out_on_top_of_a_short_review(faults, name, monkeypatch):
    monkeypatch.setattr("eights_agents._analysis.reviewing._POSITIONS", 0)
    bot = faults[name]("watcher")
    worst = review(bot, ONE_HAND, against="watcher", games=80, effort=0.05, seed=1).habits[0]
    assert worst.name == name
    assert worst.interval[0] > 0


def test_noise_alone_invents_no_cost(monkeypatch):
    def coin_flips(view, actions, deals, rng):
        return Trials(tuple(actions), rng.integers(2, size=(3, len(actions), deals)).astype(float), 1)

    monkeypatch.setattr(mistakes, "try_moves", coin_flips)
    view, rng = View.from_text("hand: 2C 3C 4C 5C 6C 9H; others: 3; top: 9C"), np.random.default_rng(0)
    findings, _ = mistakes.examine([mistakes.Choice(view, parse_action("9H"), 1, 1)] * 600, 1e9, rng)
    costs = np.array([finding.cost.mean for finding in findings])
    assert len(costs) > 100  # so luck did pick many a "better" move
    assert abs(costs.mean()) < 3 * costs.std() / np.sqrt(len(costs))
    assert mistakes.costliest(findings, 10, rng) == []


def test_the_true_hidden_cards_change_nothing(tmp_path):
    """Two matches that one seat cannot tell apart: the other's unplayed cards are swapped for undrawn ones."""
    record = played(ONE_HAND, ["uniform", "easy"], seed=0, moves=9)
    *_, last = record.replay()
    match = json.loads(record.to_text())
    hand, text = match["hands"][0], record.to_text()
    kept = [action_text(card) for card in last.hands[1] if action_text(card) in hand["cards"][1]]
    spare = [card for card in map(action_text, range(52)) if card not in text]
    for card, other in zip(kept, spare, strict=False):
        hand["cards"][1] = hand["cards"][1].replace(card, other)
    (tmp_path / "twin.jsonl").write_text(json.dumps(match) + "\n")
    (twin,) = read(tmp_path / "twin.jsonl")
    *_, twin_last = twin.replay()
    assert twin_last.hands[1] != last.hands[1]

    one, other = (review_record(each, 0, seed=3).to_dict() for each in (record, twin))
    assert one["habits"][0]["cost"] > 0
    assert one == other


def test_a_seed_repeats_and_a_seat_is_its_player(matches, found):
    assert review_record(matches, 0, games=3, effort=0.01, seed=1).to_dict() == found.to_dict()


def test_habits_and_decisions_come_worst_first(found):
    assert (found.matches, found.won) == (3, 0)
    assert 0 < found.judged < found.choices
    for listed in (found.habits, found.decisions):
        assert len(listed) > 1
        assert [each.cost for each in listed] == sorted((each.cost for each in listed), reverse=True)
        assert all(each.interval[0] <= each.cost <= each.interval[1] for each in listed)


def test_assorted_choices_are_not_called_a_habit(found):
    habits = {habit.name: replace(habit, cost=0.2, interval=(0.1, 0.3)) for habit in found.habits}
    assert "costliest habit is naming" in str(replace(found, habits=(habits["other"], habits["poor_suit"])))
    assert "costliest habit" not in str(replace(found, habits=(habits["other"],)))


def test_a_decision_leads_back_to_its_position(matches, found):
    for decision in found.decisions:
        games = list(matches[decision.match - 1].replay(copy=True))
        view = View.from_text(decision.position)
        assert np.array_equal(view.observation, games[decision.move - 1].view(decision.seat).observation)
        assert {parse_action(decision.played), parse_action(decision.better)} <= set(view.legal_actions)


def test_one_hand_is_reviewed(matches):
    decisions = review_hand(matches[0], 0, most=2)
    assert [(each.seat, each.hand) for each in decisions] == [(0, 1)] * 2
    with pytest.raises(InputError, match="no hand has ended"):
        review_hand(played(ONE_HAND, ["easy", "easy"], 0, moves=2), 0)


def test_a_hands_review_shows_a_run_of_needless_draws_once():
    rules = Rules(hand_size=2, target=None, voluntary_draw="free")
    game = Game.from_text("hands: 9C 5C / KS KD; top: 9H; moves: 0", rules, seed=0)
    for _ in range(4):
        game.step(DRAW)
    game.forfeit()
    assert [each.played for each in review_hand(Record.from_game(game), 0)] == ["draw"]


def test_an_agent_takes_every_seat_against_itself_under_house_rules():
    result = review(
        "easy",
        Rules.preset("mau-mau", players=3, target=None, last_card_penalty=2),
        against="easy",
        games=3,
        effort=0.003,
        seed=0,
    )
    assert (result.player, result.opponent, result.matches) == ("easy", "easy", 3)
    assert {habit.name: habit.cost for habit in result.habits}["missed_call"] == 0


def test_forfeits_are_counted_and_told():
    class Broken:
        def act(self, view):
            raise RuntimeError("broken")

    result = review(Broken(), against="easy", seed=0)
    assert result.forfeits == result.matches > 0
    assert "forfeit" in str(result)


def test_hoarding_that_pays_is_not_called_a_fault():
    result = review("hard-1", ONE_HAND, against="easy", games=40, effort=0.003, seed=0)
    assert result.hoarding.won > result.hoarding.expected
    assert {habit.name: habit.cost for habit in result.habits}["needless_draw"] == 0


def test_the_json_keeps_the_fields_of_the_stored_file(found):
    stored, now = json.loads((ROOT / "tests/fixtures/formats/review-v1.json").read_text()), found.to_dict()
    assert (now["format"], now["version"]) == (stored["format"], stored["version"])
    assert stored.keys() <= now.keys()
    for name in ("habits", "decisions"):
        assert stored[name][0].keys() <= now[name][0].keys()
    assert View.from_text(stored["decisions"][0]["position"]).legal_actions


def test_saving_keeps_names_as_text_and_overwrites_nothing(found, tmp_path):
    named, path = replace(found, player="<script>\x1b[2J"), tmp_path / "review.html"
    named.save(path)
    assert "&lt;script&gt;" in path.read_text()
    assert "<script" not in path.read_text()
    assert "\x1b" not in str(named)
    assert path.read_text().count("eights hint") == len(found.decisions)
    with pytest.raises(InputError, match="exists"):
        named.save(tmp_path / "a.json") or named.save(tmp_path / "a.json")
    with pytest.raises(InputError, match=r"\.json or \.html"):
        named.save(tmp_path / "review.txt")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"player": "Cy"}, "Ann, Bo"),
        ({"player": 5}, "seat 5"),
        ({"effort": 0}, "effort"),
        ({"effort": float("nan")}, "effort"),
        ({"games": 0}, "games"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_settings_are_refused(matches, settings, cause):
    with pytest.raises(InputError, match=cause):
        review_record(matches, **settings)


@pytest.mark.parametrize(
    ("position", "asked", "sentence"),
    [
        (BLOCK, None, "Play 7♣: it is harder for the next player to follow."),
        (BLOCK, "JH", "Play J♥."),
        (BLOCK, "draw", "Draw, although you could play."),
        (f"{BLOCK}; moves: 250", "draw", "Play 7♣: this hand has run long, so it is time to shed cards."),
        (f"{BLOCK}; moves: 250", "JH", "Play 7♣: it is harder for the next player to follow."),
        ("hand: 9H 8S; others: 3; top: 9C", None, "Play 9♥: it keeps your eight for when nothing else fits."),
        ("hand: 9H 8S 8D; others: 3; top: 9C", "8S", "Play 8♠."),
        (
            "rules: wild_rank=6; hand: 9H 6S 6D; others: 3; top: 9C",
            "9H",
            "Play 9♥: it keeps your sixes for when nothing else fits.",
        ),
        (
            "hand: 2H 5H; others: 3; top: 8C; naming: yes",
            None,
            "Name hearts: it is the suit of 2 of your cards.",
        ),
        ("hand: 2H 5H; others: 3; top: 9C", None, "Draw: it is all that you can do, since no card fits."),
        ("hand: 9H; others: 3; top: 9C", None, "Play 9♥: it is your last card, and wins the hand."),
        (CALLING, None, "Call last card: it spares you a penalty of 2 cards."),
        (CALLING, "9H", "Play 9♥."),
    ],
)
def test_advice_gives_one_reason_for_its_own_move_or_none(position, asked, sentence):
    assert advise(View.from_text(position), asked and parse_action(asked)).sentence == sentence


def test_no_advice_is_given_off_turn_or_on_an_illegal_move():
    with pytest.raises(InputError, match="turn"):
        advise(View.from_text("hands: 9H / 3; top: 9C; seat: 0; turn: 1"))
    with pytest.raises(InputError):
        advise(View.from_text("rules: must-play; hand: 9H 2S; others: 3; top: 9C"), DRAW)
