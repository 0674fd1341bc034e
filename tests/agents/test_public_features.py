import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from eights_agents import load
from eights_agents.policy import Inputs, NumpyNetwork, feature_names, features
from eights_env import Batch, InputError, Rules, observation
from eights_env.cards import DRAW, NAME_SUIT, NUM_CARDS, PASS

MANUAL = Path(__file__).parents[2] / "docs" / "observation.md"
VERSIONS = (1, 2)
TABLES = [
    Rules(max_moves=80),
    Rules.preset("action", players=3, scoring="penalty", empty_stock="pass", finish_on_eight=False),
    Rules(players=4, decks=2, target=None, voluntary_draw="never", empty_stock="end", draw_limit=2),
    Rules(voluntary_draw="free"),
]


def played(rules, size=200, moves=41):
    batch, bot = Batch(rules, size, seed=2), load("random")
    bot.reset(2)
    for _ in range(moves):
        batch.step(bot.act_batch(*batch.observe()))
    return batch.observe()


@pytest.mark.parametrize("version", VERSIONS)
def test_each_column_has_its_own_name(version):
    inputs, names = features(*played(Rules(), 4), version), feature_names(version)
    assert len(set(names.position)) == len(names.position) == inputs.positions.shape[1]
    assert len(set(names.action)) == len(names.action) == inputs.action_features.shape[1]


def test_the_manual_explains_exactly_these_names():
    tables = MANUAL.read_text(encoding="utf-8").partition("# A suit")[2]
    explained = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|(.*?)\|", tables, re.MULTILINE)))
    names = {name for version in VERSIONS for part in feature_names(version) for name in part}
    assert sorted(explained) == sorted({re.sub(r"^suit\d?_", "", name) for name in names})


def expected_position(obs, rules):
    """Columns from every stretch of the vector, worked out afresh from what their names promise."""

    def read(name):
        return observation.read(obs, name)

    hand, sizes, left = read("hand").reshape(13, 4), read("hand_sizes"), read("moves_left")
    suit, rank, after = read("suit").argmax(), read("top_rank").argmax(), -1 if read("reversed") else 1
    after %= rules.players
    lengths = hand.sum(axis=0) - hand[6]
    others = sorted(np.delete(lengths, suit), reverse=True)
    need = max((rules.target or 0) - read("scores")[0], 1)
    return {
        "suit0_length": math.sqrt(lengths[suit]) / 2,
        "suit0_void": lengths[suit] == 0,
        "suit0_next_room": read("suit_room")[after, suit] / sizes[after],
        **{f"suit{place}_length": math.sqrt(length) / 2 for place, length in enumerate(others, 1)},
        "my_cards": sizes[0] / 20,
        "my_last_two": sizes[0] == 2,
        "next_cards": sizes[after] / 20,
        "next_last_card": sizes[after] == 1,
        "best_closeness": 2 / (1 + sizes[1 : rules.players].min()),
        "my_wilds": hand[6].sum() / 2,
        "have_wild": hand[6].any(),
        "my_penalty_cards": hand[0].sum() / 2 * bool(rules.draw_two_rank),
        "stock": read("stock_size") / 30,
        "stock_empty": read("stock_size") == 0,
        "discards": read("discards").sum() / 30,
        "spent_wilds": read("discards").reshape(13, 4)[6].sum() / 2,
        "top_is_wild": rank == 6,
        "stuck": lengths[suit] == 0 and (rank == 6 or not hand[rank].any()),
        "my_top_rank": hand[rank].sum() / 2,
        "drawn": read("drawn") > 0,
        "naming": read("naming"),
        "penalty": read("penalty") / 4,
        "reshuffles": read("reshuffles") / 7,
        "stall_12": math.exp(-left / 12),
        "stall_250": max(1 - left / 250, 0),
        "three_players": rules.players == 3,
        "players": rules.players / 6,
        "two_decks": rules.decks == 2,
        "never_draw": rules.voluntary_draw == "never",
        "free_draw": rules.voluntary_draw == "free",
        "empty_passes": rules.empty_stock == "pass",
        "empty_ends": rules.empty_stock == "end",
        "no_wild_finish": not rules.finish_on_eight,
        "penalty_scoring": rules.scoring == "penalty",
        "my_target_near": 30 / (30 + need) * bool(rules.target),
        "unused0": 0,
        "pack_cards": 1,
        "stock_share": read("stock_size") / (52 * rules.decks),
        "soft_penalty": math.tanh(read("penalty") / 8),
        "my_threat": 2 * hand[0].sum() / 8 * bool(rules.draw_two_rank),
        "top_penalty": 2 / 5 * (rank == 0 and bool(rules.draw_two_rank)),
    }


