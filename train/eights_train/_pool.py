"""Who the learner plays: fixed opponents, itself and its past, with more of those that it does worst against."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eights_agents._policy import ModelConfig, Tensors
from eights_env._agent import BotFault, Player
from eights_train._agents import Agents
from eights_train._recipe import Stage
from eights_train._rounds import PAST, SELF

_MEMORY = 1000  # matches over which a result fades
_FLOOR = 0.25  # keeps a beaten opponent in the pool, so that beating it is not forgotten


@dataclass
class Results:
    """What ended in a stretch of play."""

    by_opponent: NDArray[np.float64]  # (members, 3) the matches, and the learner's total rewards and wins
    hands: int = 0
    stalled: int = 0


@dataclass
class Member:
    name: str
    # None for the learner itself. A fault ends the run, as wins by forfeit teach nothing.
    player: Player | None
    weight: float
    snapshot: Tensors | None = None
    reward: float = 0.0  # the learner's recent mean against it; 0 is a fair share
    win_rate: float = 0.0
    matches: int = 0


class OpponentPool:
    def __init__(
        self, stage: Stage, config: ModelConfig, agents: Agents, tensors: Tensors, rng: np.random.Generator
    ) -> None:
        self._stage, self._config, self._agents, self._rng = stage, config, agents, rng
        self.members: list[Member] = []
        with ExitStack() as opened:
            for name, weight in stage.opponents.items():
                if name.lower() == PAST:
                    self.members += [
                        self._frozen(tensors, weight / stage.snapshots) for _ in range(stage.snapshots)
                    ]
                elif name.lower() == SELF:
                    self.members.append(Member(SELF, None, weight))
                else:
                    player = opened.enter_context(agents.player(name, "the opponent"))
                    self.members.append(Member(name, player, weight))
                    player.reset(int(rng.integers(2**32)))  # as many bits as `np.random.seed` takes
            self._opened = opened.pop_all()
        self.costs = np.array([stage.decision_costs.get(m.name, 0) for m in self.members], np.float32)
        self._past = [index for index, member in enumerate(self.members) if member.name == PAST]
        self._weigh()

    @property
    def players(self) -> list[Player]:
        """Those of all members but the learner itself, in order."""
        return [member.player for member in self.members if member.player]

    def close(self) -> None:
        with suppress(BotFault):
            self._opened.close()

    def _frozen(self, tensors: Tensors, weight: float) -> Member:
        weights, seed = self._stage.weights(tensors, self._config), int(self._rng.integers(2**63))
        player = Player(self._agents.playing(weights, PAST, seed), PAST, trusted=True)
        return Member(PAST, player, weight, tensors)

    def add_snapshot(self, tensors: Tensors) -> None:
        """Put these weights in the place of the past version that is now beaten most easily."""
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
        self.critic_features = np.column_stack([rewards, 300 * self.costs]).astype(np.float32)

    def pick(self, count: int, seated: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return members for new matches, given those now seated. Long matches must not crowd out short ones."""
        wanted = self._shares * (len(seated) + count)
        short = np.maximum(wanted - np.bincount(seated, minlength=len(wanted)), 0) + 1e-9 * wanted
        bounds: NDArray[np.float64] = short.cumsum()
        draws: NDArray[np.float64] = bounds[-1] * self._rng.random(count)
        return bounds[:-1].searchsorted(draws, side="right")

    def record(self, by_opponent: NDArray[np.float64]) -> None:
        """Take in the results of all processes, laid out as in `Results`."""
        for member, (matches, rewards, wins) in zip(self.members, by_opponent.tolist(), strict=True):
            if member.player and matches:
                member.matches += int(matches)
                rate = matches / min(member.matches, max(_MEMORY, matches))
                member.reward += rate * (rewards / matches - member.reward)
                member.win_rate += rate * (wins / matches - member.win_rate)
        self._weigh()

    def win_rates(self) -> dict[str, float]:
        """Return the learner's recent win rate against each member; for its past, the worst."""
        best_first = sorted(self.members, key=lambda member: -member.win_rate)
        return {member.name: member.win_rate for member in best_first if member.matches}

    def state(self) -> tuple[list[Tensors], list[list[float]]]:
        """Return the snapshots and the standings, for `restore`."""
        snapshots = [member.snapshot for member in self.members if member.snapshot]
        return snapshots, [[member.reward, member.win_rate, member.matches] for member in self.members]

    def restore(self, snapshots: list[Tensors], standings: list[list[float]]) -> None:
        for index, tensors in zip(self._past, snapshots, strict=True):
            self.members[index] = self._frozen(tensors, self.members[index].weight)
        for member, (reward, win_rate, matches) in zip(self.members, standings, strict=True):
            member.reward, member.win_rate, member.matches = reward, win_rate, int(matches)
        self._weigh()
