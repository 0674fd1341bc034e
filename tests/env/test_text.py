"""The prompt for a view, and reading a move from a reply."""

import hashlib
import re
from pathlib import Path

import pytest
from engine_helpers import SEEDS, any_rules, play, playing, position
from hypothesis import given, settings
from hypothesis import strategies as st

from eights_env import Game, InputError, Rules, View, text
from eights_env._rules import PRESETS, rules_in_words
from eights_env.cards import NUM_CARDS, RANK_NAMES, SUIT_NAMES, action_text, parse_action

FIXTURES = Path(__file__).parents[1] / "fixtures"
VIEW = View.from_text("hand: 4C 9H 8S AC TC KD; others: 3; top: 9C")
NAMING = play(position("hands: 8S 9H KH 2C / 3D 4D; top: 9C; turn: 0"), "8S").view()


def read(reply, view=VIEW, **options):
    return action_text(text.parse(reply, view, **options))


def test_the_wording_changes_only_with_its_version():
    """If this fails, scores are no longer comparable: raise WORDING_VERSION, and pin the new wording."""
    assert text.WORDING_VERSION == 1
    game = Game(Rules.preset("action", players=3), seed=5)
    for _ in range(12):
        game.step(game.legal_actions[0])
    assert text.prompt(game.view()) + "\n" == (FIXTURES / "prompt-v1.txt").read_text()
    odd = Rules(last_card_penalty=2, decks=2, finish_on_eight=False, scoring="penalty", draw_two_rank="2")
    digest = hashlib.sha256(text.correction("Why.", VIEW).encode())
    for rules in (*map(Rules.preset, PRESETS), odd):
        for game in playing(rules.replace(max_hands=2, max_moves=200), seed=1, every=3):
            digest.update(text.prompt(game.view()).encode())
    assert digest.hexdigest()[:16] == "ca4086730c1530c8"


@settings(max_examples=20)
@given(any_rules(), SEEDS)
def test_a_prompt_has_the_rules_first_and_the_legal_moves_and_no_hidden_card(rules, seed):
    openings = set()
    for game in playing(rules, seed, every=15):
        view = game.view()
        opening, _, rest = (prompt := text.prompt(view)).partition("\n\n")
        openings.add(opening)
        listed = re.findall(r"^Legal moves: (.*)$", prompt, re.MULTILINE)
        moves = [move for line in listed for move in line.split(", ")]
        assert tuple(text.parse(move, view) for move in moves) == view.legal_actions
        seen = {*view.hand, *view.discards, view.top}
        seen |= {card for event in view.history for card in (event.action, *event.cards)}
        assert set(map(parse_action, re.findall(r"\b[2-9TJQKA][CDHS]\b", rest))) <= seen
        if not game.done:
            assert text.prompt(view.sample(seed).view(view.seat)) == prompt
    (opening,) = openings
    assert all(line in opening for line in rules_in_words(rules))


def test_a_prompt_states_what_the_turn_has_left_pending():
    facing = View.from_text("rules: action; hand: 2H 4C; others: 3; top: 2C; penalty: 4")
    assert "Penalty to draw: 4 cards" in text.prompt(facing)
    assert "so far, without its earlier moves:" in text.prompt(
        View.from_text("hand: 2H; others: 3; top: 2C; moves: 9")
    )
    assert "Suit in force: to be named now" in text.prompt(NAMING)
    assert "Opponent is to move." in text.prompt(position("hands: 8S / 3D; top: 9C; turn: 1").view(0))


def test_a_stalling_hand_does_not_outgrow_a_small_context():
    game = Game(Rules(voluntary_draw="free", max_moves=2000), seed=0)
    for _ in range(1500):
        game.step(game.legal_actions[-1] if len(game.view().hand) < 20 else game.legal_actions[0])
    assert len(game.view().history) == 1501
    assert len(text.prompt(game.view())) < 8000


