"""Whatever release 1.0 did under a seed, every later release does."""

import pytest
from release_1 import digests

import eights_agents
from eights_env import Rules

STORED = digests.read_json("digests.json")
TRAINED = digests.read_json("trained-bots.json")
CASES = digests.cases(STORED["rules"])


def test_every_case_is_pinned():
    assert CASES.keys() == STORED["cases"].keys()


@pytest.mark.parametrize("name", STORED["cases"])
def test_same_as_release_1(name):
    assert CASES[name]() == STORED["cases"][name]


@pytest.mark.parametrize("name", digests.TRAINED)
def test_frozen_bots_keep_their_files(name):
    assert digests.weights_hash(name) == TRAINED["sha256"][name]


@pytest.mark.parametrize("name", digests.TRAINED)
def test_frozen_bots_keep_their_probabilities(name):
    bot = eights_agents.load(name)
    for key, fields in STORED["rules"].items():
        assert digests.probabilities(bot, Rules(**fields)) == pytest.approx(TRAINED[name][key], abs=1e-4), key
