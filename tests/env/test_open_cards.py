"""What a Game and a Batch show their owner, and a View does not."""

import numpy as np
import pytest

from eights_env import Batch, Game, IllegalAction, InputError, Rules


def test_hands_and_history_show_what_each_seat_saw():
    game = Game(Rules(players=3), seed=1)
    for _ in range(12):
        game.step(game.legal_actions[-1])
    views = [game.view(seat) for seat in range(3)]
    assert game.hands == tuple(view.hand for view in views)
    deal, *moves = game.history
    assert deal == views[0].history[0]._replace(cards=())
    assert moves == [views[move.seat].history[index] for index, move in enumerate(moves, 1)]
    assert any(move.cards for move in moves)


@pytest.mark.parametrize("target", [None, 10_000])
def test_last_hand_is_the_table_before_the_next_deal(target):
    game = Game(Rules(target=target), seed=1)
    assert game.last_hand() is None
    while not game.results:
        game.step(game.legal_actions[0])
    before, ended, (result,) = game.to_text(), game.last_hand(), game.results
    assert (ended.done, ended.hand_number, ended.scores) == (True, 0, game.scores)
    assert ended.hands[result.winners[0]] == ()
    assert len(ended.history) == 1 + result.moves
    with pytest.raises(IllegalAction):
        ended.step("draw")
    assert game.to_text() == before


def test_dealers_and_hand_winners_are_those_of_the_games():
    games = [Game(Rules(players=3, target=10_000), seed=seed) for seed in range(4)]
    batch = Batch.from_games(games)
    assert not batch.hand_winners.any()
    while not all(game.results for game in games):
        actions = batch.observe()[1].argmax(axis=1)
        batch.step(actions)
        for game, action in zip(games, actions, strict=True):
            game.step(action)
    assert batch.dealer.tolist() == [game.dealer for game in games]
    assert [tuple(np.flatnonzero(row)) for row in batch.hand_winners] == [
        g.results[-1].winners for g in games
    ]


def test_taken_rows_play_on_alike_and_apart():
    batch, rows = Batch(size=5, seed=0, reward="points"), [4, 1, 1]
    taken = batch.take(rows)
    for _ in range(100):
        seen, masks = batch.observe()
        rewards, _ = taken.step(masks[rows].argmax(axis=1))
        assert np.array_equal(batch.observe()[0], seen)
        assert np.array_equal(batch.step(masks.argmax(axis=1))[0][rows], rewards)
        assert np.array_equal(batch.observe(rows)[0], taken.observe()[0])


@pytest.mark.parametrize(
    "call",
    [
        lambda: Rules(players=1),
        lambda: Game(seed=0).step("call"),
        lambda: Game.from_text("top: 9C"),
        lambda: Game(seed=0).view().sample_batch(0),
        lambda: Batch(size=2).take([2]),
        lambda: Batch(size=2).take(np.zeros(2, bool)),
    ],
)
def test_bad_input_raises_input_error_which_is_a_value_error(call):
    with pytest.raises(InputError) as error:
        call()
    assert isinstance(error.value, ValueError)


def test_play_cannot_go_on_from_between_hands():
    game = Game(Rules(target=1000), seed=1)
    while not game.results:
        game.step(game.legal_actions[0])
    ended = game.last_hand()
    assert ended.view(0).done
    assert not game.view(0).done
    for go_on in (
        ended.view(1).sample,
        lambda: ended.view(1).sample_batch(2),
        lambda: Batch.from_games([ended]),
    ):
        with pytest.raises(ValueError, match="last_hand"):
            go_on()
