"""A name for each column of each version's features. docs/features.md says what they mean."""

from typing import NamedTuple


class FeatureNames(NamedTuple):
    position: tuple[str, ...]
    action: tuple[str, ...]


_SUIT_1 = """
length void next_length next_lacks next_room unseen draw_chance safe linked covered loose_ends points
previous_room
"""
_TABLE_1 = """
my_cards my_closeness my_last_card my_last_two next_cards next_closeness next_last_card next_last_two
previous_closeness later_closeness best_closeness my_eights have_eight next_eights unseen_eights
my_points next_points points_lead sharp_points_lead my_draw_twos next_draw_twos my_skips
stock stock_low stock_empty discards discards_low draw_eight_chance draw_rank_chance spent_eights
draw_points top_is_eight top_points stuck my_top_rank next_top_rank
drawn fitted naming penalty passed reshuffled reshuffles next_bluffs
stall_3 stall_12 stall_12_odd stall_40 stall_250
two_players three_players four_players players two_decks draw_limit voluntary_0 voluntary_2
empty_stock_1 empty_stock_2 has_draw_two has_skip no_eight_finish
points_match penalty_scoring score_lead my_target_near their_target_near at_stake to_win
"""
_LEAD_1 = """
empties_suit changes_suit no_turn turn_to_void their_gain my_way_out blocks partners rank_unseen
rank_draw_chance blocks_fully draw_two skip
"""


def _version_1() -> FeatureNames:
    suits = (f"suit{place}_{name}" for place in range(4) for name in _SUIT_1.split())
    kinds = "is_card", "is_eight", "is_suit", "is_draw", "is_pass", "card_points"
    return FeatureNames(
        (*suits, *_TABLE_1.split(), *(f"unused{index}" for index in range(7))),
        (*kinds, *(f"suit_{name}" for name in _SUIT_1.split()), *_LEAD_1.split()),
    )


NAMES = {1: _version_1()}
