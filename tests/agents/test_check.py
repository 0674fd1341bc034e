"""`check` finds each planted fault, and only that one."""

import json
import random
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from eights_agents import arena
from eights_agents.arena._check import checking
from eights_agents.arena._check.phases import PHASES
from eights_env import View
from eights_env.cards import CALL, DRAW, NAME_SUIT, PASS

SITUATIONS = {
    "naming a suit": lambda view: NAME_SUIT in view.legal_actions,
    "facing a penalty": lambda view: view.penalty > 0,
    "an empty stock": lambda view: view.stock_size == 0,
    "having to pass": lambda view: view.legal_actions == (PASS,),
    "the call": lambda view: CALL in view.legal_actions,
}


@pytest.fixture(autouse=True)
def _few_matches(monkeypatch):
    monkeypatch.setattr(checking, "_MATCHES", 3)


def failures(checkup):
    return {each.name: each for each in checkup.findings if each.status == "failed"}


@pytest.mark.parametrize(
    "bot",
    [
        "easy",
        lambda view: view.legal_actions[0],
        lambda view: DRAW if DRAW in view.legal_actions else view.legal_actions[0],
    ],
    ids=["easy", "plays", "hoards"],
)
def test_a_sound_bot_passes_in_every_phase(bot):
    checkup = arena.check(bot)
    assert checkup.passed
    assert {each.name for each in checkup.findings if each.status == "ok"} >= {*PHASES, "repeating"}


@pytest.mark.parametrize("phase", SITUATIONS)
def test_a_fault_in_one_phase_is_found_with_its_position(phase):
    checkup = arena.check(lambda view: 99 if SITUATIONS[phase](view) else view.legal_actions[0])
    assert not checkup.passed
    assert phase in failures(checkup)
    for failure in failures(checkup).values():
        assert SITUATIONS[phase](View.from_text(failure.position))
        assert failure.position in str(checkup)


def test_given_rules_skip_the_phases_that_they_lack():
    checkup = arena.check(lambda view: 99 if view.penalty else view.legal_actions[0], "classic")
    assert checkup.passed
    assert {each.name for each in checkup.findings if each.status == "skipped"} >= {
        "facing a penalty",
        "the call",
    }


def test_a_bot_made_for_one_set_of_rules_is_checked_under_those(tmp_path):
    (bot := tmp_path / "bot.py").write_text(
        "from eights_env import Rules\nclass Bot:\n    only_rules = Rules.preset('must-play')\n"
        "    def act(self, view): return view.legal_actions[0]\n"
    )
    checkup = arena.check(bot)
    assert checkup.passed
    assert "must-play" in next(each.detail for each in checkup.findings if each.name == "the call")
    assert list(failures(arena.check(bot, "classic"))) == ["loading"]


def test_the_json_keeps_the_fields_of_version_1():
    stored = json.loads((Path(__file__).parents[1] / "fixtures" / "formats" / "check-v1.json").read_text())
    found = arena.check(
        lambda view: 99 if NAME_SUIT in view.legal_actions else view.legal_actions[0]
    ).to_dict()
    assert found.keys() >= stored.keys()
    assert found["findings"][0].keys() >= stored["findings"][0].keys()
    assert {each["name"] for each in found["findings"]} >= {each["name"] for each in stored["findings"]}
    assert all(View.from_text(each["position"]) for each in stored["findings"] if each["position"])


def test_unseeded_choices_do_not_repeat():
    rng = random.Random(1)
    assert list(failures(arena.check(lambda view: rng.choice(view.legal_actions)))) == ["repeating"]


def test_act_batch_is_checked_too():
    class Twofold:
        def act(self, view):
            return view.legal_actions[0]

        def act_batch(self, observations, masks):
            return masks[:, :DRAW].argmax(axis=1)

    (failure,) = failures(arena.check(Twofold())).values()
    assert failure.name == "act_batch"
    assert View.from_text(failure.position).legal_actions[0] >= DRAW


def test_quick_forced_moves_do_not_hide_slow_choices(monkeypatch):
    now = [0.0]

    def ponders(view):
        now[0] += 0.2 * (len(view.legal_actions) > 1)
        return view.legal_actions[0]

    monkeypatch.setattr(checking, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    speed = arena.check(ponders, "must-play").findings[-1]
    assert (speed.status, "200 ms a choice" in speed.detail) == ("warning", True)


def test_a_slow_first_move_does_not_hide_a_fault(monkeypatch):
    now = [0.0]

    class Bot:
        moves = 0

        def act(self, view):
            now[0], self.moves = 4.0, self.moves + 1
            assert self.moves < 5
            return view.legal_actions[0]

    monkeypatch.setattr(checking, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    assert not arena.check(Bot()).passed


def test_a_bot_is_asked_the_same_moves_on_a_slower_machine(monkeypatch):
    def asked(seconds):
        views = []
        monkeypatch.setattr(checking, "time", SimpleNamespace(perf_counter=lambda: seconds * len(views)))
        checkup = arena.check(lambda view: views.append(view) or view.legal_actions[0], "must-play")
        return next(each.detail for each in checkup.findings if each.name == "repeating")

    assert asked(1e-5) == asked(0.05) != asked(0.2)


def test_one_timeout_ends_the_check():
    asked = []
    checkup = arena.check(
        lambda view: asked.append(time.sleep(0.02)) or view.legal_actions[0], move_timeout=0.01
    )
    assert len(asked) == 1
    assert "speed" in failures(checkup)
