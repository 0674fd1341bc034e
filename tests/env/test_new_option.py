"""A later option, really added to a copy of the package, leaves all that exists as it was.

It runs on the NumPy engine, since compiling the copy would take far longer than the rest.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eights_env
from eights_env import Batch, Rules, observation
from eights_env._rules import stored_fields

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
LATER = observation.NEWEST.version + 1
# Declared first, to show that its place among the fields does not matter.
FIRST_FIELD = "    players: int = "
NEW_FIELD = f'    gift: int = option(0, number(0, 500, digits=3), "a test", since={LATER})\n'

PROGRAM = f"""
import json
import numpy as np
import eights_env
from eights_env import Batch, Rules, env, observation
from eights_env._agent import Player
from eights_env._engine.api import pack_rules
from eights_env._positions import state_from_text, state_to_text
from eights_env._rules import stored_fields

def table(rules, **settings):
    return Batch(rules, 1, 1, "numpy", **settings)

class Reader:
    def act_batch(self, observations, masks):
        found["widths"].append(observations.shape[1])
        return masks.argmax(1)

class Newer(Reader):
    observation_version = {LATER}

rules = Rules(gift=300)
batch = table(rules)
(seen,), _ = batch.observe()
found = dict(
    widths=[],
    layout=[eights_env.OBSERVATION_VERSION, observation.HIGH.tolist(), str(observation.SLICES)],
    old=[table(name).observe()[0].tolist() for name in ("action", "mau-mau")],
    old_rules=stored_fields(Rules.from_file({str(FORMATS / "rules-v1.toml")!r})),
    seen=seen.tolist(),
    spaces=[env(each).observation_space("player_0")["observation"].shape[0] for each in (None, rules)],
    gifts=[
        observation.read_rules(seen).gift,
        state_from_text(state_to_text(rules, batch._states), None, 0)[0].gift,
        stored_fields(rules)["gift"],
        int(pack_rules(rules)["gift"][0]),
    ],
)
for agent, played in ((Reader(), table(None)), (Newer(), table(None)), (Newer(), batch), (Reader(), batch)):
    try:
        Player(agent, "the veteran").moves(played, np.arange(1))
    except eights_env.InputError as error:
        found["refusal"] = str(error)
print(json.dumps(found))
"""


def seen_under(rules, **settings):
    return Batch(rules, 1, 1, "numpy", **settings).observe()[0].tolist()


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    folder = tmp_path_factory.mktemp("later")
    source = Path(eights_env.__file__).parent
    shutil.copytree(source, folder / "eights_env", ignore=shutil.ignore_patterns("__pycache__"))
    described = folder / "eights_env" / "_rules" / "rules.py"
    text = described.read_text(encoding="utf-8")
    described.write_text(text.replace(FIRST_FIELD, NEW_FIELD + FIRST_FIELD, 1), encoding="utf-8")
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_old_rules_keep_their_observations_and_files(later):
    assert later["layout"] == [1, observation.HIGH.tolist(), str(observation.SLICES)]
    assert later["old"] == [seen_under("action"), seen_under("mau-mau")]
    assert later["old_rules"] == stored_fields(Rules.from_file(FORMATS / "rules-v1.toml"))


def test_the_new_version_appends_to_the_last(later):
    assert later["seen"] == [*seen_under(None, observation_version=LATER - 1)[0], 4, 5, 4]  # 300 in octal
    assert later["spaces"] == [observation.SIZE, observation.NEWEST.size + 3]


def test_the_description_alone_reaches_the_engine_and_the_files(later):
    assert later["gifts"] == [300] * 4


def test_an_agent_gets_its_own_version_or_is_refused_by_name(later):
    assert later["widths"] == [observation.SIZE, *[observation.NEWEST.size + 3] * 2]
    assert all(part in later["refusal"] for part in ("the veteran", "version 1", "gift=300"))
