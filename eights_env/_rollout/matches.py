"""Playing matches move by move, with a view for each."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eights_env._agent import BotFault, Player, Turn
from eights_env._game import Game
from eights_env._rollout.stepping import LARGEST_HAND, MOVES, NEEDLESS_DRAWS
from eights_env._support import OwnsArrays
from eights_env.cards import DRAW, NUM_CARDS

_MOST_WAITING = 1024  # turns in one round trip; under some rules, every move is forced


class _Queued(NamedTuple):
    """A turn that awaits a remote player's next round trip."""

    turn: Turn
    match: "Match"
    move: int  # how many actions came before it
    is_taken: bool  # it was forced, so the match has gone on


class Match(OwnsArrays):
    """A game and the player in each seat. A seat with None is the caller's.

    `seeds` and `slots` are by seat, and as for `Player.move`. A seed is given with the seat's first move.
    """

    def __init__(
        self, game: Game, players: Sequence[Player | None], seeds: Sequence[int | None], slots: Sequence[int]
    ) -> None:
        self.players, self._seeds, self._slots = players, list(seeds), slots
        self.seconds = [0.0] * len(players)  # that each seat took to choose
        self.fault: BotFault | None = None  # of the seat to move, where `play_matches` stopped at one
        self._begin(game)

    def _begin(self, game: Game) -> None:
        self.game, self.actions = game, list[int]()
        self.rewards = np.zeros((2, len(self.players)))  # of each kind. The caller may zero them
        self.counts = [[0] * len(self.players) for _ in range(3)]  # as a row of `Rollout.counts`

    def step(self, action: int) -> None:
        """Take a legal action, and count it."""
        game, counts = self.game, self.counts
        seat = game._current
        counts[MOVES][seat] += 1
        counts[NEEDLESS_DRAWS][seat] += action == DRAW and game.legal_actions[0] < NUM_CARDS
        self.actions.append(action)
        game._act(action, game._packed)
        self.collect_rewards()
        if action == DRAW or game.rules.last_card_penalty:
            state = (game if game._paid is None else game.last_hand() or game)._state  # before any new deal
            held = state["hand"].item(seat).bit_count() + state["hand2"].item(seat).bit_count()
            counts[LARGEST_HAND][seat] = max(counts[LARGEST_HAND][seat], held)

    def collect_rewards(self) -> None:
        """Add what the last action paid. A caller that steps the game itself must call this."""
        if self.game._paid is not None:
            self.rewards += self.game._paid

    def play(self, skip_forced: bool = False, queues: dict[Player, list[_Queued]] | None = None) -> None:
        """Play on to the caller's next move, or its next real choice, or the end. A player's fault is raised.

        The turns of players that have one of `queues` are put there, and the match waits for their choices.
        """
        game = self.game
        while legal := game.legal_actions:
            seat = game._current
            if (player := self.players[seat]) is None:
                if not (skip_forced and len(legal) == 1):
                    return
                self.step(legal[0])
                continue
            view, slot, seed = game.view(), self._slots[seat], self._seeds[seat]
            self._seeds[seat] = None
            if queues and player in queues:
                # It is asked for a forced move too, since it may remember, but the answer is known.
                is_taken = len(legal) == 1 and len(queues[player]) < _MOST_WAITING
                queues[player].append(_Queued(Turn(view, slot, seed), self, len(self.actions), is_taken))
                if not is_taken:
                    return
                self.step(legal[0])
            else:
                started = time.perf_counter()
                action = player.move(view, slot, seed)
                self.seconds[seat] += time.perf_counter() - started
                self.step(action)
        self.end()

    def end(self) -> None:
        """Release the instances that played this match's seats."""
        for player, slot in zip(self.players, self._slots, strict=True):
            if player:
                player.end(slot)

    def stop_at(self, move: int, fault: BotFault) -> None:
        """Note a fault at this move, unless there is an earlier one. Any moves since then are taken back."""
        if self.fault is None or move < len(self.actions):
            self.fault, actions = fault, self.actions
            if move < len(actions):
                seed = int(self.game._state["seed"].view(np.uint64)[0])
                self._begin(Game(self.game.rules, seed))
                for action in actions[:move]:
                    self.step(action)
            self.end()


def play_matches(matches: Sequence[Match]) -> Match | None:
    """Play each match to its end, or to its `fault`. Several share their round trips to remote players.

    If a shared round trip fails as a whole, as in a crash, all matches stop. The first that was in it is then
    given the fault, and is returned.
    """
    remote = [each for match in matches for each in match.players if each and each.is_remote]
    queues = {player: list[_Queued]() for player in remote} if len(matches) > 1 else {}

    def play_on(match: Match) -> None:
        try:
            match.play(queues=queues)
        except BotFault as fault:
            match.stop_at(len(match.actions), fault)

    for match in matches:
        play_on(match)
    while any(queues.values()):
        player = max(queues, key=lambda each: len(queues[each]))
        requests, queues[player], started = queues[player], [], time.perf_counter()
        try:
            answers = player.move_each([request.turn for request in requests])
        except BotFault as fault:
            for match in matches:
                match.end()
            requests[0].match.stop_at(requests[0].move, fault)
            return requests[0].match
        seconds = (time.perf_counter() - started) / len(requests)
        for (turn, match, move, is_taken), answer in zip(requests, answers, strict=True):
            match.seconds[turn.view.seat] += seconds
            if isinstance(answer, BotFault):
                match.stop_at(move, answer)
            elif not (is_taken or match.fault):
                match.step(answer)
                play_on(match)
    return None
