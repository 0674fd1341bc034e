import copy
import random
import shutil
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import arena_bots
import numpy as np
import pytest

import eights_agents
from eights_agents import Heuristic, arena, load
from eights_agents._outside import importing, specs
from eights_env import Batch, Game, Rules
from eights_env._agent import plays_batches

EXAMPLE = Path(__file__).parents[2] / "examples" / "bot.js"
BOT = "class {}:\n    def act(self, view):\n        return {}\n"


def moves(agent, count=40):
    game, made = Game(seed=3), []
    for _ in range(count):
        made.append(agent.act(game.view()))
        game.step(made[-1])
    return made


def test_importing_the_package_loads_nothing_heavy():
    code = (
        "import sys, eights_agents\n"
        "assert 'numpy' not in sys.modules\n"
        "result = eights_agents.arena.run(['easy', 'random'], games=2)\n"
        "assert result.agents[0].interval\n"
        "assert not {'matplotlib', 'scipy.optimize', 'torch', 'pydantic'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert set(eights_agents.__all__) <= set(dir(eights_agents))


def test_a_name_makes_a_new_seeded_agent():
    assert isinstance(load(" Easy "), Heuristic)
    assert load("easy") is not load("easy")
    assert moves(load("uniform", seed=1)) == moves(load("uniform", seed=1)) != moves(load("uniform", seed=2))


def test_files_of_one_name_stay_apart_and_edits_are_noticed(tmp_path):
    for folder, answer in (("one", 1), ("two", 2), ("one", 3)):
        file = tmp_path / folder / "my bot.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text(BOT.format("Bot", answer), encoding="utf-8-sig", newline="\r\n")
        assert load(f"{file}:Bot").act(None) == load(file).act(None) == answer


def test_a_file_can_use_its_neighbours_and_dataclasses(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "a_neighbour.py").write_text("ANSWER = 7")
    header = "from __future__ import annotations\nimport dataclasses, a_neighbour\n@dataclasses.dataclass\n"
    (tmp_path / "bot.py").write_text(
        header + BOT.format("Bot", "a_neighbour.ANSWER") + "    depth: int = 1\n"
    )
    assert load(tmp_path / "bot.py").act(None) == 7


def test_a_module_is_found_in_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    Path("a_local_bot.py").write_text(BOT.format("Bot", 9) + "def make():\n    return Bot()\n")
    assert load("a_local_bot:Bot").act(None) == load("a_local_bot:make").act(None) == 9


def test_a_plug_in_is_loaded_by_name(monkeypatch):
    points = {"mine": EntryPoint("mine", "arena_bots:First", "eights.agents")}
    for module in (specs, importing):
        monkeypatch.setattr(module, "installed_agents", lambda: points)
    assert isinstance(load("Mine"), arena_bots.First)
    assert specs.parse_spec("mine").kind == "plug-in"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("eazy", "did you mean 'easy'"),
        ("", "unknown agent"),
        ("x" * 5000, "unknown agent"),
        ("nul\0.py", "no such file"),
        (3, "an agent is named by"),
        ("gone.safetensors", "no such file"),
        ("gone.py:Bot", "no such file"),
        ("damaged.safetensors", "damaged.safetensors"),
        ("model.zip", "--allow-pickle"),
        ("syntax.py", "SyntaxError"),
        ("wide.py", "save it as UTF-8"),
        ("raises.py", r"ZeroDivisionError: division by zero \(raises.py, line 2\)"),
        ("exits.py", "SystemExit"),
        ("empty.py", "no class with an act method"),
        ("no_such_module:Bot", "No module named 'no_such_module'$"),
        (str(arena_bots.FILE), "add a colon and one of First"),
        (arena_bots.spec("first"), "did you mean 'First'"),
        (arena_bots.spec("NoAct"), "has no act"),
        (arena_bots.spec("FILE"), "not a class or a function"),
        (arena_bots.spec("NeedsArguments"), "depth"),
        (arena_bots.spec("ForgotSelf"), r"act\(self, view\)"),
        ("cmd:", "needs a program"),
        ("cmd:node 'bot.js", "no closing quotation"),
        ("cmd:no-such-program", "could not be started"),
        (f'cmd:"{sys.executable}" -S raises.py', "exited with status 1: ZeroDivisionError"),
        (arena_bots.command("future"), "must answer hello"),
    ],
    ids=lambda value: str(value)[-24:].replace("\0", ""),
)
def test_what_cannot_load_is_explained_in_one_line(spec, message, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    sources = {"syntax.py": "def (", "raises.py": "\n1 / 0", "exits.py": "raise SystemExit", "empty.py": ""}
    for name, text in (sources | {"damaged.safetensors": "junk", "model.zip": "junk"}).items():
        Path(name).write_text(text)
    Path("wide.py").write_text(BOT.format("Bot", 9), encoding="utf-16")
    with pytest.raises(ValueError, match=message) as error:
        load(spec)
    assert "\n" not in str(error.value)


def test_act_batch_stands_for_act_only_where_it_is_as_new():
    class Tweaked(Heuristic):
        def act(self, view):
            return view.legal_actions[0]

    class Renamed(Heuristic):
        pass

    assert [plays_batches(bot) for bot in (Tweaked(), Renamed(), arena_bots.First())] == [
        False,
        True,
        False,
    ]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(
    "rules",
    [Rules(target=None), Rules.preset("action", players=3, decks=2, target=None, last_card_penalty=2)],
)
def test_the_example_program_plays_legally_and_well(rules):
    result = arena.run([f'cmd:node "{EXAMPLE}"', "uniform"], rules, games=30, seed=1)
    assert result.forfeits == 0
    assert result.agents[0].interval[0] > 0.5


def test_a_copy_of_a_program_is_a_new_process():
    agent = load(arena_bots.command("well"))
    twin = copy.deepcopy(agent)
    agent.close()
    assert moves(twin) == moves(arena_bots.First())
    twin.close()


def test_a_maskable_ppo_model_plays_as_it_predicts(tmp_path):
    contrib = pytest.importorskip("sb3_contrib")
    from eights_env.sb3 import EightsVecEnv

    envs = EightsVecEnv(2, observations="int8")
    model = contrib.MaskablePPO("MlpPolicy", envs, n_steps=4, batch_size=8, seed=5, device="cpu")
    model.save(tmp_path / "model.zip")
    random.seed(99)
    before = random.getstate()
    agent = load(tmp_path / "model.zip", allow_pickle=True)
    assert random.getstate() == before
    observations, masks = Batch(size=50, seed=1).observe()
    expected, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert np.array_equal(agent.act_batch(observations, masks), expected)

    (tmp_path / "damaged.zip").write_text("junk")
    with pytest.raises(ValueError, match="as a MaskablePPO model"):
        load(tmp_path / "damaged.zip", allow_pickle=True)


def test_an_agent_loaded_from_a_file_can_be_sent_to_workers():
    agents, rules = [load(arena_bots.spec("First")), "easy"], Rules(target=None)
    one, two = (arena.run(agents, rules, games=4, seed=1, workers=n).to_dict() for n in (1, 2))
    assert one["tally"] == two["tally"]


def test_a_file_that_enters_itself_in_the_arena_is_refused(tmp_path):
    bot, count = tmp_path / "bot.py", tmp_path / "count"
    bot.write_text(
        f"{BOT.format('Bot', 52)}"
        "from eights_agents import arena\n"
        f"with open({str(count)!r}, 'a') as file:\n"
        "    file.write('+')\n"
        "    assert file.tell() < 3\n"  # so that a regression cannot fill the machine
        "arena.run([__file__, 'easy'])\n"
    )
    with pytest.raises(ValueError, match=r"under if __name__ == .*bot.py, line 8"):
        arena.run([bot, "easy"])
    assert count.read_text() == "+"
