"""How units are grouped into tasks for workers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eights_agents.arena._executors import tasks


@given(st.lists(st.sampled_from([0.001, 0.001, 0.1, 5.0]), max_size=200), st.integers(1, 3))
def test_tasks_bring_every_unit_back_once_and_in_order(seconds, workers):
    clock = [0.0]

    def play_units(units, roster, most_seconds):
        deadline = clock[0] + most_seconds
        for unit in units:
            if clock[0] < deadline:
                clock[0] += seconds[unit]
                yield unit

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks, "play_units", play_units)
        patch.setattr(tasks, "perf_counter", lambda: clock[0])
        units = iter(range(len(seconds)))
        found = list(tasks.in_order(units, list, lambda task: tasks.play_task(task, None), lambda: workers))
    assert found == list(range(len(seconds)))