def expected_action(obs, rules, action):
    hand, (rank, suit) = observation.read(obs, "hand").reshape(13, 4), divmod(action, 4)
    plain, names_suit = action < NUM_CARDS and rank != 6, NAME_SUIT <= action < NAME_SUIT + 4
    suit = action - NAME_SUIT if names_suit else suit
    length, leads = hand[:, suit].sum() - hand[6, suit], plain or names_suit
    attacks = rank == 0 and bool(rules.draw_two_rank)
    return {
        "is_card": plain,
        "is_wild": rank == 6,
        "is_suit": names_suit,
        "is_draw": action == DRAW,
        "is_pass": action == PASS,
        "suit_length": leads * math.sqrt(length) / 2,
        "empties_suit": leads and length == plain,
        "changes_suit": leads and not observation.read(obs, "suit")[suit],
        "partners": (hand[rank].sum() - 1) / 2 if plain else 0,
        "is_penalty": attacks,
        "card_penalty": attacks * 2 / 5,
    }


@pytest.mark.parametrize("rules", TABLES)
def test_the_names_sit_on_the_right_columns(rules):
    obs, masks = played(rules, 100)
    inputs, names = features(obs, masks, 2), feature_names(2)
    rows = [
        *(
            (names.position, row, expected_position(obs[at], rules))
            for at, row in enumerate(inputs.positions)
        ),
        *(
            (names.action, row, expected_action(obs[at], rules, action))
            for at, action, row in zip(inputs.owners, inputs.actions, inputs.action_features, strict=True)
        ),
    ]
    for columns, row, expected in rows:
        found = {name: row[columns.index(name)] for name in expected}
        assert found == pytest.approx({name: float(value) for name, value in expected.items()}, abs=1e-5)
    first_width = len(feature_names().position)
    assert np.array_equal(features(obs, masks).positions, inputs.positions[:, :first_width])
    assert feature_names().position == names.position[:first_width]


def test_every_faithful_form_of_an_observation_gives_the_same_features():
    obs, masks = played(Rules())
    expected = features(obs, masks)
    for form in np.float32(obs / observation.HIGH), obs.astype(np.float32), obs.tolist():
        assert all(map(np.array_equal, features(form, masks != 0), expected))
    halves = [expected.take(part) for part in np.split(np.arange(len(obs)), 2)]
    assert all(map(np.array_equal, Inputs.concatenate(halves), expected))


@pytest.mark.parametrize(
    "alter",
    [
        lambda obs: (obs - obs.mean(axis=0)) / (obs.std(axis=0) + 1e-8),
        lambda obs: ((obs - obs.mean(axis=0)) / (obs.std(axis=0) + 1e-8)).astype(np.int8),
        lambda obs: obs / 104,
        lambda obs: obs.clip(0, 1),
        lambda obs: obs * 0,
        lambda obs: obs * np.nan,
        lambda obs: obs + np.int64(256),
    ],
)
def test_altered_observations_are_refused(alter):
    obs, masks = played(Rules())
    with pytest.raises(InputError, match="VecNormalize"):
        features(alter(obs), masks)


def test_unknown_versions_and_bots_without_a_network_are_refused():
    with pytest.raises(InputError, match="version"):
        feature_names(99)
    with pytest.raises(InputError, match="no network"):
        NumpyNetwork.load("easy")


def test_features_of_another_version_are_refused_with_the_right_one():
    with pytest.raises(InputError, match="version=2"):
        NumpyNetwork.load("normal")(features(*Batch(size=2, seed=1).observe()))


def test_the_network_runs_without_pytorch():
    code = """
import sys
from eights_agents import policy
from eights_env import Batch
obs, masks = Batch(size=8, seed=1).observe()
network = policy.NumpyNetwork.load("normal")
logits, values = network(policy.features(obs, masks, network.features_version))
assert ((logits > -1e9) == masks).all() and values.shape == (8,) and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
