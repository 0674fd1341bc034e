"""The benchmark's suite, with few enough games and positions for a test."""

from dataclasses import replace

from eights_agents.benchmark._suites import LATEST, SUITES


def shrunk(monkeypatch, games=100):
    tasks = (
        replace(
            task,
            panel=tuple(each._replace(games=games) for each in task.panel[:2]),
            positions=min(task.positions, 200),
        )
        for task in SUITES[LATEST]
    )
    monkeypatch.setitem(SUITES, LATEST, tuple(tasks))
