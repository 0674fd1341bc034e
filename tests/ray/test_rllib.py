import copy
from collections import Counter

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

from eights_env import Game, IllegalAction, history, observation
from eights_env.rllib import EightsMultiAgentEnv


@pytest.mark.parametrize("skip_forced", [False, True])
@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.parametrize("players", [2, 4])
def test_rllib_credits_each_seat_with_the_engines_rewards(players, reward, skip_forced):
    settings = {"rules": "must-play", "players": players, "target": 60}
    env = EightsMultiAgentEnv(settings | {"reward": reward, "skip_forced": skip_forced})
    for seed in range(3):
        obs, infos = env.reset(seed=seed)
        game, chance, owed = env.game.copy(), np.random.default_rng(seed), Counter()
        assert skip_forced or game.hands == Game(game.rules, seed).hands
        episode = MultiAgentEpisode(agent_to_module_mapping_fn=lambda *_: "shared")
        episode.add_env_reset(observations=obs, infos=infos)
        while not game.done:
            ((agent, parts),) = obs.items()
            assert agent == f"player_{game.current}"
            assert env.observation_spaces[agent].contains(parts)
            assert np.array_equal(parts["observations"], game.view().observation)
            assert list(np.flatnonzero(parts["action_mask"])) == list(game.legal_actions)
            action = chance.choice(game.legal_actions)
            obs, paid, ended, cut, infos = env.step({agent: action})
            episode.add_env_step(obs, {agent: action}, paid, infos, terminateds=ended, truncateds=cut)
            game.step(action)
            owed.update(dict(zip(env.possible_agents, game.rewards(reward), strict=True)))
            while skip_forced and len(game.legal_actions) == 1:
                game.step(game.legal_actions[0])
                owed.update(dict(zip(env.possible_agents, game.rewards(reward), strict=True)))
            assert ended["__all__"] == game.done
        assert any(owed.values())
        credited = {agent: part.get_return() for agent, part in episode.agent_episodes.items()}
        assert credited == pytest.approx(dict(owed))


def test_runners_and_runs_with_neighbouring_seeds_deal_different_matches():
    config = (
        PPOConfig()
        .environment(EightsMultiAgentEnv, disable_env_checking=True)
        .env_runners(num_env_runners=2, num_envs_per_env_runner=16, create_env_on_local_worker=True)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *agent, **more: "shared")
        .debugging(seed=0)
    )

    def deals(index, seed=0):
        runner = MultiAgentEnvRunner.__new__(MultiAgentEnvRunner)
        runner.make_module = lambda: setattr(runner, "module", None)  # RLlib has no network for a Dict space
        runner.__init__(config=config, worker_index=index)
        runner.env.reset(seed=seed + index)
        return [env.unwrapped.game.hands for env in runner.env.envs]

    first = deals(1)
    assert len({*first, *deals(2), *deals(1, seed=1), *deals(2, seed=1)}) == 4 * 16
    assert deals(1) == first


def test_copies_of_a_never_seeded_env_deal_their_own_matches():
    env = EightsMultiAgentEnv()
    env.reset()
    twins = [copy.deepcopy(env), copy.deepcopy(env)]
    assert twins[0].game.hands == env.game.hands
    for twin in twins:
        twin.reset()
    assert twins[0].game.hands != twins[1].game.hands


def test_float32_history_and_positions():
    env = EightsMultiAgentEnv({"observations": "float32", "history": 4})
    env.reset(seed=0, options={"position": "hands: 9H 8S / 3\ntop: 9C"})
    obs = env.step({"player_0": "9H"})[0]["player_1"]
    assert env.observation_spaces["player_1"].contains(obs)
    assert np.array_equal(obs["observations"], observation.scaled(env.game.view().observation))
    assert np.array_equal(obs["history"], history.from_view(env.game.view(), 4))
    assert obs["history"].any()


def test_bad_settings_and_moves_are_refused():
    with pytest.raises(ValueError, match="did you mean 'skip_forced'"):
        EightsMultiAgentEnv({"skip_force": True})
    env = EightsMultiAgentEnv()
    with pytest.raises(ResetNeeded):
        env.step({})
    ((agent, parts),) = env.reset(seed=1)[0].items()
    with pytest.raises(ValueError, match=f"none for {agent}"):
        env.step({})
    with pytest.raises(IllegalAction):
        env.step({agent: parts["action_mask"].argmin()})
