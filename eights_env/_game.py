"""One match, a move at a time."""

import dataclasses
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Self

import numpy as np

import eights_env
from eights_env import observation
from eights_env._engine import compiled, dealing, vectorised
from eights_env._engine.cardsets import cards_in, pile_of, set_bits
from eights_env._engine.columns import rows_of
from eights_env._engine.state import ENDINGS, FORFEIT, REWARDS, STATE, Records, copy_states, pack_rules
from eights_env._events import KIND_OF_ACTION, Event, HandLog, HandResult
from eights_env._illegal import IllegalAction, refusal
from eights_env._positions import state_from_text, state_to_text
from eights_env._rules import Rules, as_rules
from eights_env._support import OwnsArrays, one_of, seed_or_random, whole_number
from eights_env._view import View, actions_in
from eights_env.cards import NUM_ACTIONS, parse_action


@lru_cache(maxsize=4096)
def _event(seat: int, action: int, drew: int, drew2: int, reshuffled: bool) -> tuple[Event, Event]:
    """Return an event as its mover sees it, and as the others do."""
    cards = cards_in(drew, drew2)
    own = Event(
        KIND_OF_ACTION[action], seat, -1 if action == FORFEIT else action, len(cards), cards, reshuffled
    )
    return own, own._replace(cards=())


