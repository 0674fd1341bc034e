"""Exact exploitability and solving."""

import random
from pathlib import Path

import numpy as np
import pytest

from eights_agents import arena, exact, load
from eights_env import Game, InputError, Rules, View

FIXTURE = Path(__file__).parents[1] / "fixtures" / "formats" / "equilibrium-v1.safetensors"
SHORT = Rules.preset("tiny", ranks="678", hand_size=1, voluntary_draw="limited")
UNIFORM = 0.208763


@pytest.fixture(scope="module")
def tiny():
    return exact.Tree("tiny")


@pytest.fixture(scope="module")
def short():
    return exact.Tree(SHORT)


@pytest.fixture(scope="module")
def solution(tiny):
    return exact.solve(tiny)


def test_tiny_has_its_known_figures(tiny, solution):
    assert tiny.information_states == 5394
    found = exact.exploitability("uniform", tiny)
    assert (found.exploitability, found.method) == (pytest.approx(UNIFORM, abs=1e-6), "probabilities")
    assert abs(solution.value - 0.453175) <= solution.exploitability <= 1e-4


def test_a_saved_equilibrium_is_an_agent(tiny, solution, tmp_path):
    solution.save(path := tmp_path / "policy.safetensors")
    with pytest.raises(InputError, match="already exists"):
        solution.save(path)
    found = exact.exploitability(tmp_path, tiny)
    assert found.exploitability == pytest.approx(solution.exploitability, abs=1e-7)
    result = arena.run([tmp_path, "uniform"], rules="tiny", games=4000, seed=0)
    assert 0.5 < result.agents[0].interval[0] < (1 + UNIFORM) / 2
    with pytest.raises(InputError, match="preset tiny"):
        arena.run([tmp_path, "uniform"], rules="small", games=10)
    with pytest.raises(InputError, match="preset tiny"):
        load(path).act(Game("small").view())
    whole = path.read_bytes()
    for damaged in (whole[:-1] + b"\x01", whole.replace(b"keys", b"keyr"), whole.replace(b"F32", b"I32")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            load(path)


def test_an_equilibrium_plays_sensibly_without_the_past(solution):
    view = View.from_text("hand: 5C 8C; top: 6C; others: 2", "tiny")
    assert {solution.agent.act(view) for _ in range(20)} == {12}  # keeping the eight wins next turn


def test_states_that_a_penalty_blurs_lose_nothing_in_the_file():
    tree = exact.Tree(Rules.preset("tiny", draw_two_rank="7", starter="acts", max_moves=6))
    solved = exact.solve(tree, tolerance=1e-3)
    assert exact.exploitability(solved.agent, tree).exploitability <= solved.exploitability + 1e-7


def test_the_stored_format_opens(short):
    assert exact.exploitability(FIXTURE, short).exploitability <= 1e-4
    with pytest.raises(InputError, match="hand_size=1"):  # these rules are no preset
        exact.exploitability(FIXTURE, "tiny")


class Lowest:
    def act(self, view):
        return view.legal_actions[0]


class LowestInBatches(Lowest):
    observation_version = None

    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)


class LowestStated(Lowest):
    def action_probabilities(self, view):
        return {view.legal_actions[0]: 1.0}


class ByTurn:
    """Alternates between its highest and lowest action, which the next two do from memory."""

    def act(self, view):
        turns = sum(event.seat == view.seat for event in view.history[1:])
        return view.legal_actions[turns % 2 - 1]


class ByMemory:
    turns = 0

    def act(self, view):
        self.turns += 1
        return view.legal_actions[(self.turns - 1) % 2 - 1]


class BySlots:
    observation_version = None

    def __init__(self):
        self.turns = np.zeros(2**14, int)

    def act_batch(self, observations, masks, slots, starts):
        self.turns[slots] = np.where(starts, 0, self.turns[slots] + 1)
        return np.where(self.turns[slots] % 2, masks.argmax(axis=1), 58 - masks[:, ::-1].argmax(axis=1))


def test_one_strategy_has_one_figure_however_it_is_asked(short):
    lowest, by_turn = (
        [exact.exploitability(kind(), short) for kind in kinds]
        for kinds in ((Lowest, LowestInBatches, LowestStated), (ByTurn, ByMemory, BySlots))
    )
    for found in (lowest, by_turn):
        assert all(each.exact for each in found)
        assert len({each.exploitability for each in found}) == 1
    assert lowest[0].exploitability != by_turn[0].exploitability


