"""What the critic is told about hidden cards. It steadies learning, and never reaches the choice of a move."""

import math

import numpy as np
from numpy.typing import NDArray

from eights_agents._policy import Floats
from eights_env._engine.api import (
    SUIT_CARDS,
    Records,
    count,
    fitting_cards,
    kernel,
    points_held,
    seat_after,
)

HIDDEN_WIDTH = 16
POINTS_LEAD = 10  # the column that is positive for a seat that holds the fewest points


@kernel
def fill_critic_features(states: Records, packed: Records, rows: NDArray[np.int64], out: Floats) -> None:
    """Fill the first HIDDEN_WIDTH columns of (rows, CRITIC_WIDTH), for the seats to move."""
    rules = packed[0]
    for index in range(len(rows)):
        g, row = states[rows[index]], out[index]
        seat = seat_after(rules, g.current, g.direction)
        wild = rules.wild_cards
        hand, hand2, mine = g.hand[seat], g.hand2[seat], g.hand[g.current] & ~wild
        suits, in_my_voids, lacked_of_mine = 0, 0, 0
        for suit in range(4):
            cards = SUIT_CARDS << suit & ~wild
            theirs = count(hand & cards, hand2 & cards)
            suits += theirs > 0
            in_my_voids += theirs * (mine & cards == 0)
            lacked_of_mine += count(mine & cards, 0) * (theirs == 0)
        fitting = fitting_cards(g, rules) & ~wild
        eights, answers = count(hand & wild, hand2 & wild), count(hand & fitting, hand2 & fitting)
        row[0], row[1], row[2], row[3] = eights, eights > 0, math.sqrt(answers) / 2, answers == 0
        row[4], row[5], row[6] = suits / 2, suits <= 1, suits == 4
        row[7], row[8] = math.sqrt(in_my_voids) / 2, math.sqrt(lacked_of_mine) / 2
        row[9] = hand & ~wild == 0

        fewest_points, all_points, all_eights, nearest = 1 << 20, 0, 0, 127
        for other in range(rules.players):
            if other != g.current:
                points = points_held(g, rules, other)
                fewest_points, all_points = min(fewest_points, points), all_points + points
                all_eights += count(g.hand[other] & wild, g.hand2[other] & wild)
                nearest = min(nearest, count(g.hand[other] & ~wild, g.hand2[other] & ~wild))
        row[POINTS_LEAD] = math.tanh((fewest_points - points_held(g, rules, g.current)) / 30)
        row[11], row[12], row[13] = all_points / 200, all_eights / 2, 2 / (1 + nearest)
        stock = max(count(g.stock, g.stock2), 1)
        row[14] = 3 * count(g.stock & wild, g.stock2 & wild) / stock
        row[15] = count(g.stock & fitting, g.stock2 & fitting) / stock
