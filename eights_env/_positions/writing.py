"""Writing an engine state as a position's text."""

from eights_env._engine.cardsets import cards_in, has, set_bits
from eights_env._engine.state import Records
from eights_env._engine.vectorised import unpacked
from eights_env._positions.memory import memory_parts
from eights_env._positions.reading import POSITION_VERSION
from eights_env._rules import Rules
from eights_env.cards import SUIT_NAMES, action_text, cards_text


def state_to_text(rules: Rules, state: Records, viewer: int | None = None, memory: bool = False) -> str:
    """Return a line for each part that is not at its default. Piles that `viewer` cannot see become counts."""

    def pile(once: int, twice: int, visible: bool = True) -> object:
        cards = cards_in(once, twice)
        return (cards_text(cards) or "none") if visible else len(cards)

    g, usual = state[0], Rules().to_dict()
    changes = (f"{name}={value}" for name, value in rules.to_dict().items() if value != usual[name])
    hands = (pile(g["hand"][seat], g["hand2"][seat], viewer in (None, seat)) for seat in range(rules.players))
    named = has(unpacked(rules).wild_cards, int(g["top"])) and not g["naming"]
    scores = g["score"][: rules.players]
    remembered = memory_parts(rules, state, viewer) if memory and viewer is not None else {}
    parts = {
        "version": POSITION_VERSION if remembered else 1,  # the oldest that will do
        "rules": " ".join(["classic", *changes]),
        "seat": viewer,
        "hands": " / ".join(map(str, hands)),
        "top": action_text(g["top"]),
        "suit": SUIT_NAMES[g["suit"]] if named else None,
        "discards": pile(g["discards"], g["discards2"]),
        "stock": pile(g["stock"], g["stock2"], viewer is None),
        "turn": g["current"],
        "dealer": g["dealer"],
        "direction": "right" if g["direction"] < 0 else None,
        **{name: "yes" for name in ("naming", "called") if g[name]},
        **{name: g[name] for name in ("penalty", "drawn", "passes") if g[name]},
        "fitted": ("yes" if g["fitted"] else "no") if g["drawn"] and viewer in (None, g["current"]) else None,
        "moves": g["moves"],
        "scores": " ".join(map(str, scores)) if scores.any() else None,
        "hand_number": g["hand_number"] if g["hand_number"] or scores.any() else None,
        "winners": " ".join(map(str, set_bits(int(g["winners"])))) or None,
        **remembered,
    }
    return "\n".join(f"{name}: {value}" for name, value in parts.items() if value is not None)
