"""Who the learner plays: fixed opponents, itself and its past, with more of those that it does worst against."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots import BatchedAgent
from eights_agents._policy import Floats, ModelConfig, PolicyAgent, Tensors
from eights_env._agent import BotFault, Player
from eights_train._recipe import Stage

SELF, PAST = "self", "past"

_MEMORY = 1000  # matches over which a result fades
_FLOOR = 0.25  # keeps a beaten opponent in the league, so that beating it is not forgotten


class Results(NamedTuple):
    """Of some play."""

    opponents: NDArray[np.int64]  # for each finished match, who was played
    rewards: Floats  # and the learner's reward
    hands: int
    stalled: int


class Member:
    def __init__(self, name: str, agent: Any, weight: float) -> None:
        """`agent` is None for the learner itself. Its faults end the run, since wins by forfeit teach nothing."""
        self.name, self.agent, self.weight = name, agent, weight
        self.player = Player(agent, f"the opponent {name}")
        self.built_in = isinstance(agent, BatchedAgent)
        self.reward = 0.0  # the learner's recent mean against it; 0 is a fair share
        self.win_rate, self.matches = 0.0, 0

    def reset(self, seed: int) -> None:
        try:
            self.player.reset(seed)
        except BotFault:  # a bot may count on the arena's 32 bits, as `np.random.seed` does
            self.player.reset(seed % 2**32)


class League:
    def __init__(
        self,
        stage: Stage,
        config: ModelConfig,
        find: Callable[[str], Any],
        tensors: Tensors,
        rng: np.random.Generator,
    ) -> None:
        self._stage, self._config, self._rng = stage, config, rng
        self.members: list[Member] = []
        for name, weight in stage.opponents.items():
            if name.lower() == PAST:
                share = weight / stage.snapshots
                self.members += [self._frozen(tensors, share) for _ in range(stage.snapshots)]
            elif name.lower() == SELF:
                self.members.append(Member(SELF, None, weight))
            else:
                self.members.append(Member(name, find(name), weight))
                self.members[-1].reset(int(rng.integers(2**63)))
        self.is_self = np.array([member.agent is None for member in self.members])
        self.is_built_in = np.array([member.built_in for member in self.members])
        self.costs = np.array([stage.decision_costs.get(m.name, 0) for m in self.members], np.float32)
        self._past = [index for index, member in enumerate(self.members) if member.name == PAST]
        self._weigh()

    def close(self) -> None:
        for member in self.members:
            with suppress(BotFault):
                member.player.close()

    def _frozen(self, tensors: Tensors, weight: float) -> Member:
        agent = PolicyAgent(self._stage.weights(tensors, self._config), int(self._rng.integers(2**63)))
        return Member(PAST, agent, weight)

    def add_snapshot(self, tensors: Tensors) -> None:
        """It takes the place of the past version that is now beaten most easily."""
        if self._past:
            weakest = max(self._past, key=lambda index: self.members[index].reward)
            self.members[weakest] = self._frozen(tensors, self.members[weakest].weight)
            self._weigh()

    def _weigh(self) -> None:
        """Work out the share of the matches that each member should have."""
        given, rewards = np.array([(member.weight, member.reward) for member in self.members]).T
        weights = given * (_FLOOR + (1 - rewards) / 2) ** self._stage.focus
        self._shares = weights / weights.sum()
        # (members, 2) for the critic, which cannot tell whom it is playing from the cards.
        self.critic_notes = np.column_stack([rewards, 300 * self.costs]).astype(np.float32)

    def pick(self, count: int, seated: NDArray[np.int64]) -> NDArray[np.int64]:
        """Opponents for new matches, given those now seated. Long matches must not crowd out short ones."""
        wanted = self._shares * (len(seated) + count)
        short = np.maximum(wanted - np.bincount(seated, minlength=len(wanted)), 0) + 1e-9 * wanted
        bounds: NDArray[np.float64] = short.cumsum()
        draws: NDArray[np.float64] = bounds[-1] * self._rng.random(count)
        return bounds[:-1].searchsorted(draws, side="right")

    def note(self, parts: Sequence[Results]) -> Results:
        """Take in each process's results, and return them as one."""
        played, earned, hands, stalled = zip(*parts, strict=True)
        opponents, rewards = np.concatenate(played), np.concatenate(earned)
        for index in np.unique(opponents[~self.is_self[opponents]]):
            member, results = self.members[index], rewards[opponents == index]
            member.matches += len(results)
            rate = len(results) / min(member.matches, max(_MEMORY, len(results)))
            member.reward += rate * (float(results.mean()) - member.reward)
            member.win_rate += rate * (float(results.clip(0).mean()) - member.win_rate)
        self._weigh()
        return Results(opponents, rewards, sum(hands), sum(stalled))

    def win_rates(self) -> dict[str, float]:
        """The learner's recent rate against each; for its past, the worst."""
        best_first = sorted(self.members, key=lambda member: -member.win_rate)
        return {member.name: member.win_rate for member in best_first if member.matches}

    def state(self) -> tuple[list[Tensors], list[list[float]]]:
        snapshots = [self.members[index].agent.weights.networks[0].tensors for index in self._past]
        return snapshots, [[member.reward, member.win_rate, member.matches] for member in self.members]

    def restore(self, snapshots: list[Tensors], standings: list[list[float]]) -> None:
        for index, tensors in zip(self._past, snapshots, strict=True):
            self.members[index] = self._frozen(tensors, self.members[index].weight)
        for member, (reward, win_rate, matches) in zip(self.members, standings, strict=True):
            member.reward, member.win_rate, member.matches = reward, win_rate, int(matches)
        self._weigh()
