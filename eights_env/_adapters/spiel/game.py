"""OpenSpiel's `Game` and `State`, and the rules as its parameters, which must survive being written as text."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import pyspiel

from eights_env._adapters.spiel.nodes import Node, Observer, information_state
from eights_env._engine.cardsets import count
from eights_env._engine.roles import pack_of
from eights_env._engine.vectorised import unpacked
from eights_env._rules import FIELDS, MAX_PLAYERS, Rules
from eights_env._support import InputError
from eights_env._tree.odds import Odds, copies_of
from eights_env._tree.size import log_deals
from eights_env._view import View
from eights_env.cards import NUM_ACTIONS, NUM_CARDS, action_text, cards_text
from eights_env.history import checked_length

NAME = "eights_env"
HISTORY = 32  # events in an information-state tensor
_NUMBER_OR_NONE = ("hand_size", "target", "draw_limit")


def _parameter(name: str, value: Any) -> Any:
    if value is None:
        return 0 if name in _NUMBER_OR_NONE else "none"
    if isinstance(value, Mapping):
        return " ".join(f"{card}:{cards}" for card, cards in value.items()) or "none"
    # Bare digits would be read back from the game's text as a number.
    return f"'{value}'" if isinstance(value, str) and value.isdigit() else value


def parameters_for(rules: Rules) -> dict[str, Any]:
    """Return the parameters in which the rules differ from the classic ones."""
    usual = Rules().to_dict()
    return {name: _parameter(name, value) for name, value in rules.to_dict().items() if value != usual[name]}


# OpenSpiel fills in every default, so a rule's must mean "as the preset has it". A flag has no third value for
# that, but no preset changes one.
DEFAULTS: dict[str, Any] = {"preset": "classic", "history": HISTORY} | {
    name: {int: -1, str: "preset"}.get(type(_parameter(name, value)), value)
    for name, value in Rules().to_dict().items()
}


def read_parameters(given: Mapping[str, Any]) -> tuple[Rules, int, dict[str, Any]]:
    """Return the rules, the length of history, and the same parameters in a spelling that is safe as text."""
    given = DEFAULTS | dict(given)
    changed = {name: _field(name, given[name]) for name in FIELDS if given[name] != DEFAULTS[name]}
    rules = Rules.preset(given["preset"], **changed)
    spelt = {name: _parameter(name, getattr(rules, name)) for name in changed}
    kept = {name: value for name, value in given.items() if value != DEFAULTS[name]}
    return rules, checked_length(given["history"]), kept | spelt


def _field(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return None if value.strip().lower() == "none" else value.strip("'")
    return None if name in _NUMBER_OR_NONE and value == 0 else value


def game_type(name: str = NAME, preset: str = "classic") -> Any:
    """Return the `GameType` to register under `name`, whose rules are `preset` unless parameters change them."""
    return pyspiel.GameType(
        short_name=name,
        long_name="Crazy Eights (eights-env)",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=DEFAULTS | {"preset": preset},
    )


_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_LONGEST = 2**29  # OpenSpiel adds such lengths in 32 bits
# Tabular algorithms walk a small game again and again, so its nodes are kept. All of tiny's fit.
_FEW_DEALS, _NODES_KEPT = 5000, 2**17


class EightsGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        rules, events, parameters = read_parameters(params or {})
        # OpenSpiel takes this as the limit on chance nodes too: the pack, and one more for each card played.
        in_hand = rules.max_moves + count(*pack_of(unpacked(rules)))
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_CARDS * rules.decks,
            num_players=rules.players,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=min(in_hand * (rules.max_hands if rules.target else 1), _LONGEST),
        )
        super().__init__(game_type(), info, parameters)
        self.rules, self._events, self._root = rules, events, Node.before_deal(rules)
        self._then = lru_cache(_NODES_KEPT if log_deals(rules) < math.log10(_FEW_DEALS) else 0)(Node.then)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.get_parameters(),)

    def new_initial_state(self) -> "EightsState":
        return EightsState(self, self._root)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer:
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if params or not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            raise InputError(f"{NAME} observes all that is public and one player's cards, with no parameters")
        return Observer(self.rules, kind.perfect_recall, self._events)

    def state_from(self, view: View, seed: int | None = None) -> "EightsState":
        """Return a state that looks as `view` does to its seat, with the hidden cards sampled.

        Its `history()` begins with the deal of the hand in play.
        """
        players = self.rules.players
        first = (view.dealer - view.hand_number + 1) % players  # the seat of player 0
        if not (logs := view.sample(seed)._logs):
            raise InputError("OpenSpiel needs the hand's events from its deal, and this view lacks them")
        (log,), scores = logs, view.scores[first:] + view.scores[:first]
        is_later = view.hand_number or any(scores)
        start = Node.before_deal(self.rules, view.hand_number, scores) if is_later else self._root
        state = EightsState(self, start)
        for hand in (*log.hands[first:], *log.hands[:first], (log.starter,)):
            state._take_cards(list(hand))
        for move in log.moves:
            state.apply_action(move.action)
            if move.drew:
                state._take_cards(list(move.cards))
        return state


class EightsState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: EightsGame, node: Node) -> None:
        super().__init__(game)
        self._node = node

    def current_player(self) -> int:
        node = self._node
        return _CHANCE if node.deal or node.drawing else _TERMINAL if node.game.done else node.game.current

    def is_terminal(self) -> bool:
        return self._node.game.done

    def chance_outcomes(self) -> Odds:
        return self._node.odds()

    def returns(self) -> list[float]:
        return list(self._node.game.rewards())

    def view(self, player: int | None = None) -> View:
        """Return the `View` of a player, by default the one to move."""
        if self.is_chance_node():
            raise InputError("a chance node has no view: apply its outcome first")
        return self._node.game.view(player)

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "EightsState":
        if self.is_terminal():
            raise InputError("a finished match cannot be resampled")
        game: EightsGame = self.get_game()
        return game.state_from(self.view(player), int(sampler() * 2**53))

    def __str__(self) -> str:
        node = self._node
        if node.deal:
            hands = [*node.deal.hands, [copy % NUM_CARDS for copy in node.deal.pick.taken]]
            return f"scores {node.game.scores}; dealing {' / '.join(map(cards_text, hands))}"
        lines = [information_state(node, player) for player in range(node.game.rules.players)]
        taken = [copy % NUM_CARDS for copy in node.drawing.pick.taken] if node.drawing else []
        return "\n".join(lines + [f"drawing {cards_text(taken)}"] * bool(taken))

    def _legal_actions(self, player: int) -> list[int]:
        return list(self._node.game.legal_actions)

    def _apply_action(self, action: int) -> None:
        self._node = self.get_game()._then(self._node, int(action))

    def _action_to_string(self, player: int, action: int) -> str:
        if player != _CHANCE:
            return action_text(action)
        return f"{action_text(action % NUM_CARDS)}{' (second copy)' * (action >= NUM_CARDS)}"

    def _take_cards(self, cards: list[int]) -> None:
        """Apply the chance outcomes that bring a whole hand, or all the cards of an action."""
        for card in self._node.drawing.certain if self._node.drawing else ():
            cards.remove(card)
        for copy in copies_of(cards):
            self.apply_action(copy)
