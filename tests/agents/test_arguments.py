"""Agents with arguments, functions as bots, and bots whose files or attributes share names with others."""

import pickle
import shutil
import sys
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eights_agents import Search, arena, load
from eights_env import Batch, Game, InputError, Rules, observation
from eights_env._agent import BotFault

WEIGHTS = Path(__file__).parents[1] / "fixtures/formats/weights-v2.safetensors"
HAND = Rules.preset("must-play", target=None)
VIEW = Game.from_text("hands: 9H KS / 3; top: 9C", seed=0).view()  # 9H or draw
READER = """
from pathlib import Path
class Make:
    def __init__(self, path, shift=0):
        self.index = int(Path(path).read_text()) + shift
    def act(self, view):
        return view.legal_actions[self.index]
"""
ECHO = """
class Bot:
    def __init__(self, **arguments):
        self.arguments = arguments
    def act(self, view):
        return view.legal_actions[0]
"""
FUNCTION = "def act(view, index=0):\n    return view.legal_actions[index]\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    for name, text in {"bot.py": READER, "plain.py": FUNCTION, "a.pt": "0", "bot.js": "//"}.items():
        Path(name).write_text(text)
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("strategy", "numbers_of")]:
        del sys.modules[name]


def tally(*agents, **options):
    result = arena.run(agents, HAND, games=8, seed=1, **options)
    assert result.forfeits == 0
    return result.moves, [agent.win_rate for agent in result.agents]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (" b.py ( playouts = 5_000, ) ", {"playouts": 5000}),
        ("b.py()", {}),
        ("b.py(x=TRUE, y=none, z=-.5, w=[1, 2])", {"x": True, "y": None, "z": -0.5, "w": [1, 2]}),
        (r"b.py(p=C:\new\1.pt, q='a, b)', r='7')", {"p": r"C:\new\1.pt", "q": "a, b)", "r": "7"}),
        ("b.py(other=search(playouts=5), p=Bob's.pt)", {"other": "search(playouts=5)", "p": "Bob's.pt"}),
        ("run(lr=3)/b (1).py(skill=0.5)", {"skill": 0.5}),
        ("run(lr=3)/b.py:Bot", {}),
        ("b.py(p=7#2)", {"p": "7#2"}),
    ],
)
def test_arguments_are_read_as_typed(text, arguments):
    Path("run(lr=3)").mkdir()
    for name in ("b.py", "run(lr=3)/b.py", "run(lr=3)/b (1).py"):
        Path(name).write_text(ECHO)
    assert load(text).arguments == arguments


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("a1=,()[]'\" .\\#\0", max_size=16))
def test_any_text_is_read_or_refused(text):
    Path("b.py").write_text(ECHO)
    try:
        arguments = load(f"b.py(a={text}").arguments
    except InputError:
        return
    assert "a" in arguments
    assert all(name.isidentifier() for name in arguments)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("search(playout=5)", "did you mean 'playouts'"),
        ("search(5000)", "write them as in"),
        ("search(playouts=5", "write them as in"),
        ("search(playouts=5,000)", "thousands"),
        ("search(playouts=5.000)", "ambiguous"),
        ("search(playouts=1, playouts=2)", "twice"),
        ("easy(depth=1)", "it takes none"),
        ("bot.py:Make", "path"),
        ("bot.py(path=gone.pt)", "gone.pt"),
        ("bot.js", "cmd:node bot.js"),
        ("a.pt", r"Make\(path=a.pt\)"),
    ],
)
def test_a_bad_argument_or_form_is_explained(spec, message):
    with pytest.raises(InputError, match=message):
        load(spec)


def test_python_and_text_give_the_same_agent():
    seen = Batch(HAND, 40, seed=1).observe()
    agents = load("search", 1, playouts=9), load("Search(playouts=9)", 1), Search(9, 1), Search(seed=1)
    python, text, direct, usual = (agent.act_batch(*seen).tolist() for agent in agents)
    assert python == text == direct != usual
    assert load("bot.py(path=a.pt)", shift=1).act(VIEW) == VIEW.legal_actions[1]
    with pytest.raises(InputError, match="twice"):
        load("search(playouts=9)", playouts=9)
    with pytest.raises(InputError, match="no arguments"):
        load("cmd:node bot.js", depth=2)