@pytest.mark.parametrize(
    "reply",
    [
        "9H",
        " 9h.\n",
        "9♥️",
        "H9",
        "Nine of Hearts",
        "**9H**",
        "[9H]",
        "`9H`",
        "I'll play the nine of hearts.",
        "I\u2019ll play my 9 of hearts on the 9C.",
        "Move: 9H",
        "**Move:** 9H (the nine of hearts)",
        "Move:\n9H",
        "Move: play 9 hearts",
        '{"move": "9H"}',
        '{"action": "play", "card": "9H"}',
        '```json\n{"move": "9H", "reasoning": "I play 4C next, and \\"draw\\" is bad"}\n```',
        "{'move': '9H'}",
        "Move: __9H__",
        "Move: \u201c9H\u201d since 4C is weak",
        "'4C' is not good, so \u20189H\u2019",
        "<answer>9H</answer>",
        r"So $\boxed{\text{9H}}$",
        "<think>Move: 4C? No. Move: 8S.</think>\n9H",
        "I play 4C, or no.</think>9H",
        "The top card is 9C, so 9H fits.",
        "Top card: 9C\nMove: 9H",
        "I could play 4C or draw, but I'll play 9H.",
        "If I play 4C, they may follow. I choose 9H.",
        "I will play 9H instead of 4C.",
        "I won't play 4C or 8S. So 9H.",
        "4C is not good here; 9H is.",
        "I keep my 8s and play 9H as it fits.",
        "Ah, I have two clubs, but 9H is the best move.",
        "Options:\n- **4C**: keeps clubs\n- **9H**: changes suit\n- **draw**: no\n\nI play **9H**.",
        "Both 4C and 9H fit.\n\n9H",
        "Legal moves: 4C, 8S, 9H, draw\nMove: 9H",
        "I play 4C... no, wait.\nMove: 9H",
        "Answer: 4C\nOn reflection that is wrong.\nFinal answer: 9H",
        "Move: 9H\nThis keeps **8S**, and next turn I will play 4C.",
        "Play 9H to make them draw.",
        "Wild card: 8S\nSame suit: 4C\n\nMove: 9H",
        "If I play 4C, my remaining card is KD.\nMove: 9H",
        "Another possible move is 4C, but it is weak.\n\n**Move: 9H**",
        "The face-up card is 9C. I play 9H.",
        "The opponent's last play: 9C\n9H",
        "I play 4C? Hmm.\nMove:\u202f9\u00a0♥",
        "**4C** is weak. Move - 9H",
        "The best card is 9H. Alternative move: 4C",
        "analysisAnswer: 4C? no.assistantfinalMove: 9H",
    ],
)
def test_replies_are_read_as_models_write_them(reply):
    assert read(reply) == "9H"


@pytest.mark.parametrize(
    ("reply", "view", "move"),
    [
        ("I play 10c", VIEW, "TC"),
        ("Move: ac", VIEW, "AC"),
        ("I play 8s and name hearts.", VIEW, "8S"),
        ("Move: 8S hearts", VIEW, "8S"),
        ("I can't play KD, so I'll draw a card.", VIEW, "draw"),
        ("hearts", NAMING, "hearts"),
        ("My weakest suit is clubs.\nMove: hearts", NAMING, "hearts"),
        ("Move: H", NAMING, "hearts"),
        ("I play the eight of spades and call hearts.", NAMING, "hearts"),
        ("I hold 9H and the king of hearts, but only one club. I name ♥.", NAMING, "hearts"),
        ('{"card": "8S", "suit": "Hearts"}', NAMING, "hearts"),
    ],
)
def test_other_moves_are_read(reply, view, move):
    assert read(reply, view) == move


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("", "names no move"),
        (None, "no text"),
        ("As an assistant, I had a thought about the 9th card.", "names no move"),
        ("31", "names no move"),
        ("<think>Move: 9H", "names no move"),
        ("Don't play 9H.", "names no move"),
        ("The top card is 9C.", "names no move"),
        ("The hand is blocked, but the hand is still 4C and 10.", "names no move"),
        ("The rules:\n- If no card fits, draw until one does.\nYour hand: 4C 9H", "names no move"),
        ("4C or 9H", "more than one move: 4C, 9H"),
        ("Move: KD or 9H", "more than one"),
        ("Move: 9H\nOr maybe 4C.", "more than one"),
        ("Move: 9H\nMove: 4C", "more than one"),
        ("Move: 9H. Actually, 4C.", "more than one"),
        ("Move: 9H. Wait, no, 4C.", "more than one"),
        ("Move: 4C if they hold hearts, otherwise 9H", "more than one"),
        ("Move: 9H. Sorry, **4C**", "more than one"),
        ("Move: 9H, I mean 4C", "more than one"),
        ("Move: 9H\nCorrection: 4C", "more than one"),
        ("Move: 9H vs 4C", "more than one"),
        ("Move: 9H\nThe best card is 4C.", "more than one"),
        ("The answer is 9H.\nMove: 4C", "more than one"),
        ("Final answer: 9H. Hmm, 4C is better.", "more than one"),
        ('{"move": "9H", "move": "4C"}', "more than one"),
        ("4C\n9H\ndraw", "more than one"),
        ("Legal moves: 4C, 8S, 9H, draw", "more than one"),
        ("9H fits. Move: KD", "KD does not fit: the top card is 9C and the suit is clubs"),
        ("I play 2S", "You do not hold 2S"),
        ("pass", "cannot pass while you can still draw"),
        pytest.param("\u0301\u0316" * 50_000, "names no move", id="accents"),
        pytest.param("9H " * 50_000, "longer than 100,000", id="long"),
    ],
)
def test_a_refusal_is_a_sentence_that_says_why(reply, reason):
    with pytest.raises(InputError, match=rf"^(?=[A-Z]).*{reason}.*\.$"):
        text.parse(reply, VIEW)


