"""Finding the move in a model's reply.

Each move that the reply mentions is graded by how firmly it is given. The answer is the one move of the highest
grade. Legality plays no part in that, so a reply gains nothing by naming several moves.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum

from eights_env._agent import require_turn
from eights_env._illegal import IllegalAction
from eights_env._support import InputError
from eights_env._view import View
from eights_env.cards import NAME_SUIT, RANK_NAMES, action_text, parse_action

MAX_REPLY = 100_000  # characters, after any thinking in tags


class _Grade(IntEnum):
    SET_ASIDE = 0  # instead of 9H
    MENTIONED = 1  # 9H fits
    MARKED = 2  # **9H** fits
    CHOSEN = 3  # I play 9H
    STATED = 4  # The best card is 9H
    LABELLED = 5  # Move: 9H
    FINAL = 6  # Final answer: 9H


def _pattern(text: str) -> re.Pattern[str]:
    # ASCII, or the Kelvin sign would pass for a K.
    return re.compile(text, re.IGNORECASE | re.VERBOSE | re.ASCII)


_THINKING = _pattern(r"(?s) \A.* [<\[]/(think\w*|reasoning)[>\]] | [<\[](think\w*|reasoning)[>\]] .*")
_JSON_REASON = _pattern(r""" "(reason|th[io]|expla|analy|ration)\w*" \s*:\s* "(?:[^"\\]|\\.)*+" """)
_UNDERLINE = _pattern(r"\b_++ | (?<!_)_++\b")  # Markdown's, which would pass for part of a word
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\ufe0e\ufe0f\u200b")
_LATEX = _pattern(r"\\(text\w*|math\w+)")

_RANK = rf"(?: 10 | [2-9TJQKA] | {'|'.join(RANK_NAMES.values())} )"
_SUIT, _SYMBOL = "(?: club | diamond | heart | spade )s?", "[♣♦♥♠♧♢♡♤]"
# A `loose` card could be ordinary words, as in "my 8s" or "two hearts", so a mere mention of one does not count.
_MOVE = _pattern(rf"""(?<!\w)(?<!\w')(?:
    (?P<loose> (?-i: \d+s | [Aa][dhs] (?!,?\ +\w) | [CDHS](?:10|[2-9TJQKA]) ) | (?!a\ ){_RANK}\ ({_SUIT}|(?-i:[CDHS])) )
  | (?P<card> (?!(?-i:[Aa][dhs])) (?:10|[2-9TJQKA]) [CDHS] | {_RANK} \ ?{_SYMBOL} | {_RANK} \ of\ ({_SUIT}|{_SYMBOL}) )
  | (?P<suit> {_SUIT} | {_SYMBOL} | (?-i:[CDHS]) )
  | draw(?!-|\ (until|pile)) | pass(?!\ (the|it|on)\b) | call
)(?!\w)""")

# What stands just before a move, or just after it.
_MARKS = r"""[\s*_`"'\[({<$]*+"""
_LEAD_IN = rf"{_MARKS} (?: (?: i | will | to | play | name | the | my | an? | card )\b {_MARKS} )*+ \Z"
_LABEL = rf"""(?: answer | move | action | choice | decision | card | suit | play )
    [*_"'\ ]* (?: [:=>] | \ is\b:? ) {_LEAD_IN}"""
_BEFORE = {
    _Grade.SET_ASIDE: rf"""(?: n't | \b(?: not | cannot | never | avoid\w* | instead\ of | than | over | without
        | keep\w* | sav(e|ing) | hold\w* | on | against | match\w* | they | them | opponents? | seat\ \d )
        | \b(?: top | current | last | previous | opponent's | face.up | starter | alternative )
          \ (card|suit|move|play) [*_"]* (:|\ is)?
        | \b(?: hand | in\ force ) (:|\ is(\ still)?)
        ) (?!.*\n) (\ want)? {_LEAD_IN}""",
    _Grade.FINAL: rf"final [\ _]? {_LABEL} | \\boxed {_LEAD_IN}",
    _Grade.LABELLED: rf"""(?<![a-z]) (?: (?: answer | move | action | choice | decision ) [*_"'\ ]* (?: [:=>] | -\ )
        | (?: answer | my\ move | my\ choice ) [*_]* \ is\b:? ) {_LEAD_IN}""",
    _Grade.STATED: rf"(?<![a-z]) {_LABEL}",
    _Grade.CHOSEN: rf"""\b(?: play(ing)? | cho(ose|se|sen) | pick | select | discard | name | go\ with | let's
        | actually,? | no, | sorry, | correction: | I\ mean | otherwise,? | else | if\ not,
        | I('ll|'d|'m\ going|\ will|\ would|\ must|\ should|\ have\ to|\ need)? ) {_LEAD_IN}""",
    _Grade.MARKED: r"""[*_`"\[(<{] \Z""",
}
_GRADES = {grade: _pattern(text) for grade, text in _BEFORE.items()}
_SUPPOSING = _pattern(r"\b(if|could|can|might|may|then|later|next\ turn)\b [^.,;:!?\n]* \Z")
_REJECTED = _pattern(r"""[*_`"'\])]* \ (is|does|would|can) (n?'t | \ ?not | \ illegal | \ worse)""")
_PREFERRED = _pattern(
    r"""[*_`"\])]* \ (instead(?!\ of) | (is|seems|would\ be)\ (the\ |my\ )?(best|better|move))"""
)
_OWN_LINE = _pattern(r"""(\A|\n) [\ *_`"'\[(<$\#]* \0 [\ *_`"'\])>$.!]* (\r?\n|\Z)""")
_AS_WELL = _pattern(r"([^\w.:!?\n] | \b(or|vs|and|maybe|perhaps|else|the)\b | [.\s]+or\b)*+")
_CONTEXT = 60  # characters on each side of a move


