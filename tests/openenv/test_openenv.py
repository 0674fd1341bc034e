"""`eights openenv`, through OpenEnv's own client. `make test-openenv` runs this where OpenEnv is installed."""

import asyncio
import re
import subprocess
import sys

import gymnasium
import httpx
import pytest
from openenv.core import GenericEnvClient

from eights_env import InputError, Rules, text
from eights_env.cards import PASS
from eights_env.openenv import EightsAction, EightsEnvironment, make_app

RULES = Rules.preset("action", players=3, target=None)


@pytest.fixture(scope="module")
def url():
    words = ["openenv", "easy", "random", "--rules=action", "--set=target=none", "--seed=1", "--port=0"]
    with subprocess.Popen(
        [sys.executable, "-m", "eights_app", *words], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()


async def episode(url, together, **reset):
    """The prompts and the total reward of playing the first legal move each time."""
    async with GenericEnvClient(base_url=url) as env:
        result, prompts, total = await env.reset(**reset), [], 0.0
        await together.wait()
        while not result.done:
            prompts.append(result.observation["prompt"])
            result = await env.step({"message": f"I choose **{result.observation['legal_moves'][0]}**."})
            total += result.reward
        return prompts, total


def episodes(url, resets):
    async def all_at_once():
        together = asyncio.Barrier(len(resets))
        return await asyncio.gather(*(episode(url, together, **reset) for reset in resets))

    return asyncio.run(all_at_once())


def test_episodes_at_once_equal_the_engines_own(url):
    served = episodes(url, [{"seed": seed} for seed in range(24)])
    env = gymnasium.make(
        "CrazyEights-v1", rules=RULES, opponents=["easy", "random"], skip_forced=True
    ).unwrapped
    for seed, (prompts, total) in enumerate(served):
        env.reset(seed=seed)
        for prompt in prompts:
            view = env.game.view(env.seat)
            assert prompt.startswith(text.prompt(view))
            assert len(view.legal_actions) != 1
            env.step((*view.legal_actions, PASS)[0])
        assert env.game.done
        assert total == env.game.rewards()[env.seat]
    assert {total for _, total in served} >= {1, -0.5}


def test_sessions_without_a_seed_get_different_deals(url):
    assert len({prompts[0] for prompts, _ in episodes(url, [{}] * 8)}) == 8


def test_refused_replies_are_explained_and_then_forfeit(url):
    with GenericEnvClient(base_url=url).sync() as env:
        with pytest.raises(RuntimeError, match="'opponents' is not one of them"):
            env.reset(opponents="hard")
        first = env.reset(seed=3, episode_id="e").observation["prompt"]
        for _ in range(2):
            result = env.step({"message": "Hello"})
            assert (result.done, result.reward, result.observation["error"]) == (
                False,
                0,
                "Your reply names no move.",
            )
            assert result.observation["prompt"].startswith(f"{first}\n\nYour reply names no move.")
        result = env.step({"message": "Hello"})
        assert (result.done, result.reward) == (True, -1)
        assert env.state() == {"episode_id": "e", "step_count": 3}


def test_a_match_that_ends_before_any_choice_still_pays():
    env = EightsEnvironment("tiny")
    openings = (env.reset(seed) for seed in range(100))
    opening = next(each for each in openings if each.legal_moves == ["pass"])
    assert not opening.done
    last = env.step(EightsAction(message="anything"))
    assert (last.done, abs(last.reward)) == (True, 1)


def test_a_step_over_plain_http_is_refused_with_its_cause(url):
    answer = httpx.post(f"{url}/step", json={"action": {"message": "draw"}}, trust_env=False)
    assert answer.status_code == 400
    assert "reset" in answer.json()["detail"]


def test_a_bad_setting_is_refused_before_serving():
    with pytest.raises(InputError, match="unknown agent 'esy'"):
        make_app(opponents="esy")
