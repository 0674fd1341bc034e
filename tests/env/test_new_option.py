"""A later option, really added to a copy of the package, leaves all that exists as it was."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eights_env

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
# Declared first, to show that its place among the fields does not matter.
FIRST_FIELD = "    players: int = "
NEW_FIELD = '    gift: int = option(0, number(0, 500, digits=3), "a test", "Take {value}.", since=2)\n'

OLD_RULES = """
from pathlib import Path
import eights_env
from eights_agents import load
from eights_agents._outside.protocol import start
from eights_env import Batch, Game, Rules, env, observation, records

formats, game, hard = Path(FORMATS), Game("action", 1), load("hard")
for _ in range(12):
    game.step(hard.act(game.view()))
found["old"] = {
    "layout": [eights_env.OBSERVATION_VERSION, observation.HIGH.tolist(), str(observation.SLICES)],
    "seen": [game.view().observation.tolist(), Batch(size=2, seed=1, engine="numpy").observe()[0].tolist()],
    "space": env().observation_space("player_0")["observation"].shape,
    "written": [records.Record.from_game(game).to_text(), game.to_text(), start(game.view(), 1).decode()],
    "record": next(records.read(formats / "record-v1.jsonl")).to_text(),
    "position": Game.from_text((formats / "position-v1.txt").read_text(), seed=1).to_text(),
    "rules": eights_env._rules.stored_fields(Rules.from_file(formats / "rules-v1.toml")),
}
"""
NEW_RULES = """
import numpy as np
from eights_env._agent import Player
from eights_env._engine.api import pack_rules

rules = Rules(gift=300)
game, batch = Game(rules, 1), Batch(rules, size=1, engine="numpy")
batch.reset(seeds=[1])
seen = game.view().observation

class Reader:
    def act_batch(self, observations, masks):
        found["widths"] = [*found.get("widths", []), observations.shape[1]]
        return masks.argmax(1)

class Newer(Reader):
    observation_version = 2

classic, rows = Batch(size=1, engine="numpy"), np.arange(1)
for agent, table in ((Reader(), classic), (Newer(), classic), (Newer(), batch), (Reader(), batch)):
    try:
        Player(agent, "the veteran").moves(table, rows)
    except eights_env.InputError as error:
        found["refusal"] = str(error)
found |= {
    "seen": [seen.tolist(), batch.observe()[0][0].tolist()],
    "plain": Game(seed=1).view().observation.tolist(),
    "space": env(rules).observation_space("player_0")["observation"].shape,
    "read back": [observation.read_rules(seen).gift, Game.from_text(game.to_text()).rules.gift],
    "stored": json.loads(records.Record.from_game(game).to_text())["rules"]["gift"],
    "packed": int(pack_rules(rules)["gift"][0]),
    "words": eights_env._rules.rules_in_words(rules),
}
"""


def findings(folder, code):
    program = f"import json\nfound, FORMATS = {{}}, {str(FORMATS)!r}\n{code}\nprint(json.dumps(found))"
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    folder = tmp_path_factory.mktemp("later")
    source = Path(eights_env.__file__).parent
    shutil.copytree(source, folder / "eights_env", ignore=shutil.ignore_patterns("__pycache__"))
    described = folder / "eights_env" / "_rules.py"
    text = described.read_text(encoding="utf-8")
    described.write_text(text.replace(FIRST_FIELD, NEW_FIELD + FIRST_FIELD, 1), encoding="utf-8")
    return findings(folder, OLD_RULES + NEW_RULES)


def test_old_rules_keep_their_observations_bots_and_files(later, tmp_path):
    assert later["old"] == findings(tmp_path, OLD_RULES)["old"]


def test_the_new_version_appends_to_the_first_on_both_engines(later):
    assert later["seen"] == [[*later["plain"], 4, 5, 4]] * 2  # 300 in octal
    assert later["space"] == [498]


def test_the_description_alone_reaches_the_engine_the_files_and_the_players(later):
    assert [later["packed"], later["stored"], *later["read back"]] == [300] * 4
    assert "Take 300." in later["words"]


def test_an_agent_gets_its_own_version_or_is_refused_by_name(later):
    assert later["widths"] == [495, 498, 498]
    assert all(part in later["refusal"] for part in ("the veteran", "version 1", "gift=300"))
