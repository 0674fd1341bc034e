import numpy as np
import pytest
from engine_helpers import lent, position

from eights_env import Batch, Game, IllegalAction, Rules, _support
from eights_env.cards import DRAW, NUM_ACTIONS, PASS, parse_action
from eights_env.observation import SIZE


@pytest.fixture(params=["numba", "numpy"])
def engine(request):
    return request.param


def test_rows_and_seats_choose_what_is_observed(engine):
    batch = Batch(Rules(players=3), 5, 0, engine)
    for rows, seats, expected in [
        (None, None, list(enumerate(batch.current))),
        ([4, 1, 1], [0, 2, 1], [(4, 0), (1, 2), (1, 1)]),
        (np.arange(5) % 2 == 1, 2, [(1, 2), (3, 2)]),
        (np.arange(5, dtype=np.uint8)[::-4], np.int8(1), [(4, 1), (0, 1)]),
        ([], None, []),
    ]:
        observations, masks = batch.observe(rows, seats)
        views = [batch.game(row).view(seat) for row, seat in expected]
        assert (observations.shape, observations.dtype, masks.dtype) == ((len(views), SIZE), np.int8, np.int8)
        assert observations.tolist() == [view.observation.tolist() for view in views]
        assert masks.tolist() == [view.action_mask.tolist() for view in views]


def test_results_are_fresh_arrays_unless_out_is_given(engine):
    batch = Batch(size=3, seed=0, engine=engine)
    first, second = ([*batch.observe(), *batch.step([-1] * 3), batch.endings] for _ in range(2))
    assert not any(map(np.shares_memory, first, second))
    batch.current[:] = batch.scores[:] = 9
    assert (batch.current.max() < 2, batch.scores.max()) == (True, 0)


def test_out_is_filled_completely_and_nothing_beside_it(engine):
    batch = Batch(Rules(players=8), 3, 0, engine)
    buffers = np.full((5, SIZE), -7, np.int8), np.full((5, NUM_ACTIONS), -7, np.int8)
    out = buffers[0][1:4], buffers[1][1:4]
    for buffer, given, filled, fresh in zip(
        buffers, out, batch.observe(out=out), batch.observe(), strict=True
    ):
        assert filled is given
        assert (filled == fresh).all()
        assert (buffer[[0, 4]] == -7).all()


@pytest.mark.parametrize(
    ("rules", "settings"),
    [
        (Rules(max_moves=9, max_hands=2), {}),
        (Rules(players=3, max_moves=9, max_hands=2), {"autoreset": False, "reward": "points", "history": 4}),
        (Rules(players=8, decks=2, max_moves=9), {"observation_version": 2, "threads": 3}),
        (Rules(wild_rank="J", max_moves=9), {"history": 2, "threads": 2}),
    ],
)
def test_advance_is_step_then_observe(engine, rules, settings, monkeypatch):
    monkeypatch.setattr(_support.threads, "MIN_ROWS_PER_THREAD", 8)
    apart, joined = (Batch(rules, 150, 0, engine, **settings) for _ in range(2))
    for move in range(25):
        actions = apart.random_actions()
        actions[move::7] = -1
        outcome = apart.step(actions)
        expected = [*apart.observe(), *outcome, apart.endings, apart._states]
        out = [np.full_like(array, -7) for array in expected[:2]] if move % 2 else None
        found = [*joined.advance(actions, out), joined.endings, joined._states]
        assert [array.tobytes() for array in found] == [array.tobytes() for array in expected]
        assert out is None or (found[0] is out[0] and found[1] is out[1])
        assert "history" not in settings or (joined.history() == apart.history()).all()


def test_a_refused_advance_changes_no_row_and_fills_nothing(engine):
    batch = Batch(size=3, seed=0, engine=engine)
    before, out = batch._states.tobytes(), [np.full_like(array, -7) for array in batch.observe()]
    with pytest.raises(IllegalAction, match="row 2"):
        batch.advance([DRAW, DRAW, PASS], out)
    with pytest.raises(_support.InputError, match="out must be"):
        batch.advance([DRAW] * 3, out[::-1])
    assert batch._states.tobytes() == before
    assert all((array == -7).all() for array in out)


def test_minus_one_leaves_a_row_alone(engine):
    batch = Batch(size=2, seed=0, engine=engine)
    before = [row.tobytes() for row in batch._states]
    batch.step([-1, DRAW])
    assert [row.tobytes() == old for row, old in zip(batch._states, before, strict=True)] == [True, False]


