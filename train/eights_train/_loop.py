"""The training loop, top to bottom: play a rollout, let MaskablePPO learn from it, tend the league, and report.

Every process of a team runs it, each on its share of the games. They pool their gradients at each step, so
their networks stay the same. Playing and learning take turns: overlapping them makes rollouts one update stale,
which about doubles the decisions needed to reach a given strength.
"""

from collections.abc import Iterator
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import KVWriter, Logger

from eights_agents._policy import one_blas_thread
from eights_train._buffer import SeatRolloutBuffer
from eights_train._league_env import LeagueEnv
from eights_train._league_policy import LeaguePolicy
from eights_train._stage import Job, StageState
from eights_train._workers import Team

_FEWEST_MINIBATCHES = 4  # in a rollout, for two crews to share them
_LOGGED = {
    f"train/{name}": f"ppo/{name}"
    for name in ("entropy_loss", "value_loss", "approx_kl", "explained_variance", "learning_rate")
}


class LeaguePPO(MaskablePPO):
    """MaskablePPO that learns from every seat that it holds. The update is sb3-contrib's own."""

    policy: LeaguePolicy

    def __init__(self, state: StageState, env: LeagueEnv) -> None:
        stage, team, self._rng = state.stage, state.team, state.rng
        # A minibatch has a fixed cost that sharing it does not divide, so two crews each take one of their own.
        # The second's gradient is then one step old, which is little beside the ten that Adam averages over.
        crews = 2 if team.size % 2 == 0 and stage.rollout >= _FEWEST_MINIBATCHES * stage.minibatch else 1
        super().__init__(
            LeaguePolicy,
            env,
            policy_kwargs={"network": state.network, "team": team, "crews": crews},
            rollout_buffer_class=SeatRolloutBuffer,  # type: ignore[arg-type]
            rollout_buffer_kwargs={"impatience": stage.impatience, "rng": state.rng, "team": team},
            n_steps=stage.rollout // team.size,  # decisions, in all of this process's games together
            batch_size=stage.minibatch * crews // team.size,
            n_epochs=stage.epochs,
            learning_rate=lambda _: state.scheduled(stage.learning_rate),  # a stage may be counted in time
            gamma=stage.discount,
            gae_lambda=stage.gae_lambda,
            clip_range=stage.clip_range,
            vf_coef=1.0,
            seed=int(state.rng.integers(2**32)),
            device=state.job.device,
        )

    def collect_rollouts(
        self, env: Any, callback: Any, rollout_buffer: Any, n_rollout_steps: int, use_masking: bool = True
    ) -> bool:
        """Play until the learning seats have made `n_rollout_steps` decisions."""
        layers, turns = self.policy.frozen(), env.reset()
        rollout_buffer.reset()
        while rollout_buffer.pos < n_rollout_steps:
            actions, log_probs, values = self.policy.choose(layers, turns, self._rng)
            next_turns, rewards, done, _ = env.step(actions)
            rollout_buffer.add(turns, actions, log_probs, values, rewards, done)
            turns = next_turns
        rollout_buffer.compute_returns_and_advantage()
        self.num_timesteps += len(rollout_buffer.usable)
        return True


class _Diagnostics(KVWriter):
    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        self.latest = {name: float(key_values[key]) for key, name in _LOGGED.items() if key in key_values}


def rounds(state: StageState) -> Iterator[dict[str, float]]:
    """Train a stage, and yield measurements after each update. `state` can be saved at any yield."""
    stage, team, league, progress = state.stage, state.team, state.league, state.progress
    env = LeagueEnv(stage, state.job.config, league, state.rng, team.size)
    model, diagnostics = LeaguePPO(state, env), _Diagnostics()
    model.set_logger(Logger(None, [diagnostics]))
    state.adopt(model.policy.optimizer)

    # Off the clock: a few moves, which may have to compile, and the wait for the others to start.
    model.collect_rollouts(env, None, model.rollout_buffer, env.num_envs)
    state.start_clock()
    while progress.fraction < 1:
        model.ent_coef = state.scheduled(stage.entropy)
        before, own = progress.steps, model.num_timesteps
        model.learn(1, reset_num_timesteps=False)  # one rollout, and one update
        model.logger.dump()

        results = league.note(team.gather(env.take_results()))
        progress.steps += sum(team.gather(model.num_timesteps - own))
        if progress.steps // stage.snapshot_every > before // stage.snapshot_every:
            league.add_snapshot(state.network.tensors())

        state.read_clock()
        checked = state.check() if state.check_is_due() else {}
        rates = {f"league/{name}": rate for name, rate in league.win_rates().items()}
        yield (
            diagnostics.latest | checked | rates | {"games/stalled": results.stalled / max(results.hands, 1)}
        )


def follow(job: Job, team: Team) -> None:
    """A worker's part: the same loop, whose measurements and saving are left to the leader."""
    torch.set_num_threads(1)
    with one_blas_thread(), StageState(job, team) as state:
        for _ in rounds(state):
            pass
