"""Predictable players, and the checks that every environment with a single learning seat must pass."""

import copy
import gc
import pickle
import random
import weakref
from collections import Counter

import numpy as np
import pytest
from engine_helpers import lent
from gymnasium.error import ResetNeeded

from eights_env import Game, IllegalAction, InputError, Rules, history
from eights_env.cards import NUM_ACTIONS, PASS
from eights_env.observation import HIGH, read

TABLES = [
    Rules(target=30),
    Rules.preset("action", players=3, target=None),
    Rules.preset("draw-one", players=4, target=60, scoring="penalty"),
    Rules.preset("eight-card", players=8, target=2, scoring="wins"),
]
# With one card each, many hands end before the learner has had a turn.
SUDDEN = Rules(players=4, hand_size=1, target=None)
INT8 = {"observations": "int8"}


def seeds_from(seed, size):
    return None if seed is None else list(range(seed, seed + size))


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
    for each row, and there are `masks()`, `seats()` and `pictures()`. Row i is seeded `seed + i`, and
    observes int8 unless asked. `reset` also takes options, and `set_opponents` reaches every row.
    """

    def first_matches(self, envs, seed):
        """Play the lowest actions until every row has finished once."""
        envs.reset(seed)
        seats = envs.seats()
        totals, endings = np.zeros(len(seats)), {}
        while len(endings) < len(seats):
            rewards, done, obs, infos = envs.step(envs.masks().argmax(axis=1))
            for row in set(range(len(seats))) - set(endings):
                totals[row] += rewards[row]
                if done[row]:
                    endings[row] = obs[row], infos[row]
        return seats, totals, endings

    def trace(self, envs, steps=40):
        """All that a learner sees over some steps."""
        obs = []
        for _ in range(steps):
            rewards, done, observations, _ = envs.step(envs.masks().argmax(axis=1))
            obs.append((rewards.tolist(), done.tolist(), np.array(observations).tobytes()))
        return obs

    @pytest.mark.parametrize("reward", ["win", "points"])
    @pytest.mark.parametrize("rules", [*TABLES, SUDDEN, SUDDEN.replace(target=60)], ids=table_name)
    def test_the_learner_is_paid_what_the_engine_pays_its_seat(self, rules, reward):
        opponent = Lowest if rules.players == 3 else LowestBatched
        envs = self.make(24, rules=rules, reward=reward, opponents=opponent, illegal="raise")
        seats, totals, endings = self.first_matches(envs, seed=100)
        for row, seat in enumerate(seats):
            game, paid = played_out(rules, 100 + row, reward)
            last_obs, info = endings[row]
            assert totals[row] == pytest.approx(paid[seat], abs=1e-6)
            assert np.array_equal(last_obs, game.view(seat).observation)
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

    @pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
    def test_copies_of_a_never_seeded_env_finish_its_match_and_then_deal_their_own(self, clone):
        envs = self.make(1, target=None, opponents="random")
        assert not np.array_equal(clone(envs).reset(None), clone(envs).reset(None))
        envs.reset(None)
        assert not np.array_equal(clone(envs).reset(None), clone(envs).reset(None))
        twins = [clone(envs), clone(envs), envs]
        while True:
            first, *others = (self.trace(twin, 1) for twin in twins)
            assert others == [first, first]
            if first[0][1] == [True]:
                break
        assert len({str(self.trace(twin, 3)) for twin in twins}) == 3

    @pytest.mark.parametrize("rules", [TABLES[0], SUDDEN.replace(target=60)], ids=table_name)
    def test_forced_moves_are_skipped_and_their_rewards_kept(self, rules):
        rules = rules.replace(voluntary_draw="never")
        envs = self.make(12, rules=rules, reward="points", opponents=LowestBatched, skip_forced=True)
        seats, totals, _ = self.first_matches(envs, 0)
        assert totals == pytest.approx(
            [played_out(rules, row, "points")[1][seat] for row, seat in enumerate(seats)], abs=1e-6
        )
        for _ in range(20):
            masks = envs.masks()
            assert ((masks.sum(axis=1) > 1) | masks[:, PASS]).all()
            envs.step(masks.argmax(axis=1))

    def test_float32_and_history_are_those_of_the_seats_view(self):
        envs = self.make(6, rules=TABLES[1], opponents=LowestBatched, observations="float32", history=7)
        seats, _, endings = self.first_matches(envs, 0)
        for row, seat in enumerate(seats):
            view, obs = played_out(TABLES[1], row)[0].view(seat), endings[row][0]
            assert (obs["observation"].dtype, obs["history"].dtype) == (np.float32, np.int8)
            assert np.array_equal(obs["observation"], view.observation / HIGH.astype(np.float32))
            assert np.array_equal(obs["history"], history.from_view(view, 7))

    def test_a_position_seats_the_learner_and_the_seed_fills_in_the_rest(self):
        text = "hands: 4 / 9H 8S 2C\ntop: 9C\nseat: 1\nturn: 0"
        envs = self.make(4, opponents=Lowest)
        obs = envs.reset(10, {"position": text})
        assert list(envs.seats()) == [1] * 4
        for row in range(4):
            game = Game.from_text(text, seed=10 + row)
            while game.current != 1:
                game.step(game.legal_actions[0])
            assert np.array_equal(obs[row], game.view().observation)
        masks, over = envs.masks(), played_out(Rules(), 0)[0].to_text()
        for bad, cause in ((over, "is over"), (7, "must be text"), ("hands: 1 / 1 / 1\ntop: 9C", "3 hands")):
            with pytest.raises(InputError, match=cause):
                envs.reset(0, {"position": bad})
        assert np.array_equal(envs.masks(), masks)

    def test_new_opponents_start_with_each_envs_next_match_and_old_ones_are_let_go(self):
        old, new, seeds = Lowest(), Lowest(), []
        old.name, new.name, new.reset = "old", "new", seeds.append
        envs = self.make(5, players=3, hand_size=3, target=None, opponents=[old, "easy"])
        envs.reset(0)
        envs.set_opponents(["random", new])
        with pytest.raises(InputError, match="eazy"):
            envs.set_opponents([Spy(), "eazy"])
        gone, old, played = weakref.ref(old), None, [[] for _ in range(5)]
        while min(map(len, played)) < 2:
            assert gone() or all(played)
            _, done, _, infos = envs.step(envs.masks().argmax(axis=1))
            for row in done.nonzero()[0]:
                played[row].append(infos[row]["opponents"])
        assert {tuple(names[:2]) for names in played} == {(("old", "easy"), ("random", "new"))}
        assert seeds
        gc.collect()
        assert gone() is None

    def test_a_seed_gives_the_same_matches_however_the_opponents_were_set(self):
        pool = {"uniform": 1, "random": 2}
        changed, made = self.make(3, opponents="random"), self.make(3, opponents=pool)
        changed.reset(1)
        changed.set_opponents(pool)
        changed.reset(2), made.reset(2)
        assert self.trace(changed) == self.trace(made)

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
            ({"observations": "float"}, "did you mean 'float32'"),
            ({"history": -1}, "history must be"),
            ({"skip_forced": "no"}, "skip_forced must be"),
            ({"reward": "wins"}, "did you mean 'win'"),
            ({"illegal": "ignore"}, "one of raise, forfeit"),
            ({"opponents": "eazy"}, "did you mean 'easy'"),
            ({"opponents": "bot.py:Bot"}, "eights_agents.load"),
            ({"opponents": ["easy", "random"]}, "1 at 2 players.*pool"),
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