def test_a_random_agent_without_probabilities_is_sampled_and_says_so(tiny):
    class Shy:
        observation_version = None

        def __init__(self):
            inner = load("uniform")
            self.act, self.act_batch, self.reset = inner.act, inner.act_batch, inner.reset

    found = exact.exploitability(Shy(), tiny, samples=32)
    assert (found.exact, found.samples) == (False, 32)
    assert UNIFORM - 0.01 < found.held_out < found.exploitability < UNIFORM + 0.01
    assert exact.exploitability(Shy(), tiny, samples=32) == found


def test_either_seat_may_lead(short):
    def slips_in(seat):
        return lambda view: view.legal_actions[-(view.seat == seat)]

    first, second = (exact.exploitability(slips_in(seat), short) for seat in (0, 1))
    assert first.exact
    assert first.exploitability == pytest.approx(second.exploitability)


def test_a_bot_that_reseeds_itself_with_a_constant_is_deterministic(short):
    class Reseeds:
        def reset(self, seed):
            self.rng = random.Random(7)

        def act(self, view):
            return view.legal_actions[int(self.rng.random() * len(view.legal_actions))]

    def by_turn(view):
        rng = random.Random(7)
        draws = [rng.random() for event in view.history[1:] if event.seat == view.seat] + [rng.random()]
        return view.legal_actions[int(draws[-1] * len(view.legal_actions))]

    found = exact.exploitability(Reseeds(), short)
    assert (found.exact, found.exploitability) == (True, exact.exploitability(by_turn, short).exploitability)


class ReseedsWithoutMemory:
    remembers = False

    def reset(self, seed):
        self.rng = np.random.default_rng(7)

    def act(self, view):
        return self.rng.choice(view.legal_actions)


class ReseedsInBatches(ReseedsWithoutMemory):
    observation_version = None

    def act_batch(self, observations, masks):
        return (self.rng.random(masks.shape) * masks).argmax(axis=1)


@pytest.mark.parametrize("make", [ReseedsWithoutMemory, ReseedsInBatches])
def test_a_generator_that_runs_on_through_many_matches_is_random_whatever_its_seed(short, make):
    found, uniform = (exact.exploitability(agent, short, samples=200) for agent in (make(), "uniform"))
    assert not found.exact
    assert found.exploitability == pytest.approx(uniform.exploitability, abs=0.03)


def test_a_named_bot_cannot_hang_it(short, tmp_path, monkeypatch):
    monkeypatch.setattr("eights_agents._outside.hosted.RESET_SECONDS", 0.5)
    (bot := tmp_path / "bot.py").write_text("def act(view):\n    while True: pass\n")
    with pytest.raises(InputError, match="gave no answer within"):
        exact.exploitability(bot, short, move_timeout=0.5)


def test_a_policy_picked_by_each_matchs_seed_is_not_called_exact(short):
    class Mixture:
        def reset(self, seed):
            self.pick = -(seed % 2)

        def act(self, view):
            return view.legal_actions[self.pick]

    assert not exact.exploitability(Mixture(), short, samples=2).exact


@pytest.mark.parametrize("source", [random, np.random])
def test_the_seed_fixes_a_bot_that_draws_from_a_global_generator(short, source):
    def bot(view):
        return view.legal_actions[int(source.random() * len(view.legal_actions))]

    source.seed(5)
    expected = source.random()
    source.seed(5)
    first = exact.exploitability(bot, short, samples=2)
    assert source.random() == expected  # the caller's own stream goes on
    assert exact.exploitability(bot, short, samples=2) == first
    assert exact.exploitability(bot, short, samples=2, seed=1).held_out != first.held_out


@pytest.mark.parametrize("given", [0.0, -1.0, np.nan])
def test_probabilities_must_be_a_distribution(short, given):
    class Wrong(LowestInBatches):
        def probabilities(self, observations, masks):
            return np.full(masks.shape, given)

    with pytest.raises(InputError, match=r"Wrong .* distribution"):
        exact.exploitability(Wrong(), short)


def test_a_game_without_a_choice_is_solved():
    solved = exact.solve(SHORT.replace(voluntary_draw="never", max_moves=1))
    assert (solved.information_states, solved.exploitability) == (0, 0)
    assert exact.exploitability(solved.agent, solved.rules).as_leader == pytest.approx(solved.value)
