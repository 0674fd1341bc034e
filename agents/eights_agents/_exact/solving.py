"""An equilibrium by discounted counterfactual regret minimisation (Brown and Sandholm's DCFR)."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eights_agents._exact.equilibrium import Equilibrium, equilibrium_from
from eights_agents._exact.exploiting import RESULT_VERSION
from eights_agents._exact.tree import SEATS, Floats, SequenceForm, Tree, form_of, starts_of
from eights_env import Rules
from eights_env._rules import stored_fields
from eights_env._support import InputError, quoted

TOLERANCE, FINEST_TOLERANCE = 1e-4, 1e-6  # the saved probabilities are float32

_GAIN_POWER, _LOSS_KEPT, _AVERAGE_POWER = 1.5, 0.5, 2  # the paper's alpha = 1.5, beta = 0 and gamma = 2
_CHECK_EVERY = 10


@dataclass(frozen=True)
class Solution:
    """`value` is the leader's mean `win` reward under best play. It is off by at most `exploitability`."""

    rules: Rules
    value: float
    exploitability: float  # of `agent`
    iterations: int
    information_states: int
    histories: int
    agent: Equilibrium = field(repr=False)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the agent as a safetensors file, which `load` and every command take."""
        self.agent.save(path, overwrite)

    def to_dict(self) -> dict[str, Any]:
        """Return what `eights solve --json` writes."""
        figures = {name: value for name, value in vars(self).items() if name != "agent"}
        heading = {"format": "eights-solution", "version": RESULT_VERSION}
        return heading | figures | {"rules": stored_fields(self.rules)}


def solve(
    game: Tree | Rules | str = "tiny",
    *,
    tolerance: float = TOLERANCE,
    progress: Callable[[int, float], None] | None = None,
) -> Solution:
    """Iterate until the exploitability is within `tolerance`. `progress` is told the iterations and that figure."""
    is_number = isinstance(tolerance, int | float) and not isinstance(tolerance, bool)
    if not (is_number and FINEST_TOLERANCE <= tolerance <= 1):
        raise InputError(
            f"tolerance must be a number from {FINEST_TOLERANCE:f} to 1, not {quoted(tolerance)}"
        )
    form = form_of(game)
    learners, iterations = [_RegretMinimiser(form, seat) for seat in SEATS], 0
    while True:
        for _ in range(_CHECK_EVERY):
            iterations += 1
            for seat in SEATS:
                learners[seat].learn(learners[1 - seat].plan, iterations)
        strategies = [form.normalised(seat, learners[seat].total) for seat in SEATS]
        leader, dealer = form.best_rewards(strategies)
        gap = max((leader + dealer) / 2, 0.0)
        if progress:
            progress(iterations, gap)
        if gap <= tolerance:
            agent, value = equilibrium_from(form, strategies), (leader - dealer) / 2
            return Solution(
                form.rules, value, gap, iterations, form.information_states, form.histories, agent
            )


class _RegretMinimiser:
    """The regret minimiser of one seat. All its arrays are (sequences,)."""

    def __init__(self, form: SequenceForm, seat: int) -> None:
        self._form, self._seat = form, seat
        self._regrets = np.zeros(form.sizes[seat])
        self.total = np.zeros(form.sizes[seat])  # of its plans, the later ones weighing more
        self._match_regrets()

    def learn(self, other_plan: Floats, iteration: int) -> None:
        values, regrets = self._form.payoffs(self._seat, other_plan), self._regrets
        for layer in reversed(self._form.layers[self._seat]):
            own = values[layer.sequences]
            expected = np.add.reduceat(own * self._strategy[layer.sequences], starts_of(layer.counts))
            regrets[layer.sequences] += own - expected.repeat(layer.counts)
            np.add.at(values, layer.parents, expected)
        regrets *= np.where(regrets > 0, 1 - 1 / (iteration**_GAIN_POWER + 1), _LOSS_KEPT)
        self.total += iteration**_AVERAGE_POWER * self.plan
        self._match_regrets()

    def _match_regrets(self) -> None:
        self._strategy = self._form.normalised(self._seat, np.maximum(self._regrets, 0))
        self.plan = self._form.plan(self._seat, self._strategy)
