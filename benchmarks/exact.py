"""The figures of docs/benchmark.md: exact answers and their cost, and OpenSpiel's algorithms on `tiny`.

It fails if our exploitability of one of OpenSpiel's policies is not OpenSpiel's own.
"""

import argparse
import math
import resource
import time
from contextlib import contextmanager

import numpy as np
from open_spiel.python import policy, rl_agent_policy, rl_environment
from open_spiel.python.algorithms import cfr, exploitability, ismcts, mcts

from eights_agents import arena, exact
from eights_env.openspiel import BotAgent, PolicyAgent, load_game


@contextmanager
def row(name):
    cells, began = [], time.process_time()
    yield cells
    print(f"| {name} | {'; '.join(cells)} | {time.process_time() - began:.1f} |", flush=True)


def ours():
    exact.exploitability("easy", samples=2)  # so that compiling is not timed
    for preset in ("tiny", "small"):
        with row(f"`{preset}`: walk") as cells:
            tree = exact.Tree(preset)
            cells.append(f"{tree.histories:,} histories, {tree.information_states:,} information states")
        with row(f"`{preset}`: solve") as cells:
            solution = exact.solve(tree)
            cells.append(f"value {solution.value:.4f} after {solution.iterations} iterations")
        for agent in ("uniform", "easy"):
            with row(f"`{preset}`: `{agent}`") as cells:
                found = exact.exploitability(agent, tree)
                cells.append(f"exploitability {found.exploitability:.4f}")
                if not found.exact:
                    cells.append(f"{found.samples:,} samples, held out {found.held_out:.4f}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


def trained_cfr(game, iterations):
    solver = cfr.CFRPlusSolver(game)
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    return solver.average_policy()


def trained_nfsp(game, episodes):
    from open_spiel.python.pytorch import nfsp

    nfsp.set_seed(0)
    env = rl_environment.Environment(game, chance_event_sampler=rl_environment.ChanceEventSampler(seed=0))
    sizes = game.information_state_tensor_size(), game.num_distinct_actions()
    agents = [
        nfsp.NFSP(player, *sizes, [64], 100_000, anticipatory_param=0.1, min_buffer_size_to_learn=200)
        for player in range(2)
    ]
    for _ in range(episodes):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.observations["current_player"]].step(step).action])
        for agent in agents:
            agent.step(step)
    joint = rl_agent_policy.JointRLAgentPolicy(game, dict(enumerate(agents)), use_observation=False)
    average = nfsp.MODE.AVERAGE_POLICY
    with agents[0].temp_mode_as(average), agents[1].temp_mode_as(average):
        return policy.tabular_policy_from_callable(game, joint.action_probabilities)


def against_uniform(agent, games):
    result = arena.run([agent, "uniform"], rules="tiny", games=games, seed=0)
    first = result.agents[0]
    low, high = first.interval
    return (
        f"wins {first.win_rate:.1%} ({low:.1%} to {high:.1%}) of {result.games:,} against `uniform`, "
        f"{result.stalled_hands} stalled"
    )


def theirs(settings):
    game, tree = load_game("tiny"), exact.Tree("tiny")
    with row("OpenSpiel's exploitability of the uniform policy") as cells:
        cells.append(agreed(game, tree, policy.UniformRandomPolicy(game)))
    with row("ISMCTS, 30 simulations") as cells:
        rng = np.random.RandomState(0)  # the kind that it takes
        bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(random_state=rng), 2, 30, random_state=rng)
        cells.append(against_uniform(BotAgent(game, bot), settings.games))
    for name, train, amount in (
        (f"NFSP, {settings.episodes:,} episodes", trained_nfsp, settings.episodes),
        (f"CFR+, {settings.iterations} iterations", trained_cfr, settings.iterations),
    ):
        with row(name) as cells:
            found = train(game, amount)
            cells += agreed(game, tree, found), against_uniform(PolicyAgent(game, found), settings.games)


def agreed(game, tree, found):
    own = exact.exploitability(PolicyAgent(game, found), tree).exploitability
    other = exploitability.nash_conv(game, found) / 2
    if not math.isclose(own, other, abs_tol=1e-6):
        raise SystemExit(f"our exploitability is {own}, but OpenSpiel's is {other}")
    return f"exploitability {own:.6f} by ours, {other:.6f} by OpenSpiel's"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("ours", "openspiel"))
    parser.add_argument("--iterations", type=int, default=20, help="of CFR+")
    parser.add_argument("--episodes", type=int, default=20_000, help="of NFSP")
    parser.add_argument("--games", type=int, default=1000, help="in the arena")
    settings = parser.parse_args()
    print("| work | result | CPU-seconds |\n|---|---|---|")
    if settings.only != "openspiel":
        ours()
    if settings.only != "ours":
        theirs(settings)