class Game(OwnsArrays):
    """A whole match. The next hand is dealt as the last one ends.

    It holds every card, so give agents a `view` instead. `seed` decides all deals; None picks one at random.
    """

    def __init__(self, rules: Rules | str | None = None, seed: int | None = None) -> None:
        rules = as_rules(rules)
        state = np.zeros(1, STATE)
        seeds = np.array([seed_or_random(seed)], np.uint64).view(np.int64)
        compiled.start_matches(state, pack_rules(rules), np.zeros(1, np.int64), seeds)
        self._adopt(rules, state)

    @classmethod
    def _from_state(cls, rules: Rules, state: Records, log: HandLog | None = None) -> Self:
        """Take over a (1,) STATE array. Without a `log` its past is unknown, unless it has just been dealt."""
        game = cls.__new__(cls)
        game._adopt(rules, state, log)
        return game

    def _adopt(self, rules: Rules, state: Records, log: HandLog | None = None) -> None:
        self._rules, self._state, self._packed = rules, state, pack_rules(rules)
        self._observation_size = observation.layout_for(rules).size
        self._results: list[HandResult] = []
        self._logs: list[HandLog] = []
        self._paid: Any = None  # (2, players): each kind of reward, if the last action ended a hand
        self._ended: Any = None  # the state, histories and moves as the last finished hand left them
        self._begin_hand(log)

    def _begin_hand(self, log: HandLog | None = None) -> None:
        g, players = self._state[0], self._rules.players
        self._current, self._legal = int(g["current"]), int(g["legal"])
        if log is None and g["moves"] == 0:
            log = HandLog(int(g["dealer"]), self.hands, int(g["top"]), [])
        # One list for each seat, so that a view never holds another seat's cards.
        self._histories = [log.seen_by(seat) if log else [] for seat in range(players)]
        self._moves = log.moves if log else []
        if log:
            self._logs.append(log)

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """Every seat's cards."""
        g, players = self._state[0], self._rules.players
        return tuple(map(cards_in, g["hand"][:players].tolist(), g["hand2"][:players].tolist()))

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def current(self) -> int:
        """The seat to move."""
        return self._current

    @property
    def dealer(self) -> int:
        return int(self._state["dealer"][0])

    @property
    def hand_number(self) -> int:
        """The number of the hand in play, counted from 0."""
        return int(self._state["hand_number"][0])

    @property
    def done(self) -> bool:
        return not self._legal

    @property
    def scores(self) -> tuple[int, ...]:
        return tuple(self._state["score"][0, : self._rules.players].tolist())

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that won the match; empty until it is over."""
        return set_bits(int(self._state["winners"][0]))

    @property
    def results(self) -> tuple[HandResult, ...]:
        """The result of each hand that has ended."""
        return tuple(self._results)

    @property
    def history(self) -> tuple[Event, ...]:
        """This hand's events, from its deal, with every card drawn."""
        deal = [event._replace(cards=()) for event in self._histories[0][:1] if event.kind == "deal"]
        return (*deal, *self._moves)

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """The mover's legal action ids, sorted; empty once the match is over."""
        return actions_in(self._legal)

    def step(self, action: int | str) -> None:
        """Take an action, given as an id or as text. An illegal one raises IllegalAction and changes nothing."""
        if type(action) is not int:
            try:
                action = int(action) if isinstance(action, np.integer) else parse_action(action)
            except ValueError:
                raise refusal(action, self._current, self._legal) from None
        if not (0 <= action < NUM_ACTIONS and self._legal >> action & 1):
            raise refusal(action, self._current, self._legal)
        self._act(action, self._packed)

    def forfeit(self) -> None:
        """End the match, with the seat to move as its only loser."""
        if self.done:
            raise IllegalAction("nobody can forfeit: the match is over")
        self._act(FORFEIT, self._packed)

    def rewards(self, reward: str = "win") -> tuple[float, ...]:
        """Return what the last action paid each seat, under the reward `win` or `points`."""
        kind = REWARDS.index(reward if reward in REWARDS else one_of("reward", reward, REWARDS))
        return (0.0,) * self._rules.players if self._paid is None else tuple(self._paid[kind].tolist())

    def view(self, seat: int | None = None) -> View:
        """Return a snapshot of what one seat may know; by default the seat to move."""
        if seat is None:
            seat = self._current
        elif type(seat) is not int or not 0 <= seat < self._rules.players:
            seat = whole_number("seat", seat, 0, self._rules.players - 1)
        known = np.frombuffer(bytearray(STATE.itemsize), STATE)
        obs, mask = np.empty(self._observation_size, np.int8), np.empty(NUM_ACTIONS, np.int8)
        compiled.view_once(self._state, self._packed, seat, known, obs, mask)
        legal = self._legal if seat == self._current else 0
        return View(self._rules, seat, known, obs, mask, legal, self._histories[seat])

    def copy(self) -> Self:
        """Return an independent game in the same position, with the same cards to come."""
        twin = type(self).__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._state, twin._results = copy_states(self._state), self._results.copy()
        twin._histories = [history.copy() for history in self._histories]
        twin._moves = self._moves.copy()
        twin._logs = self._logs.copy()
        if self._logs and self._logs[-1].moves is self._moves:
            twin._logs[-1] = dataclasses.replace(self._logs[-1], moves=twin._moves)
        return twin

    __copy__ = copy

    def last_hand(self) -> Self | None:
        """Return a `done` copy of the match as its last finished hand left it, or None if no hand has ended."""
        if self._ended is None:
            return None
        ended = self.copy()
        if self.done:
            return ended
        state, ended._histories, ended._moves = self._ended
        ended._state = np.frombuffer(bytearray(state), STATE)
        ended._current, ended._legal = int(ended._state["current"][0]), 0
        ended._logs, ended._paid = self._logs[:-1], None
        return ended

    def __repr__(self) -> str:
        status = f"winners={self.winners}" if self.done else f"current={self._current}"
        return f"<Game hand_number={self.hand_number} scores={self.scores} {status}>"

    def _repr_png_(self) -> bytes:
        return eights_env.rendering.png(self)

    @staticmethod
    def from_text(text: str, rules: Rules | str | None = None, seed: int | None = None) -> "Game":
        """Return a game in a typed position; docs/records.md gives the form. `seed` decides what is left unsaid."""
        return Game._from_state(*state_from_text(text, rules, seed))

    def to_text(self) -> str:
        """Return this position, with every hand shown, in the form that `from_text` reads."""
        return state_to_text(self._rules, self._state)

    def _act(self, action: int, packed: Records) -> None:
        seat = self._current
        self._current, self._legal, ending, drew, drew2, reshuffled = compiled.act_once(
            self._state, packed, action
        )
        own, public = _event(seat, action, drew, drew2, reshuffled)
        self._moves.append(own)
        for history in self._histories:
            history.append(public)
        self._histories[seat][-1] = own
        self._paid = None
        if ending:
            self._settle(ending)

    def _settle(self, ending: int) -> None:
        moves = int(self._state["moves"][0])
        self._ended = self._state.tobytes(), self._histories, self._moves
        sheet = np.empty((4, self._rules.players))
        winners = compiled.settle_once(self._state, self._packed, sheet)
        points, gains = map(tuple, sheet[:2].astype(np.int64).tolist())
        self._results.append(HandResult(str(ENDINGS[ending]), set_bits(winners), points, gains, moves))
        self._paid = sheet[2:]
        if not self._state["winners"][0]:
            self._begin_hand()

    def _stack_deal(self, dealer: int, hands: Sequence[Sequence[int]], starter: int) -> None:
        """Replace the hand just dealt with given cards, which the caller has checked the pack can supply."""
        g, rules = rows_of(self._state), vectorised.unpacked(self._rules)
        dealing.deal_given(g, rules, dealer, map(pile_of, hands), np.array([starter]))
        self._logs.pop()
        self._begin_hand()

    def _stack_step(self, action: int, draws: Sequence[int]) -> Event:
        """Step, drawing these cards where the stock has them. The event returned says what was in fact drawn."""
        if action not in self.legal_actions:
            raise refusal(action, self._current, self._legal)
        hand, moves = list(self.hands[self._current]), self._moves
        if action in hand:
            hand.remove(action)
        packed = self._packed.copy()
        packed["stacked"], packed["stacked2"] = pile_of([*hand, *draws])
        self._act(action, packed)
        return moves[-1]
