"""A bot gets one result wherever it keeps its memory, and wherever it plays. Declarations change only its speed."""

import functools
import pickle
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from eights_agents import arena, exact, load
from eights_env import Game, InputError, Rules, records

BOTS = Path(__file__).with_name("memory_bots.py")
PLACES = ["InInstance", "InHelper", "InClass", "InModule", "InFile", "in_closure", "program"]
DECLARED = ["InHistory", "DeclaresNoMemory", "DeclaresOwnMemory"]
HAND = Rules.preset("must-play", target=None)
THREE = HAND.replace(players=3)


@pytest.fixture(autouse=True)
def _count_file(tmp_path, monkeypatch):
    monkeypatch.setenv("COUNT_FILE", str(tmp_path / "count"))


def spec(name):
    return f"cmd:{sys.executable} {BOTS}" if name == "program" else f"{BOTS}:{name}"


def plainly(rules, seed):
    """What a learner that takes its first legal action sees, against one `InInstance` in each other seat."""
    game, bots = Game(rules, seed), [load(spec("InInstance")) for _ in range(rules.players)]
    observed = []
    while not game.done:
        view = game.view()
        if view.seat == seed % rules.players:
            observed.append(view.observation.tobytes())
        game.step(view.legal_actions[0] if view.seat == seed % rules.players else bots[view.seat].act(view))
    return observed


def in_single_env(env, seed):
    (observation, info), done, observed = env.reset(seed=seed), False, []
    while not done:
        observed.append(observation.tobytes())
        observation, _, done, _, info = env.step(int(info["action_mask"].argmax()))
    return observed


def in_vector_env(envs):
    (observations, infos), observed = (
        envs.reset(seed=list(range(envs.num_envs))),
        [[] for _ in range(envs.num_envs)],
    )
    over = np.zeros(envs.num_envs, bool)
    while not over.all():
        for row in np.flatnonzero(~over):
            observed[row].append(observations[row].tobytes())
        observations, _, done, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        over |= done
    return observed


@pytest.mark.parametrize("name", PLACES + DECLARED)
def test_every_environment_plays_it_as_it_plays_alone(name):
    bot, expected = load(spec(name)), [plainly(THREE, seed) for seed in range(6)]
    env = gymnasium.make("eights_env:CrazyEights-v0", rules=THREE, opponents=bot)
    assert [in_single_env(env, seed) for seed in range(6)] == expected
    for mode in ("vector_entry_point", "sync"):
        envs = gymnasium.make_vec("eights_env:CrazyEights-v0", 6, mode, rules=THREE, opponents=bot)
        assert in_vector_env(envs) == expected


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_two_classes_that_inherit_one_memory_do_not_muddle_it(mode):
    base = type(load(spec("InClass")))
    pool = {type("One", (base,), {}): 1, type("Other", (base,), {}): 1}
    envs = gymnasium.make_vec("eights_env:CrazyEights-v0", 3, mode, rules=HAND, opponents=pool)
    for _ in range(4):
        assert in_vector_env(envs) == [plainly(HAND, seed) for seed in range(3)]


def test_a_memory_lasts_through_the_hands_of_a_match():
    rules = Rules.preset("must-play", max_hands=3)
    envs = gymnasium.make_vec("eights_env:CrazyEights-v0", 3, rules=rules, opponents=load(spec("InModule")))
    assert in_vector_env(envs) == [plainly(rules, seed) for seed in range(3)]


def test_a_seeded_random_bot_chooses_alike_in_the_single_and_the_vector_environment():
    class Random:
        def reset(self, seed):
            self.rng = np.random.default_rng(seed)

        def act(self, view):
            return self.rng.choice(view.legal_actions)

    env = gymnasium.make("eights_env:CrazyEights-v0", rules=THREE, opponents=Random)
    envs = gymnasium.make_vec("eights_env:CrazyEights-v0", 4, rules=THREE, opponents=Random())
    assert in_vector_env(envs) == [in_single_env(env, seed) for seed in range(4)]


def test_a_copy_of_an_environment_keeps_its_opponents_memories():
    envs = gymnasium.make_vec("eights_env:CrazyEights-v0", 4, rules=THREE, opponents=Counts())
    _, infos = envs.reset(seed=0)
    infos = envs.step(infos["action_mask"].argmax(axis=1))[-1]
    twin = pickle.loads(pickle.dumps(envs))
    for _ in range(30):
        actions = infos["action_mask"].argmax(axis=1)
        observations, *_, infos = envs.step(actions)
        assert np.array_equal(twin.step(actions)[0], observations)


class Counts:
    def reset(self, seed):
        self.count = 0

    def act(self, view):
        self.count += 1
        return view.legal_actions[self.count % len(view.legal_actions)]


def recorded(agents, path, rules=HAND, games=12):
    result = arena.run(
        agents, rules, games=games, seed=1, record=path, overwrite=True, names=["one", "other"]
    )
    assert result.forfeits == 0
    return path.read_text()


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return recorded([spec("InInstance"), "easy"], tmp_path_factory.mktemp("arena") / "a.jsonl")


