"""Self-play PPO on `Batch`, in one file. One network plays every seat, and learns from all of them.

python examples/ppo_self_play.py --out mine.safetensors
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch

from eights_agents import arena
from eights_agents.policy import Inputs, features
from eights_env import Batch, Rules
from eights_train import PolicyNetwork, seat_advantages


def parse_args(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__.splitlines()[0], formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--out", type=Path, help="a new weights file for the bot")
    add("--preset", default="must-play", help="the rules; each game is a single hand")
    add("--seed", type=int, default=1, help="for the deals, the weights and the moves")
    add("--iterations", type=int, default=100, help="rollouts, each followed by an update")
    add("--num-envs", type=int, default=2048, help="games at once")
    add("--num-steps", type=int, default=64, help="moves of each game in a rollout")
    add("--minibatch-size", type=int, default=2048, help="decisions for each gradient")
    add("--update-epochs", type=int, default=1, help="passes over a rollout")
    add("--learning-rate", type=float, default=2e-3, help="at the start; it falls to 0")
    add("--gamma", type=float, default=1.0, help="a discount teaches a loser to play for time")
    add("--gae-lambda", type=float, default=0.8, help="lower trusts the critic more")
    add("--clip-coef", type=float, default=0.2, help="how far an update may move a probability")
    add("--ent-coef", type=float, default=0.02, help="at the start; it falls to 0")
    add("--vf-coef", type=float, default=1.0, help="the weight of the critic's loss")
    add("--eval-games", type=int, default=20_000, help="hands against Easy at the end")
    args = parser.parse_args(argv)
    if args.out and (args.out.exists() or not args.out.parent.is_dir()):
        parser.error(f"--out must be a new file in a folder that exists, not {args.out}")
    return args


def main(argv: list[str] | None = None) -> arena.Result:
    args = parse_args(argv)
    rng = np.random.default_rng(args.seed)
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # the network is too small to gain from more

    rules = Rules.preset(args.preset, target=None)
    batch = Batch(rules, args.num_envs, seed=args.seed)
    network = PolicyNetwork()
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    grid = args.num_steps, args.num_envs

    for iteration in range(args.iterations):
        remaining = 1 - iteration / args.iterations
        optimizer.param_groups[0]["lr"] = remaining * args.learning_rate

        # Play. Each step is one move in every game, by whichever seat is to move there.
        seats = np.full(grid, -1)  # stays -1 where the move was forced: there is nothing to learn from it
        actions = np.zeros(grid, np.int64)
        log_probs, values = np.zeros(grid, np.float32), np.zeros(grid, np.float32)
        rewards, done = np.zeros((*grid, rules.players), np.float32), np.zeros(grid, bool)
        inputs = []
        for step in range(args.num_steps):
            observations, masks = batch.observe()
            actions[step] = masks.argmax(axis=1)
            (games,) = np.nonzero(masks.sum(axis=1) > 1)
            inputs.append(features(observations[games], masks[games]))
            with torch.no_grad():
                logits, value = network(inputs[-1])
            log_policy = logits.log_softmax(dim=1)
            action = log_policy.exp().multinomial(1)
            seats[step, games], actions[step, games] = batch.current[games], action[:, 0].numpy()
            log_probs[step, games] = log_policy.gather(1, action)[:, 0].numpy()
            values[step, games] = value.numpy()
            rewards[step], done[step] = batch.step(actions[step])

        # A decision leads to the same seat's next one, and a loss arrives on the winner's move.
        advantages, usable = seat_advantages(
            seats, values, rewards, done, gamma=args.gamma, gae_lambda=args.gae_lambda
        )

        # Flatten to the decisions, in the order in which `inputs` holds them.
        decided = seats >= 0
        b_inputs, b_actions = Inputs.concatenate(inputs), actions[decided]
        b_log_probs = torch.from_numpy(log_probs[decided])
        b_advantages = torch.from_numpy(advantages[decided])
        b_returns = torch.from_numpy((advantages + values)[decided])
        b_usable = np.flatnonzero(usable[decided])

        # Learn.
        for _ in range(args.update_epochs):
            minibatches = max(len(b_usable) // args.minibatch_size, 1)
            for chosen in np.array_split(rng.permutation(b_usable), minibatches):
                log_prob, entropy, value = network.evaluate(b_inputs.take(chosen), b_actions[chosen])
                advantage = b_advantages[chosen]
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                ratio = (log_prob - b_log_probs[chosen]).exp()
                clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
                policy_loss = -torch.min(advantage * ratio, advantage * clipped).mean()
                value_loss = (value - b_returns[chosen]).square().mean()
                loss = policy_loss + args.vf_coef * value_loss - remaining * args.ent_coef * entropy.mean()

                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimizer.step()

        if iteration % 20 == 0:
            print(
                f"iteration {iteration}: value loss {value_loss.item():.3f}, "
                f"entropy {entropy.mean().item():.3f}, {time.process_time():.0f} CPU-seconds",
                flush=True,
            )

    if args.out:
        network.save(args.out)
    # Self-play wins half its games however good it is, so only another player shows what it has learned.
    others = ["easy"] * (rules.players - 1)
    result = arena.run([network.agent(), *others], rules, games=args.eval_games, seed=args.seed + 1)
    mine = result.agents[0]
    print(result)
    print(f"{mine.stalled_hands / mine.hands:.1%} stalled; {time.process_time():.0f} CPU-seconds in all")
    return result


if __name__ == "__main__":
    main()
