import copy

import numpy as np
import pytest
from engine_helpers import lent

from eights_env import Batch, Game, InputError, Rules, history
from eights_env.cards import DRAW, parse_action

TABLES = [
    Rules(target=20, hand_size=2, max_moves=40),
    Rules.preset("action", players=3, hand_size=3, last_card_penalty=1, max_moves=60),
    Rules.preset("action", players=8, decks=2, hand_size=12, empty_stock="reshuffle", max_moves=60),
]
LENGTH = 9


def assert_agree(batch, games):
    for seat in range(batch.rules.players):
        expected = [history.from_view(game.view(seat), LENGTH) for game in games]
        assert np.array_equal(batch.history(seats=seat), expected)
    assert np.array_equal(batch.history(), [history.from_view(game.view(), LENGTH) for game in games])


def test_the_layout_written_out():
    game = Game.from_text("hands: 8S 2C 3C / 9D 4D / 5D 6D\ntop: 9C\nstock: KH\nturn: 0")
    for action in ("8S", 56, "draw"):
        game.step(action)
    play, suit, draw = map(history.KINDS.index, ("play", "suit", "draw"))
    eight, king = parse_action("8S"), parse_action("KH")
    assert history.FIELDS == ("kind", "seat", "action", "drew", "card", "reshuffled")
    assert history.from_view(game.view(1), 4).tolist() == [
        [0, 0, 0, 0, 0, 0],
        [play, 2, eight, 0, 0, 0],
        [suit, 2, 56, 0, 0, 0],
        [draw, 0, DRAW, 1, king + 1, 0],
    ]
    assert history.from_view(game.view(0), 1).tolist() == [[draw, 1, DRAW, 1, 0, 0]]


@pytest.mark.parametrize("engine", ["numba", "numpy"])
@pytest.mark.parametrize("rules", TABLES, ids=lambda rules: str(rules.players))
def test_a_batch_tells_what_its_games_views_do(rules, engine):
    batch = Batch(rules, 6, seed=0, engine=engine, autoreset=False, history=LENGTH)
    batch.reset(seeds=np.arange(6))
    games, most = [Game(rules, seed) for seed in range(6)], 0
    for step in range(90):
        assert_agree(batch, games)
        most = np.maximum(most, batch.history().max(axis=(0, 1)))
        actions = batch.random_actions()
        actions[step % 6] = -1
        batch.step(actions)
        for game, action in zip(games, actions, strict=True):
            if action >= 0:
                game.step(action)
    assert (most <= history.HIGH).all()
    assert most[:5].all()
    assert most[5] or rules.players < 8
    batch.forfeit(~batch.done)
    for game in games:
        if not game.done:
            game.forfeit()
    assert_agree(batch, games)


def test_a_new_match_starts_with_its_deal_alone():
    batch, ended = Batch(Rules(target=None, hand_size=1), 32, seed=0, history=LENGTH), 0
    for _ in range(10):
        _, done = batch.step(batch.random_actions())
        for row in done.nonzero()[0]:
            assert np.array_equal(batch.history([row])[0], history.from_view(batch.game(row).view(), LENGTH))
        ended += done.sum()
    assert ended


def test_copies_of_rows_keep_their_events():
    games = [Game(TABLES[1], seed) for seed in range(4)]
    for game in games * 5:
        game.step(game.legal_actions[-1])
    batch = Batch.from_games(games, history=LENGTH)
    taken, copies = batch.take([3, 1]), [copy.copy(batch), lent(batch)]
    batch.step(batch.random_actions())
    assert_agree(taken, [games[3], games[1]])
    for twin in copies:
        assert_agree(twin, games)
        twin.step(twin.random_actions())
        assert np.array_equal(twin.history(), batch.history())
    view = games[0].view()
    assert (view.sample_batch(3, 0, history=LENGTH).history() == history.from_view(view, LENGTH)).all()


def test_permuting_hidden_cards_changes_nothing_that_a_seat_sees():
    text = "hands: 9H 2C 3C / 4 / 4\ntop: 9C\nturn: 1"
    batch = Batch.from_games([Game.from_text(text, seed=seed) for seed in range(20)], history=LENGTH)
    batch.step(np.full(20, DRAW))
    assert len(np.unique(batch.history(seats=0), axis=0)) == 1
    assert len(np.unique(batch.history(seats=1), axis=0)) > 10


def test_bad_lengths_and_a_batch_without_history_are_refused():
    for length in (-1, True, 2.0, 10**6):
        with pytest.raises(InputError, match="history must be"):
            Batch(size=1, history=length)
    with pytest.raises(InputError, match="history="):
        Batch(size=1).history()
