"""Committed matches, so that any change of behaviour shows as a readable diff.

After a change that is meant, write them again with `python tests/env/test_playthroughs.py`.
"""

import zlib
from pathlib import Path

import pytest

from eights_env import Game, Rules
from eights_env.cards import NUM_CARDS, cards_text

FOLDER = Path(__file__).parents[1] / "fixtures" / "playthroughs"
MATCHES = {
    "classic": Rules(target=30),
    "draw-one": Rules.preset("draw-one", players=3, scoring="wins", target=2),
    "action": Rules.preset(
        "action", players=4, starter="acts", last_card_penalty=2, max_hands=2, max_moves=80
    ),
    "must-play": Rules.preset("must-play", players=8, scoring="penalty", finish_on_eight=False, max_hands=2),
    "eight-card": Rules.preset("eight-card", players=6, max_hands=1),
    "queen-of-spades": Rules.preset("queen-of-spades", players=4, starter="acts", max_hands=3, max_moves=80),
    "mau-mau": Rules.preset("mau-mau", players=3, max_hands=2),
    "tiny": Rules.preset("tiny"),
    "small": Rules.preset("small"),
}


def playthrough(rules):
    game, lines = Game(rules, seed=8), []
    while not game.done:
        if not game._moves:
            lines += [game.to_text(), ""]
        view, moves, ended = game.view(), game._moves, len(game.results)
        # No generator, whose stream could change: the choice follows from the text so far.
        luck = zlib.crc32(f"{len(lines)} {view.hand}".encode())
        cards = [action for action in view.legal_actions if action < NUM_CARDS]
        choices = cards if cards and luck % 5 else view.legal_actions
        game.step(choices[luck // 5 % len(choices)])
        seen = zlib.crc32(view.observation.tobytes())
        lines.append(f"{moves[-1]!s:32} legal: {cards_text(view.legal_actions):32} observation: {seen:08x}")
        if len(game.results) > ended:
            rewards = {kind: [round(paid, 4) for paid in game.rewards(kind)] for kind in ("win", "points")}
            lines += ["", str(game.results[-1]), f"rewards: {rewards}", ""]
    return "\n".join([*lines, f"scores: {game.scores}, winners: {game.winners}", ""])


@pytest.mark.parametrize("name", MATCHES)
def test_a_match_plays_as_committed(name):
    assert playthrough(MATCHES[name]) == (FOLDER / f"{name}.txt").read_text(encoding="utf-8")


if __name__ == "__main__":
    for name, rules in MATCHES.items():
        (FOLDER / f"{name}.txt").write_text(playthrough(rules), encoding="utf-8", newline="\n")