def test_a_path_that_exists_has_no_arguments():
    Path("run(lr=3)").mkdir()
    shutil.copy(WEIGHTS, "run(lr=3)/policy.safetensors")
    assert load("run(lr=3)").act(VIEW) in VIEW.legal_actions


def test_a_function_is_a_bot_wherever_one_is_taken():
    def last(view):
        return view.legal_actions[-1]

    assert load("plain.py").act(VIEW) == VIEW.legal_actions[0]
    assert load("plain.py:act(index=-1)").act(VIEW) == VIEW.legal_actions[-1]
    assert tally(last, "easy") == tally(load("plain.py(index=-1)"), "easy")
    expected = tally("plain.py(index=-1)", "easy")  # a named bot plays other deals than an object
    assert tally("bot.py(path=a.pt, shift=-1)", "easy", workers=2) == expected
    assert tally(last, "easy") != tally(lambda seen: seen.legal_actions[0], "easy")
    for opponent, name in ((last, "last"), ("search(playouts=2)",) * 2):
        env = gymnasium.make("eights_env:CrazyEights-v0", rules=HAND, opponents=opponent)
        (_, info), done = env.reset(seed=0), False
        while not done:
            *_, done, _, info = env.step(int(info["action_mask"].argmax()))
        assert name in str(info)


def versions(source):
    for name, index in (("new", 0), ("old", -1)):
        Path(name, "numbers_of").mkdir(parents=True)
        Path(name, "bot.py").write_text(source)
        Path(name, "strategy.py").write_text("from numbers_of.mine import INDEX")
        Path(name, "numbers_of", "mine.py").write_text(f"INDEX = {index}")
    return "new/bot.py", "old/bot.py"


def test_two_bots_each_use_their_own_helpers():
    files = versions("import strategy\ndef act(view):\n    return view.legal_actions[strategy.INDEX]")
    bots = list(map(load, files))
    bots += pickle.loads(cloudpickle.dumps(bots))
    assert [bot.act(VIEW) for bot in bots] == [*VIEW.legal_actions] * 2
    assert sys.modules["strategy"].INDEX == 0


def test_a_clashing_helper_that_is_imported_late_is_refused():
    new, old = versions("def act(view):\n    import strategy\n    return view.legal_actions[strategy.INDEX]")
    assert load(new).act(VIEW) == VIEW.legal_actions[0]
    with pytest.raises(InputError, match="helper strategy inside a function"):
        load(old)


def test_history_is_a_declaration_only_for_an_act_batch_that_takes_it():
    class Plain:
        def act(self, view):
            return view.legal_actions[0]

    (bot := Plain()).history = ["its own notes"]
    assert tally(bot, "easy") == tally(Plain(), "easy")
    envs = gymnasium.make_vec("eights_env:CrazyEights-v0", 4, rules=HAND, opponents=bot)
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))


@pytest.mark.parametrize("name", ["easy", "hard"])
def test_our_bots_read_scaled_observations_and_refuse_altered_ones(name):
    seen, masks = Batch(size=64, seed=1).observe()
    expected = load(name, 1).act_batch(seen, masks).tolist()
    for same in (observation.scaled(seen), seen.astype(float), seen.tolist()):
        assert load(name, 1).act_batch(same, masks).tolist() == expected
    high = seen.copy()
    high[-1, observation.SLICES["scoring"]] = 99
    for altered in (seen / 104, -seen, high, seen.astype(int) + 256, seen * np.nan):
        with pytest.raises(InputError, match="altered"):
            load(name).act_batch(altered, masks)


@pytest.mark.parametrize("name", ["uniform", "random"])
def test_bots_that_read_only_masks_check_only_the_shape_of_observations(name):
    seen, masks = Batch(Rules(), 20, seed=0).observe()
    assert np.array_equal(
        load(name, seed=1).act_batch(-seen, masks), load(name, seed=1).act_batch(seen, masks)
    )
    with pytest.raises(InputError, match="shapes"):
        load(name).act_batch(seen[:, 1:], masks)


def test_a_fault_can_be_rebuilt_from_one_argument():
    fault = BotFault("exited with status 3", "exit", "the opponent")
    for twin in (BotFault(fault), BotFault(str(fault)), pickle.loads(pickle.dumps(fault))):
        assert str(twin) == "the opponent exited with status 3"