@pytest.mark.parametrize("name", ["InClass", "InFile", "program", "DeclaresNoMemory", "DeclaresOwnMemory"])
def test_the_arena_plays_the_same_matches(name, reference, tmp_path):
    assert recorded([spec(name), "easy"], tmp_path / "a.jsonl") == reference


@pytest.mark.parametrize("name", PLACES[1:-1])
def test_two_objects_in_the_arena_keep_their_memories_apart(name, tmp_path):
    def played(name):
        return recorded([load(spec(name)), load(spec(name))], tmp_path / "a.jsonl", THREE, 6)

    assert played(name) == played("InInstance")


@functools.cache
def exploitability(name, in_process=True):
    found = exact.exploitability(load(spec(name)) if in_process else spec(name), TINY)
    return round(found.exploitability, 9), found.exact


TINY = exact.Tree("tiny")


@pytest.mark.parametrize("name", PLACES[1:] + DECLARED)
def test_an_exact_figure_is_the_same(name):
    assert exploitability(name) == exploitability("InInstance")
    assert exploitability(name)[1]


def test_that_figure_depends_on_the_memory():
    assert exploitability("FalselyDeclaresNoMemory") != exploitability("InInstance")


def test_an_exact_figure_is_the_same_from_the_bots_own_process():
    assert exploitability("InModule", in_process=False) == exploitability("InInstance")


NOTES_DEALS = """
import os

class Bot:
    {declaration}

    def act(self, view):
        if not any(event.seat == view.seat for event in view.history[1:]):
            with open({log!r}, "a") as log:
                print(os.getpid(), view.seat, file=log)
        return view.legal_actions[0]
"""
BATCHED = """
    def act_batch(self, observations, masks, slots):
        with open({log!r}, "a") as log:
            log.writelines(f"{{os.getpid()}} {{slot % 3}}\\n" for slot in slots)
        return masks.argmax(axis=1)
"""


@pytest.mark.parametrize("declaration", ["", "remembers = False", "batched"])
def test_no_process_sits_in_two_seats_of_a_deal(declaration, tmp_path):
    text = NOTES_DEALS + BATCHED * (declaration == "batched")
    log, bot = tmp_path / "log", tmp_path / "bot.py"
    bot.write_text(text.format(declaration=declaration.removeprefix("batched"), log=str(log)))
    arena.run([bot, "easy"], THREE, games=12, seed=0, record=tmp_path / "a.jsonl")
    processes, seats = zip(*(line.split() for line in set(log.read_text().splitlines())), strict=True)
    assert len(set(processes)) == len(processes) == len(set(seats)) == 3
    assert len(first_deals(tmp_path / "a.jsonl")) == 6


def first_deals(path):
    return {next(iter(record.replay())).to_text() for record in records.read(path)}


def test_an_object_never_meets_a_deal_again(tmp_path):
    arena.run([Counts(), "easy"], HAND, games=12, seed=0, record=tmp_path / "a.jsonl")
    assert len(first_deals(tmp_path / "a.jsonl")) == 12


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("InHistory", "ok", "remembers = False"),
        ("InHelper", "ok", "side_by_side = True"),
        ("InModule", "ok", "none, and rightly"),
        ("DeclaresNoMemory", "ok", "held"),
        ("DeclaresOwnMemory", "ok", "held"),
        ("FalselyDeclaresNoMemory", "failed", "remembers = False, but"),
        ("FalselyDeclaresOwnMemory", "failed", "side_by_side = True, but"),
    ],
)
def test_check_tests_a_declaration_or_suggests_one(name, status, words):
    (found,) = (each for each in arena.check(load(spec(name)), HAND).findings if each.name == "declarations")
    assert (found.status, words in found.detail) == (status, True)


def test_check_says_how_much_faster_a_declaration_would_be():
    assert "times as fast" in str(arena.check(spec("InHelper"), HAND))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("remembers", "no"),
        ("side_by_side", 1),
        ("observations", []),
        ("observations", "float"),
        ("only_rules", "tiny"),
    ],
)
def test_a_declaration_that_makes_no_sense_is_refused(name, value):
    setattr(bot := Counts(), name, value)
    with pytest.raises(InputError, match=f"has {name} = .*declaration"):
        arena.run([bot, "easy"], games=2)


def test_a_function_declares_through_its_attributes():
    asked = []

    def act(view):
        asked.append((view.observation.dtype, view.history))
        return view.legal_actions[0]

    act.remembers, act.observations = False, "float32"
    in_vector_env(gymnasium.make_vec("eights_env:CrazyEights-v0", 4, rules=HAND, opponents=act))
    assert len(set(asked)) == len(asked)
    assert {dtype for dtype, _ in asked} == {np.dtype(np.float32)}


def test_a_bot_that_cannot_be_copied_is_refused_only_where_it_needs_copies():
    (bot := Counts()).lock = threading.Lock()
    env = gymnasium.make("eights_env:CrazyEights-v0", rules=HAND, opponents=bot)
    assert in_single_env(env, 0) == in_single_env(env, 0)
    with pytest.raises(InputError, match=r"needs a copy.*remembers = False"):
        gymnasium.make_vec("eights_env:CrazyEights-v0", 8, rules=HAND, opponents=bot).reset(seed=0)
