import pytest
from hypothesis import given
from hypothesis import strategies as st

from eights_env import InputError
from eights_env.cards import (
    NUM_ACTIONS,
    RANK_NAMES,
    RANKS,
    SUIT_NAMES,
    action_text,
    cards_text,
    parse_action,
    parse_card,
    parse_cards,
    parse_suit,
)

PIECES = st.sampled_from([*"9TAHS♥ ,[]'(\u017f\u212a", "10", "ace", " of ", "the ", "spades", "and", "hand"])
SPELLINGS = [
    lambda rank, suit: f"{rank}{suit[0]}",
    lambda rank, suit: f"{suit[0]}{rank}",
    lambda rank, suit: f"{rank.replace('T', '10')}{'♣♦♥♠'[SUIT_NAMES.index(suit)]}",
    lambda rank, suit: f"{RANK_NAMES[rank]} of {suit}",
    lambda rank, suit: f"the {rank} of {suit}",
]
LISTS = [" ".join, ", ".join, " and ".join, str, lambda cards: str(tuple(cards))]


def test_ids_are_fixed():
    ids = [0, 1, 30, 35, 51, *range(52, 59)]
    assert cards_text(ids) == "2C 2D 9H TS AS draw pass clubs diamonds hearts spades call"
    assert [parse_action(action_text(action)) for action in range(NUM_ACTIONS)] == list(range(NUM_ACTIONS))


@pytest.mark.parametrize(
    "text", ["TH", "th", "10h", " 10 H ", "10♥", "T♡", "10♥️", "HT", "h10", "Ten of Hearts", "[10♥]", "'TH'"]
)
def test_card_spellings(text):
    assert parse_card(text) == 34


@pytest.mark.parametrize("text", ["hearts", "Heart", "H", "♥"])
def test_suit_spellings(text):
    assert parse_suit(text) == 2


@pytest.mark.parametrize("text", ["", "1H", "11H", "9", "9H 8S", "9X", "draw", "hearts", None, 30])
def test_what_is_not_a_card(text):
    with pytest.raises(ValueError, match="is not a card"):
        parse_card(text)


@pytest.mark.parametrize("text", ["10 H 8 S", "10 ♥, 8 ♠", "10♥️8♠️", "Th8s", "\ufeff 10H\u200b 8S;"])
def test_a_list_takes_every_spelling_of_a_card(text):
    assert parse_cards(text) == (34, 27)


@pytest.mark.parametrize(
    ("parse", "value", "cause"),
    [
        (parse_cards, "9H 110H", "'110H' is not a card"),
        (parse_cards, "9H ask", "'ask' is not a card"),
        (parse_cards, "9, H", "'9' is not a card"),
        (parse_cards, "['9H'], ['8S']", "not one list"),
        (parse_cards, "[9H], [8S]", "not one list"),
        (parse_cards, "[9H 2C] [8S 2D]", "not one list"),
        (parse_cards, "[30, 27]", "'30' is not a card"),
        (parse_cards, "♠A K ♥", "ambiguous"),
        (parse_cards, "♠AK ♥9", "'♠AK' is not a card"),
        (parse_cards, None, "must be text"),
        (parse_action, [1, [2]], "is not an action"),
    ],
)
def test_a_refusal_names_the_whole_word(parse, value, cause):
    with pytest.raises(ValueError, match=cause):
        parse(value)


@given(st.lists(st.integers(0, 51)), st.sampled_from(["", " ", ",", ", ", "\n"]), st.booleans())
def test_lists_of_cards_read_back(cards, separator, is_lower):
    text = cards_text(cards).replace(" ", separator)
    assert parse_cards(text.lower().replace("t", "10") if is_lower else text) == tuple(cards)


@given(
    st.lists(st.tuples(st.integers(0, 51), st.sampled_from(SPELLINGS))),
    st.sampled_from(LISTS),
    st.sampled_from([str.upper, str.lower, str.title]),
)
def test_any_mix_of_spellings_reads_back(spelt, listed, case):
    words = [case(spell(RANKS[card // 4], SUIT_NAMES[card % 4])) for card, spell in spelt]
    assert parse_cards(listed(words)) == tuple(map(parse_card, words)) == tuple(card for card, _ in spelt)


@given(st.lists(st.integers(0, 51)), st.sampled_from(["", " "]), st.sampled_from(["", " "]))
def test_suit_first_reads_back_however_it_is_spaced(cards, within, between):
    assert parse_cards(between.join(within.join(action_text(card)[::-1]) for card in cards)) == tuple(cards)


@pytest.mark.parametrize("parse", [parse_action, parse_card, parse_cards, parse_suit])
@given(
    st.text(max_size=100) | st.text("1029THhsc♥ ,", max_size=4) | st.lists(PIECES, max_size=8).map("".join)
)
def test_any_text_gives_ids_or_one_printable_line(parse, text):
    try:
        found, reason = parse(text), ""
    except InputError as error:
        found, reason = (), str(error)
    assert reason.isprintable()
    assert set(found if isinstance(found, tuple) else [found]) <= set(range(NUM_ACTIONS))
