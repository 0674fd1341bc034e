"""The end of a hand: points, winners, scores and rewards."""

from eights_env._engine.cardsets import RANK_CARDS, count, has
from eights_env._engine.primitives import Ints, PackedRules, State, least, popcount, rule, where
from eights_env._engine.state import FORFEITED, PENALTY, WIN_REWARD, WINS

# By rank, from 2 to the ace. The wild rank's points are an option.
FACE_POINTS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 1)
# The cards whose points have each binary digit: a hand is then summed with four counts.
_ONES, _TWOS, _FOURS, _EIGHTS = (
    sum(RANK_CARDS << 4 * rank for rank, points in enumerate(FACE_POINTS) if points & digit)
    for digit in (1, 2, 4, 8)
)
_BEYOND_ANY_SCORE = 1 << 30


@rule
def points_of(rules: PackedRules, once: Ints, twice: Ints) -> Ints:
    """Return the points that a pile of cards is worth."""
    wild_cards = count(once & rules.wild_cards, twice & rules.wild_cards)
    once, twice = once & ~rules.wild_cards, twice & ~rules.wild_cards
    return (
        count(once & _ONES, twice & _ONES)
        + 2 * count(once & _TWOS, twice & _TWOS)
        + 4 * count(once & _FOURS, twice & _FOURS)
        + 8 * count(once & _EIGHTS, twice & _EIGHTS)
        + rules.eight_points * wild_cards
    )


@rule
def points_held(g: State, rules: PackedRules, seat: Ints) -> Ints:
    return points_of(rules, g.hand[seat], g.hand2[seat])


@rule
def gain(g: State, rules: PackedRules, seat: Ints) -> Ints:
    """Return what the hand that has just ended adds to a seat's score."""
    if rules.scoring == PENALTY:
        return points_held(g, rules, seat) * (g.ending != FORFEITED)
    return has(g.hand_winners, seat) * (1 if rules.scoring == WINS else g.share) * (g.ending != FORFEITED)


@rule
def _lowest_so_far(lowest: Ints, seats: Ints, value: Ints, seat: int) -> tuple[Ints, Ints]:
    """Keep a running minimum, and a mask of the seats that have it."""
    return least(lowest, value), where(value < lowest, 0, seats) | where(value <= lowest, 1 << seat, 0)


@rule
def end_hand(g: State, rules: PackedRules) -> None:
    """Find the hand's winners, update the scores, and end the match if it is decided.

    A player who went out holds no points, so the fewest points win however the hand ended.
    """
    fewest, winners, total = _BEYOND_ANY_SCORE, 0, 0
    for seat in range(rules.players):
        points = points_held(g, rules, seat)
        fewest, winners = _lowest_so_far(fewest, winners, points, seat)
        total = total + points
    g.hand_winners = winners
    g.share = total // popcount(winners) - fewest
    g.naming = g.penalty = 0

    best, leaders, over = _BEYOND_ANY_SCORE, 0, g.hand_number + 1 >= rules.max_hands
    for seat in range(rules.players):
        score = g.score[seat] + gain(g, rules, seat)
        g.score[seat] = score
        best, leaders = _lowest_so_far(best, leaders, score if rules.scoring == PENALTY else -score, seat)
        over = over | (score >= rules.target)
    g.winners = where(over, leaders, 0) if rules.target else winners


@rule
def forfeit(g: State, rules: PackedRules) -> None:
    """End the match with the mover as its only loser. Scores stay as they are."""
    g.winners = g.hand_winners = (1 << rules.players) - 1 & ~(1 << g.current)
    g.ending = FORFEITED
    g.naming = g.penalty = 0


@rule
def reward(g: State, rules: PackedRules, seat: int, kind: int) -> Ints:
    """Return a seat's reward for the hand that has just ended. A forfeit is paid as a lost match."""
    winners = popcount(g.winners)
    won = has(g.winners, seat)
    decided = (winners > 0) & (winners < rules.players)
    for_match = where(decided, where(won, 1, -1), 0) / where(won, winners, rules.players - winners)
    if kind == WIN_REWARD:
        return for_match

    lead = rules.players * gain(g, rules, seat)
    for other in range(rules.players):
        lead = lead - gain(g, rules, other)
    unit = (rules.players - 1) * (1 if rules.scoring == WINS else 100)
    return where(g.ending == FORFEITED, for_match, (-lead if rules.scoring == PENALTY else lead) / unit)
