"""That the benchmarks count and report truly. How fast anything is, they alone say."""

import importlib
import itertools
import shutil
from pathlib import Path

import pytest

from eights_env import env

ROOT = Path(__file__).parent.parent


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: importlib.import_module(f"benchmarks.{name}")


def test_repeats_are_interleaved_and_rates_are_decisions_over_time(module):
    measuring, calls = module("measuring"), []
    workloads = {name: lambda name=name: calls.append(name) or 10 * len(name) for name in ("a", "bb")}
    found = measuring.samples(workloads, measuring.Effort(2, 1.5, 0, 0), itertools.count().__next__)
    assert calls == ["a", "bb"] * 3
    assert found == {"a": [5, 5], "bb": [10, 10]}


def test_the_pettingzoo_loop_counts_only_players_decisions(module):
    aec = env(players=3)
    decisions = module("peers").pettingzoo_loop(aec)()
    assert decisions == sum(result.moves for result in aec.game.results)


def test_both_openspiel_loops_play_the_same_games_and_the_count_for_its_bots_agrees(module):
    peers = module("peers")
    listed, observed = ([play() for _ in range(100)] for play in map(peers.openspiel, (False, True)))
    assert listed == observed
    assert peers.openspiel_bots()() == pytest.approx(sum(listed), rel=0.1)


def test_publishing_rewrites_only_the_sections_measured(module, tmp_path):
    page, table = Path(shutil.copy(ROOT / "docs/speed.md", tmp_path)), module("measuring").Table
    (tmp_path / "images").mkdir()
    before = page.read_text(encoding="utf-8")
    lines = {"Numba": {1: 2.0, 4: 8.0}, "NumPy": {1: 1.0, 4: 3.0}}
    for cell in ("stale figure", "fresh figure"):
        module("page").publish({"sizes": table(("Check",), [(cell,)], lines)}, page)
    after = page.read_text(encoding="utf-8")
    assert "| fresh figure |" in after
    assert "stale figure" not in after
    assert after.partition("## Threads")[2] == before.partition("## Threads")[2]
    assert (tmp_path / "images/speed.png").read_bytes().startswith(b"\x89PNG")
    assert all(f"<!-- {name} -->" in before for name in module("__main__").SECTIONS)