@pytest.mark.parametrize("action", [PASS, 59, 60, 64 + DRAW, -2, 2**40, -(2**63)])
def test_one_illegal_action_changes_no_row(engine, action):
    batch = Batch.from_games([position("hands: 4C KD / 3; top: 9C")] * 3, engine=engine)
    before = batch._states.tobytes()
    with pytest.raises(IllegalAction, match=r"^row 2: .*; seat 0 may choose from: 4C draw$"):
        batch.step([DRAW, DRAW, action])
    assert batch._states.tobytes() == before


def ending_batch(**settings):
    """Rows that go on, go out, block and stall with the actions returned."""
    extras = [
        "hands: 4C KD / QD",
        "hands: 4C / QD",
        "hands: KD / 3D; passes: 1",
        "hands: 4C KD / 3D; moves: 9",
    ]
    rules = {"target": None, "empty_stock": "pass", "max_moves": 10}
    games = [position(f"{extra}; top: 9C; stock: none", **rules) for extra in extras]
    return Batch.from_games(games, seed=0, **settings), [*map(parse_action, ["4C", "4C", "pass", "4C"])]


@pytest.mark.parametrize("autoreset", [True, False])
def test_endings_and_rewards_are_reported_once(engine, autoreset):
    batch, actions = ending_batch(engine=engine, autoreset=autoreset)
    rewards, done = batch.step(actions)
    assert rewards.tolist() == [[0, 0], [1, -1], [-1, 1], [-1, 1]]
    assert (done.tolist(), batch.endings.tolist()) == ([False, True, True, True], [0, 1, 2, 3])
    rewards, done = batch.step([-1] * 4)
    assert (rewards.any(), batch.endings.any(), done[1]) == (False, False, not autoreset)


def test_autoreset_starts_the_match_of_a_new_seed(engine):
    batch, actions = ending_batch(engine=engine)
    batch.step(actions)
    seed = int(batch._states["seed"].view(np.uint64)[1])
    assert seed != 0
    assert batch.game(1).to_text() == Game(batch.rules, seed).to_text()


def test_without_autoreset_a_finished_row_waits(engine):
    batch, actions = ending_batch(engine=engine, autoreset=False)
    batch.step(actions)
    assert batch.winners.tolist() == [[False, False], [True, False], [False, True], [False, True]]
    assert (batch.random_actions()[1:].tolist(), batch.observe()[1][1:].any()) == ([-1] * 3, False)
    for attempt in (lambda: batch.step([-1, DRAW, -1, -1]), lambda: batch.forfeit([0, 1])):
        with pytest.raises(IllegalAction, match=r"row 1: .*the match is over"):
            attempt()
    untouched = batch.game(0).to_text()
    batch.reset(batch.done, [5, 6, 7])
    assert [batch.game(row).to_text() for row in (0, 2)] == [untouched, Game(batch.rules, 6).to_text()]


def test_a_reused_row_equals_a_fresh_one(engine):
    rules = Rules.preset("action", players=3, hand_size=13, last_card_penalty=1, max_moves=45)
    used, fresh = Batch(rules, 32, 0, engine), Batch(rules, 32, 1, engine)
    for _ in range(80):
        used.step(used.random_actions())
    for batch in (used, fresh):
        batch.reset(seeds=np.arange(32))
    assert used._states.tobytes() == fresh._states.tobytes()


def test_forfeit(engine):
    batch = Batch.from_games([position("hands: 3 3 3; top: 9C; turn: 2")] * 2, engine=engine)
    rewards, done = batch.forfeit([1])
    assert rewards.tolist() == [[0, 0, 0], [0.5, 0.5, -1]]
    assert (done.tolist(), batch.endings.tolist()) == ([False, True], [0, 4])


def test_games_go_in_and_out_as_copies(engine):
    game = Game("action", 1)
    before = game.to_text()
    batch = Batch.from_games([game], engine=engine)
    taken = batch.game(0)
    batch.step([DRAW])
    assert game.to_text() == taken.to_text() == before
    game.step(DRAW)
    assert batch.game(0).to_text() == game.to_text()


def test_random_actions_are_uniform_and_leave_the_cards_alone(engine):
    batch = Batch.from_games([position("hands: 4C 9H KD / 3; top: 9C")] * 3000, engine=engine, seed=0)
    before, actions = batch._states.tobytes(), batch.random_actions()
    assert np.bincount(actions)[[*map(parse_action, ["4C", "9H", "draw"])]] == pytest.approx(1000, abs=100)
    assert (actions != batch.random_actions()).any()
    assert batch._states.tobytes() == before


