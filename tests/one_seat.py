"""Predictable players, and the checks that every environment with a single learning seat must pass."""

import copy
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from engine_helpers import lent
from gymnasium.error import ResetNeeded

from eights_env import Game, IllegalAction, Rules
from eights_env.cards import NUM_ACTIONS, PASS
from eights_env.observation import read

TABLES = [
    Rules(target=30),
    Rules.preset("action", players=3, target=None),
    Rules.preset("draw-one", players=4, target=60, scoring="penalty"),
    Rules.preset("eight-card", players=8, target=2, scoring="wins"),
]
# With one card each, many hands end before the learner has had a turn.
SUDDEN = Rules(players=4, hand_size=1, target=None)


def table_name(rules):
    return f"{rules.players}-players-to-{rules.target}"


class Lowest:
    """Has only `act`."""

    def act(self, view):
        return view.legal_actions[0]


class LowestBatched(Lowest):
    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)


class Spy(Lowest):
    def __init__(self):
        self.views, self.seeds = [], []

    def reset(self, seed):
        self.seeds.append(seed)

    def act(self, view):
        self.views.append(view)
        return super().act(view)


def played_out(rules, seed, reward="win"):
    """The match of this seed when everybody takes their lowest action, and what it paid each seat."""
    game, paid = Game(rules, seed), np.zeros(rules.players)
    while not game.done:
        game.step(game.legal_actions[0])
        paid += game.rewards(reward)
    return game, paid