def parse(reply: str, view: View, cut_off: bool = False) -> int:
    """Return the legal action that a reply chooses, or raise InputError with a sentence to show the model.

    The error is an IllegalAction if the reply has one clear move, which is not legal. A reply that was `cut_off`
    at a limit of tokens counts only if it is a bare move, or has labelled its answer.
    """
    require_turn(view)
    if not isinstance(reply, str):
        raise InputError("Your reply has no text.")
    action = _answer(_THINKING.sub("", reply), NAME_SUIT in view.legal_actions, cut_off)
    if reason := view.why_illegal(action):
        raise IllegalAction(f"{reason}.")
    return action


def _answer(text: str, naming: bool, cut_off: bool) -> int:
    if len(text) > MAX_REPLY:
        raise InputError(f"Your reply is longer than {MAX_REPLY:,} characters.")
    with suppress(InputError):
        return parse_action(text.strip(" \r\n*`.!"))
    # Some models write no-break spaces. Taken whole, a run of accents would take quadratic time.
    text = "".join(unicodedata.normalize("NFKC", char) for char in text)
    text = _UNDERLINE.sub("*", _LATEX.sub("", _JSON_REASON.sub("", text))).translate(_TYPOGRAPHY)
    # Its last sentence could have gone on: "Move: 8C, 9"
    finished = text[: max(map(text.rfind, "\n.!}>")) + 1]
    if cut_off and not any(grade >= _Grade.STATED for _, grade in _mentions(finished, naming)):
        raise InputError("Your reply was cut off before its answer, so be briefer.")
    found = [(action, grade) for action, grade in _mentions(text, naming) if grade]
    if naming and not found:  # a card is then refused with the reason
        found = [(action, grade) for action, grade in _mentions(text, False) if grade >= _Grade.CHOSEN]
    grades = [grade for _, grade in found]
    if not found:
        raise InputError("Your reply names no move.")
    # A choice that comes after the firmest answer is a change of mind, and so a second answer.
    best = max(grades)
    answers = {action for action, grade in found[grades.index(best) :] if grade >= min(best, _Grade.CHOSEN)}
    if len(answers) > 1:
        raise InputError(
            f"Your reply gives more than one move: {', '.join(map(action_text, sorted(answers)))}."
        )
    return answers.pop()


def _mentions(text: str, naming: bool) -> Iterator[tuple[int, _Grade]]:
    """Yield each move in the text, with its grade. Suits are moves when one is to be named, and only then."""
    end, previous = None, _Grade.MENTIONED
    for move in _MOVE.finditer(text):
        if bool(move["suit"]) != naming:
            continue
        grade = _grade(
            text[max(0, move.start() - _CONTEXT) : move.start()], text[move.end() : move.end() + _CONTEXT]
        )
        is_listed = end is not None and _AS_WELL.fullmatch(text, end, move.start())
        if is_listed and grade and (previous or grade <= _Grade.MARKED):  # "4C or 9H" gives both alike
            grade = previous and max(grade, previous)
        if grade > _Grade.MENTIONED or not move["loose"]:
            end, previous = move.end(), grade
            yield parse_action(move[0]), grade


def _grade(before: str, after: str) -> _Grade:
    grade = next((grade for grade, pattern in _GRADES.items() if pattern.search(before)), _Grade.MENTIONED)
    if grade < _Grade.LABELLED and _REJECTED.match(after):
        return _Grade.SET_ASIDE
    if grade == _Grade.CHOSEN and _SUPPOSING.search(before):
        return _Grade.MENTIONED
    if _PREFERRED.match(after) or _OWN_LINE.search(f"{before}\0{after}"):
        return max(grade, _Grade.CHOSEN)
    return grade