def test_threads_change_nothing(engine, monkeypatch):
    monkeypatch.setattr(_support.threads, "MIN_ROWS_PER_THREAD", 8)
    rules, traces = Rules(players=3, max_moves=8, max_hands=2), []
    for threads in (1, 3):
        batch = Batch(rules, 50, 0, engine, "points", threads=threads)
        arrays = [array for _ in range(20) for array in batch.step(batch.random_actions())]
        arrays += [*batch.observe(), *batch.observe(seats=np.arange(50) % 3), batch._states]
        traces.append([array.tobytes() for array in arrays])
        with pytest.raises(IllegalAction, match=r"^row 49: "):
            batch.step([-1] * 49 + [58])
    assert traces[0] == traces[1]


def filled(observations):
    return lambda batch: batch.observe(out=(observations, np.empty((2, NUM_ACTIONS), np.int8)))


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda batch: batch.step([DRAW]), r"shape \(2,\)"),
        (lambda batch: batch.step(DRAW), "shape"),
        (lambda batch: batch.step([[DRAW, DRAW]]), "shape"),
        (lambda batch: batch.step([52.0, 52.0]), "integers"),
        (lambda batch: batch.step([True, False]), "integers"),
        (lambda batch: batch.step(["draw", "draw"]), "integers"),
        (lambda batch: batch.step([2**70, DRAW]), "integers"),
        (lambda batch: batch.step(np.full(2, 2**64 - 1, np.uint64)), "not an action"),
        (lambda batch: batch.observe([2]), "rows must be from 0 to 1"),
        (lambda batch: batch.observe([-1]), "rows must be from 0 to 1"),
        (lambda batch: batch.observe([True]), r"mask of rows must have shape \(2,\)"),
        (lambda batch: batch.observe(seats=2), "seats must be from 0 to 1"),
        (lambda batch: batch.observe(seats=[0]), "seats must have shape"),
        (filled(np.empty((1, SIZE), np.int8)), "out must be"),
        (filled(np.empty((2, SIZE), np.float32)), "out must be"),
        (filled(np.empty((SIZE, 2), np.int8).T), "out must be"),
        (filled(np.frombuffer(bytes(2 * SIZE), np.int8).reshape(2, SIZE)), "out must be"),
        (lambda batch: batch.reset([2]), "rows"),
        (lambda batch: batch.reset(seeds=[1]), "seeds must have shape"),
        (lambda batch: batch.reset(seeds=[1, -1]), "seed"),
        (lambda batch: batch.reset(seeds=np.array([1.0, 2.0])), "seeds must be integers"),
        (lambda batch: batch.forfeit([2]), "rows"),
        (lambda batch: batch.game(2), "row must be"),
    ],
)
def test_bad_arguments_are_refused_and_change_nothing(attempt, cause):
    batch = Batch(size=2, seed=0)
    before = batch._states.tobytes()
    with pytest.raises(ValueError, match=cause):
        attempt(batch)
    assert batch._states.tobytes() == before


@pytest.mark.parametrize(
    "setting",
    [
        *({"size": size} for size in (0, -1, 10**12, 2.0, True)),
        *({"seed": seed} for seed in (-1, 2**64, "1")),
        {"engine": "jax"},
        {"reward": "score"},
        {"autoreset": "no"},
        {"threads": 0},
        {"rules": 3},
    ],
    ids=str,
)
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} must be"):
        Batch(**setting)


def test_from_games_needs_games_with_the_same_rules():
    for games in ([], Game()):
        with pytest.raises(ValueError, match="one Game or more"):
            Batch.from_games(games)
    with pytest.raises(ValueError, match="same rules"):
        Batch.from_games([Game(), Game("action")])


def test_games_and_batches_unpickled_from_read_only_memory_play_on(engine):
    game, batch = Game(seed=1), Batch(size=3, seed=1, engine=engine)
    game_twin, batch_twin = lent(game), lent(batch)
    for each_game, each_batch in ((game, batch), (game_twin, batch_twin)):
        for _ in range(20):
            each_game.step(each_game.legal_actions[0])
            each_batch.step(each_batch.random_actions())
    assert game_twin.to_text() == game.to_text()
    np.testing.assert_equal(batch_twin.observe(), batch.observe())


def test_large_arrays_that_are_still_held_are_never_written_again():
    batch = Batch(size=20_000, seed=0)  # its observations are large enough to be recycled
    row = batch.observe()[0][7]
    kept, addresses = row.copy(), set()
    for _ in range(3):
        addresses.add(batch.advance(batch.random_actions())[0].ctypes.data)
    assert (row == kept).all()
    assert len(addresses) == 1
