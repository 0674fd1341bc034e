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
    found = measuring.samples(
        workloads, measuring.QUICK._replace(repeats=2, seconds=1.5), itertools.count().__next__
    )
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
        module("page").publish(
            {"sizes": table(("Check", "Target", "Met"), [(cell, "9x", "NO")], lines)}, page
        )
    after = page.read_text(encoding="utf-8")
    assert "| Check |\n| --- |\n| fresh figure |\n" in after
    assert "stale figure" not in after
    assert after.partition("## Threads")[2] == before.partition("## Threads")[2]
    assert (tmp_path / "images/speed.png").read_bytes().startswith(b"\x89PNG")
    for name, path in module("__main__").PAGES.items():
        assert f"<!-- {name} -->" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([0.996, 1.234, 0.0456], "1.0x (0.046-1.2)"),
        ([1, 9.96, 20, 30, 40, 12_345, 1e9], "30x (10-12,000)"),
    ],
)
def test_a_figure_is_a_median_with_its_spread_to_two_digits(module, values, shown):
    assert module("measuring").spread(values, "x") == shown


def test_the_reference_tables_are_those_of_the_stored_results(module):
    publishing = module("reference.publishing")
    for page, tables in publishing.tables().items():
        text = (publishing.DOCS / page).read_text(encoding="utf-8")
        for name, table in tables.items():
            assert f"<!-- {name} -->\n\n{table.markdown()}\n\n<!-- end -->" in text
