"""The runs that release 1.1 left in tests/fixtures/release-1.1, and how its figures are read.

`make_fixtures.py` and the tests both use these, so they name only what that release offers.
"""

import dataclasses
from functools import partial
from pathlib import Path

import numpy as np

from eights_agents import arena
from eights_env import Batch, Rules

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "release-1.1"
FORMATS = FIXTURES.parent / "formats"

ONE_HAND = Rules(target=None)
HOUSE_RULES = Rules.preset("mau-mau", players=3, target=30, penalty_cards={"KS": 4}, stacking=False)

# Files are named from the working folder, so that no fixture holds a path.
STOPPED_RUNS = {
    "arena-built-in": partial(arena.run, ["watcher", "random"], ONE_HAND, games=17_000, seed=41),
    "arena-file-bot": partial(
        arena.run, ["bots/ann.py:Bot", "easy"], ONE_HAND, games=8, seed=42, record="matches.jsonl"
    ),
    "compare-built-in": partial(arena.compare, "easy", "easy", ONE_HAND, margin=0.012, seed=43),
    "compare-file-bot": partial(arena.compare, "bots/ann.py:Bot", "uniform", ONE_HAND, max_games=12, seed=44),
}

RESULT_FIELDS = (
    *("seed", "complete", "games", "deals", "hands", "moves", "forfeits", "blocked_hands", "stalled_hands"),
    *("moves_per_hand", "median_hand_moves", "p95_hand_moves", "head_to_head", "seat_win_rates"),
    *("verdict", "margin", "error", "games_per_pairing"),
)
AGENT_FIELDS = (
    *("name", "games", "hands", "stalled_hands", "moves", "win_rate", "interval", "rating", "in_panel"),
    *("flagged", "win_rate_without_flagged", "points_per_hand", "needless_draws", "largest_hand"),
    *("forfeits", "forfeits_by_cause"),
)


def flattened(value, path=""):
    """Return nested dicts and lists as one dict, from each path such as `/agents/0/name` to its value."""
    if dataclasses.is_dataclass(value):
        value = dataclasses.asdict(value)
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    return {
        at: leaf for key, inner in value.items() for at, leaf in flattened(inner, f"{path}/{key}").items()
    }


def figures(result):
    """Return the documented figures of an arena result, a comparison or a league, flattened."""
    found = {name: getattr(result, name) for name in RESULT_FIELDS if hasattr(result, name)}
    agents = [{name: getattr(agent, name) for name in AGENT_FIELDS} for agent in result.agents]
    return flattened(found | {"agents": agents, "rules": result.rules.to_dict()})


def positions(rules=ONE_HAND):
    """Return the observations (12, size) and masks (12, 59) of seeded matches, a few moves in."""
    batch = Batch(rules, 12, seed=5)
    for _ in range(6):
        batch.step(batch.observe()[1].argmax(axis=1))
    return batch.observe()


def legal_probabilities(probabilities, masks):
    """Return the probabilities of the legal actions, as a flat list."""
    return np.asarray(probabilities, dtype=float)[masks.astype(bool)].round(6).tolist()


def model_probabilities(model):
    """Return what a MaskablePPO model makes of `positions()`."""
    observations, masks = positions()
    distribution = model.policy.get_distribution(model.policy.obs_to_tensor(observations)[0], masks)
    return legal_probabilities(distribution.distribution.probs.detach(), masks)


def bot_probabilities(bot, rules=ONE_HAND):
    """Return what a trained bot makes of `positions(rules)`."""
    observations, masks = positions(rules)
    return legal_probabilities(bot.probabilities(observations, masks), masks)
