"""A name for each column of each version's features. docs/observation.md says what they mean."""

from typing import NamedTuple


class FeatureNames(NamedTuple):
    position: tuple[str, ...]
    action: tuple[str, ...]


_SUIT = """
length void next_length next_lacks next_room unseen draw_chance safe linked covered loose_ends points
previous_room
"""
_TABLE = """
my_cards my_closeness my_last_card my_last_two next_cards next_closeness next_last_card next_last_two
previous_closeness later_closeness best_closeness my_wilds have_wild next_wilds unseen_wilds
my_points next_points points_lead sharp_points_lead my_penalty_cards next_penalty_cards my_skips
stock stock_low stock_empty discards discards_low draw_wild_chance draw_rank_chance spent_wilds
draw_points top_is_wild top_points stuck my_top_rank next_top_rank
drawn fitted naming penalty passed reshuffled reshuffles next_bluffs
stall_3 stall_12 stall_12_odd stall_40 stall_250
two_players three_players four_players players two_decks draw_limit never_draw free_draw
empty_passes empty_ends has_penalties has_skips no_wild_finish
points_match penalty_scoring score_lead my_target_near their_target_near at_stake to_win
"""
_LEAD = """
empties_suit changes_suit no_turn turn_to_void their_gain my_way_out blocks partners rank_unseen
rank_draw_chance blocks_fully is_penalty skip
"""
# Version 2 adds these.
_PACK = """
pack_cards pack_suits wild_share stock_share penalty_share stacking soft_penalty
my_threat my_worst next_threat next_worst next_armed unseen_threat unseen_worst top_penalty playable_threat
"""
_ATTACK = (
    "card_penalty pending pending_lands reply_chance reply_threat reply_worst my_follow_up can_follow_up"
)
_CONTROL = """
known my_blocks can_block their_blocks my_own_suits their_own_suits my_own_ranks their_own_ranks
my_draw_fits my_draws my_draw_fails my_draw_is_wild more_cards safe_lead next_honest hand_age
"""
_REPLIES = """
draw_fits draws draw_fails draw_is_wild replies forces_pass
reply_blocks_me any_reply_blocks_me i_block_reply i_block_every_reply
drawn_blocks_me any_drawn_blocks_me i_block_drawn i_block_every_drawn next_blocks their_blocks_after
"""

_FIRST = FeatureNames(
    (
        *(f"suit{place}_{name}" for place in range(4) for name in _SUIT.split()),
        *_TABLE.split(),
        *(f"unused{index}" for index in range(7)),
    ),
    (
        *("is_card", "is_wild", "is_suit", "is_draw", "is_pass", "card_points"),
        *(f"suit_{name}" for name in _SUIT.split()),
        *_LEAD.split(),
    ),
)
_SECOND = FeatureNames(
    (*_FIRST.position, *_PACK.split(), *_CONTROL.split()),
    (*_FIRST.action, *_ATTACK.split(), *_REPLIES.split()),
)
NAMES = {1: _FIRST, 2: _SECOND}
