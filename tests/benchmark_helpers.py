"""The benchmark's suite, with few enough games for a test."""

from dataclasses import replace

from eights_agents.benchmark._suites import SUITES


def shrunk(monkeypatch):
    tasks = (
        replace(task, panel=tuple(each._replace(games=40) for each in task.panel[:2]))
        for task in SUITES["eights-1"]
    )
    monkeypatch.setitem(SUITES, "eights-1", tuple(tasks))