class OneSeatChecks:
    """A subclass gives `make(size, **settings)`: an object with a common interface over `size` matches.

    `reset(seed)` returns observations, `step(actions)` returns rewards, done, last observations and an info
    for each row, and there are `masks()`, `seats()` and `pictures()`. Row i is seeded `seed + i`.
    """

    def first_matches(self, envs, seed):
        """Play the lowest actions until every row has finished once."""
        envs.reset(seed)
        seats = envs.seats()
        totals, endings = np.zeros(len(seats)), {}
        while len(endings) < len(seats):
            rewards, done, seen, infos = envs.step(envs.masks().argmax(axis=1))
            for row in set(range(len(seats))) - set(endings):
                totals[row] += rewards[row]
                if done[row]:
                    endings[row] = seen[row], infos[row]
        return seats, totals, endings

    def trace(self, envs, steps=40):
        """All that a learner sees over some steps."""
        seen = []
        for _ in range(steps):
            rewards, done, observations, _ = envs.step(envs.masks().argmax(axis=1))
            seen.append((rewards.tolist(), done.tolist(), np.array(observations).tobytes()))
        return seen

    @pytest.mark.parametrize("reward", ["win", "points"])
    @pytest.mark.parametrize("rules", [*TABLES, SUDDEN, SUDDEN.replace(target=60)], ids=table_name)
    def test_the_learner_is_paid_what_the_engine_pays_its_seat(self, rules, reward):
        opponent = Lowest if rules.players == 3 else LowestBatched
        envs = self.make(24, rules=rules, reward=reward, opponents=opponent, illegal="raise")
        seats, totals, endings = self.first_matches(envs, seed=100)
        for row, seat in enumerate(seats):
            game, paid = played_out(rules, 100 + row, reward)
            last_seen, info = endings[row]
            assert totals[row] == pytest.approx(paid[seat], abs=1e-6)
            assert np.array_equal(last_seen, game.view(seat).observation)
            assert (info["is_success"], info["forfeit"]) == (seat in game.winners, False)
        assert set(seats) == set(range(rules.players))
        assert totals.min() < 0 < totals.max()

    def test_a_match_that_ends_before_the_first_turn_is_one_forced_pass(self):
        envs = self.make(32, rules=SUDDEN, opponents=Lowest, illegal="raise")
        over = read(envs.reset(0), "done") == 1
        assert over.any()
        assert envs.masks()[over].tolist() == [[action == PASS for action in range(NUM_ACTIONS)]] * over.sum()
        rewards, done, _, _ = envs.step(envs.masks().argmax(axis=1))
        assert done[over].all()
        assert rewards[over] == pytest.approx(-1 / 3)

    def test_the_learner_takes_the_seats_in_turn(self):
        envs = self.make(1, rules=SUDDEN)
        envs.reset(2)
        seats = []
        while len(seats) < 9:
            _, done, _, infos = envs.step(envs.masks().argmax(axis=1))
            seats += [infos[0]["seat"]] if done[0] else []
        assert seats == [2, 3, 0, 1, 2, 3, 0, 1, 2]

    def test_an_illegal_move_can_forfeit(self):
        envs = self.make(6, players=3, illegal="forfeit")
        envs.reset(0)
        actions = envs.masks().argmax(axis=1)
        actions[::2] = envs.masks().argmin(axis=1)[::2]
        rewards, done, _, infos = envs.step(actions)
        assert rewards.tolist() == [-1, 0] * 3
        assert done.tolist() == [True, False] * 3
        assert [bool(info.get("forfeit")) for info in infos] == [True, False] * 3

    def test_just_the_masked_actions_are_accepted_and_a_refusal_changes_nothing(self):
        envs, untouched = (self.make(1, players=3, illegal="raise") for _ in range(2))
        envs.reset(5), untouched.reset(5)
        for _ in range(8):
            for action in np.flatnonzero(~envs.masks()[0]):
                with pytest.raises(IllegalAction, match=r"is not legal; seat \d may choose from"):
                    envs.step(np.array([action]))
            for action in np.flatnonzero(envs.masks()[0]):
                copy.deepcopy(envs).step(np.array([action]))
            assert self.trace(envs, 1) == self.trace(untouched, 1)

    @pytest.mark.parametrize("action", [-1, 59, 2**40, 1.0, None, True])
    def test_what_is_no_action_is_refused_even_where_illegal_moves_forfeit(self, action):
        envs = self.make(1, illegal="forfeit")
        envs.reset(0)
        with pytest.raises(ValueError, match="action"):
            envs.step(np.array([action]))

    def test_a_seed_repeats_whatever_came_before(self):
        def run(envs, seed):
            envs.reset(seed)
            random.seed()
            np.random.seed()  # noqa: NPY002
            return self.trace(envs, 100)

        settings = {"rules": SUDDEN.replace(hand_size=2), "opponents": {"random": 1, "uniform": 2}}
        used, fresh = self.make(3, **settings), self.make(3, **settings)
        other = run(used, 8)
        repeated = run(used, 7)
        assert repeated == run(fresh, 7) != other
        assert sum(sum(done) for _, done, _ in repeated) > 6
        assert run(used, None) == run(fresh, None) != repeated

    @pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs)), lent])
    def test_a_copy_goes_on_as_the_original_does(self, clone):
        envs = self.make(3, rules=TABLES[1], opponents="random")
        envs.reset(1)
        self.trace(envs, 3)
        assert self.trace(clone(envs)) == self.trace(envs)

    def test_arrays_handed_out_never_change(self):
        envs = self.make(2)
        first, masks = envs.reset(0), envs.masks()
        kept = first.copy(), masks.copy()
        self.trace(envs, 3)
        assert np.array_equal(first, kept[0])
        assert np.array_equal(masks, kept[1])

    def test_opponents_sit_in_the_order_given_from_the_learners_left(self):
        for seed in range(3):
            spies = [Spy(), Spy()]
            envs = self.make(1, players=3, opponents=spies)
            envs.reset(seed)
            self.trace(envs, 5)
            assert [{view.seat for view in spy.views} for spy in spies] == [
                {(seed + 1) % 3},
                {(seed + 2) % 3},
            ]
            assert all(spy.seeds and seed not in spy.seeds for spy in spies)

    def test_an_overridden_act_is_not_bypassed_by_an_inherited_act_batch(self):
        class Highest:
            def act(self, view):
                return view.legal_actions[-1]

        class Tweaked(LowestBatched):
            act = Highest.act

        traces = []
        for opponent in (Tweaked, Highest, LowestBatched):
            envs = self.make(2, opponents=opponent)
            envs.reset(0)
            traces.append(self.trace(envs, 10))
        assert traces[0] == traces[1] != traces[2]

    def test_a_pool_is_drawn_by_weight_once_a_match(self):
        spies, drawn = [Spy(), Spy(), Spy()], Counter()
        envs = self.make(1, target=None, opponents=dict(zip(spies, (3, 1, 0), strict=True)))
        for seed in range(200):
            envs.reset(seed)
            self.trace(envs, 2)
            asked = [index for index, spy in enumerate(spies) if spy.views]
            assert len(asked) <= 1
            drawn.update(asked)
            for spy in spies:
                spy.views.clear()
        assert drawn[2] == 0
        assert drawn[0] / drawn.total() == pytest.approx(0.75, abs=0.1)

    @pytest.mark.parametrize("answer", [-1, 58, 64, 2**40])
    @pytest.mark.parametrize("batched", [False, True])
    def test_an_opponents_illegal_move_is_its_own_fault(self, answer, batched):
        class Cheat:
            def act(self, view):
                return answer

        if batched:
            Cheat.act_batch = lambda self, observations, masks: np.full(len(masks), answer)
        envs = self.make(1, opponents=Cheat(), illegal="forfeit")
        with pytest.raises(IllegalAction, match="the opponent Cheat chose"):
            self.first_matches(envs, 0)
        with pytest.raises(ResetNeeded):
            envs.step(np.array([PASS]))

    @pytest.mark.parametrize(
        ("settings", "message"),
        [
            ({"playrs": 3}, "did you mean 'players'"),
            ({"opponent": "easy"}, "did you mean 'opponents'"),
            ({"render": "ansi"}, "did you mean 'render_mode'"),
            ({"reveal": "no"}, "reveal must be True or False"),
            ({"reward": "wins"}, "did you mean 'win'"),
            ({"illegal": "ignore"}, "one of raise, forfeit"),
            ({"opponents": "eazy"}, "did you mean 'easy'"),
            ({"opponents": "bot.py:Bot"}, "eights_agents.load"),
            ({"opponents": ["easy", "random"]}, "so 1 at 2 players, not 2; for a pool"),
            ({"opponents": None}, "act"),
            ({"opponents": {}}, "above 0"),
            ({"opponents": {"easy": float("nan")}}, "weight must be"),
            ({"opponents": {Lowest()}}, "only names"),
        ],
    )
    def test_bad_settings_are_named(self, settings, message):
        with pytest.raises(ValueError, match=message):
            self.make(1, **settings)

    @pytest.mark.parametrize("reveal", [False, True])
    def test_rendering_shows_other_hands_only_when_asked(self, reveal):
        from eights_env import rendering

        rules = Rules(players=3)
        seed = next(seed for seed in range(99) if Game(rules, seed).current == seed % 3)
        envs = self.make(1, rules=rules, render_mode="ansi", reveal=reveal)
        envs.reset(seed)
        game = Game(rules, seed)
        assert list(envs.pictures()) == [rendering.ansi(game if reveal else game.view())]