def test_a_reply_that_was_cut_off_needs_a_definite_answer():
    assert read("9H", cut_off=True) == read("Move: 9H\nThe reason is th", cut_off=True) == "9H"
    for reply in ("Suppose that I play 9H. The opponent wou", "Move: 4C, 9"):
        with pytest.raises(InputError, match="cut off"):
            read(reply, cut_off=True)
    with pytest.raises(InputError, match="more than one"):
        read("Move: 9H. Actually, 4C and th", cut_off=True)


def test_a_card_in_place_of_a_suit_is_told_so():
    with pytest.raises(InputError, match="needs a suit first"):
        read("Move: 9H", NAMING)


def spellings(action):
    short = action_text(action)
    if action >= NUM_CARDS:
        return [short, short.upper(), short.capitalize()]
    rank, suit = short[0].replace("T", "10"), action % 4
    words = f"{RANK_NAMES[short[0]]} of {SUIT_NAMES[suit]}"
    return [
        short,
        rank + short[1],
        rank + "♣♦♥♠"[suit],
        words,
        words.title(),
        f"{rank} of {SUIT_NAMES[suit]}",
    ]


FORMS = [
    "{}",
    "**{}**",
    "[{}]",
    "Move: {}",
    "I choose {}.",
    '{{"move": "{}"}}',
    "Final answer: {}",
    "\\boxed{{{}}}",
]
CHOICES = [
    game.view()
    for rules in (
        Rules(last_card_penalty=1, draw_limit=1, voluntary_draw="free", decks=2),
        Rules.preset("mau-mau"),
    )
    for game in playing(rules.replace(max_hands=3), seed=2)
    if len(game.legal_actions) > 1
]


@settings(max_examples=200)
@given(st.sampled_from(CHOICES), st.sampled_from(FORMS), st.text(), st.randoms(use_true_random=False))
def test_one_answer_is_read_after_any_thinking_and_two_never_are(view, form, thinking, chance):
    one, other = (chance.choice(spellings(action)) for action in chance.sample(view.legal_actions, 2))
    assert text.parse(f"<think>{thinking} {other}</think>{form.format(one)}", view) == parse_action(one)
    for both in (form.format(f"{one} or {other}"), f"{form.format(one)}\n{form.format(other)}"):
        with pytest.raises(InputError, match="more than one"):
            text.parse(both, view)


WORDS = '9H|8s|as|Move:|play|not|or|of|ten|hearts|♥|K|\u212a|\u017f|H|draw|**|<think>|{|"|,|0|\n| '
PIECES = st.sampled_from(WORDS.split("|"))


@settings(max_examples=400)
@given(st.sampled_from(CHOICES), st.lists(PIECES | st.text(max_size=3)).map("".join), st.booleans())
def test_any_text_gives_a_legal_move_or_one_printable_line(view, reply, cut_off):
    try:
        action = text.parse(reply, view, cut_off)
    except InputError as error:
        problem = str(error)
    else:
        problem = "" if action in view.legal_actions else "\nan illegal move"
    assert problem.isprintable()
    assert "is not an action" not in problem
