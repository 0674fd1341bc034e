"""From a game or a view to a position's text."""

from eights_env._engine.cardsets import EIGHTS, cards_in, has, set_bits
from eights_env._engine.state import Records
from eights_env._game import Game
from eights_env._positions.reading import POSITION_VERSION
from eights_env._rules import Rules
from eights_env._view import View
from eights_env.cards import SUIT_NAMES, action_text, cards_text


def game_to_text(game: Game) -> str:
    hands = " / ".join(cards_text(hand) or "none" for hand in game.hands)
    stock = cards_text(cards_in(game._state["stock"][0], game._state["stock2"][0])) or "none"
    return _text(game._state, game.rules, {"hands": hands}, stock, knows_mover=True)


def view_to_text(view: View) -> str:
    hands = [str(size) for size in view.hand_sizes]
    hands[view.seat] = cards_text(view.hand) or "none"
    holdings = {"seat": view.seat, "hands": " / ".join(hands)}
    return _text(view._known, view.rules, holdings, str(view.stock_size), view.seat == view.current)


def _text(state: Records, rules: Rules, holdings: dict[str, object], stock: str, knows_mover: bool) -> str:
    """A line for each part, but for those that go without saying."""
    g, usual = state[0], Rules().to_dict()
    changes = (f"{name}={value}" for name, value in rules.to_dict().items() if value != usual[name])
    scores = g["score"][: rules.players]
    parts = {
        "version": POSITION_VERSION,
        "rules": " ".join(["classic", *changes]),
        **holdings,
        "top": action_text(g["top"]),
        "suit": SUIT_NAMES[g["suit"]] if has(EIGHTS, int(g["top"])) and not g["naming"] else None,
        "discards": cards_text(cards_in(g["discards"], g["discards2"])) or "none",
        "stock": stock,
        "turn": g["current"],
        "dealer": g["dealer"],
        "direction": "right" if g["direction"] < 0 else None,
        **{name: "yes" for name in ("naming", "called") if g[name]},
        **{name: g[name] for name in ("penalty", "drawn", "passes") if g[name]},
        "fitted": ("yes" if g["fitted"] else "no") if g["drawn"] and knows_mover else None,
        "moves": g["moves"],
        "scores": " ".join(map(str, scores)) if scores.any() else None,
        "hand_number": g["hand_number"] if g["hand_number"] or scores.any() else None,
        "winners": " ".join(map(str, set_bits(int(g["winners"])))) or None,
    }
    return "\n".join(f"{name}: {value}" for name, value in parts.items() if value is not None)
