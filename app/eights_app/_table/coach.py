"""Advises on a move and reviews a hand, with the analysis behind `eights hint` and `eights review`."""

import asyncio
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from eights_agents._analysis import Decision, advise, move_probabilities, review_hand
from eights_app._table.catalog import HARD, Catalog
from eights_app._table.limits import Limits
from eights_app._table.messages import Json
from eights_app._table.positions import position
from eights_app._table.refusals import Refusal, Unavailable
from eights_env import Game, View
from eights_env._agent import Player
from eights_env.cards import parse_action
from eights_env.records import Record

_Answer = TypeVar("_Answer")


class Worker:
    """Does one job at a time, and then rests for `rest` times the CPU time that it took."""

    def __init__(self, name: str, most_waiting: int, rest: float) -> None:
        self._thread = ThreadPoolExecutor(1, name)
        self._most_waiting, self._rest = most_waiting, rest
        self._waiting, self._rested_at = 0, 0.0

    async def run(self, job: Callable[[], _Answer]) -> _Answer:
        """Run a job on the thread, and return its result. One that is cancelled before it begins is dropped."""
        if self._waiting >= self._most_waiting:
            raise Unavailable("The coach is busy at other tables. Try again in a moment.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(self._work, job))
        finally:
            self._waiting -= 1

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _work(self, job: Callable[[], _Answer]) -> _Answer:
        time.sleep(max(0, self._rested_at - time.monotonic()))
        began = time.thread_time()
        try:
            return job()
        finally:
            self._rested_at = time.monotonic() + self._rest * (time.thread_time() - began)


class Coach:
    """The coach of all a server's tables. A review takes seconds, so it has its own worker and delays no advice."""

    def __init__(self, catalog: Catalog, limits: Limits) -> None:
        self._catalog, self._limits = catalog, limits
        self._adviser = Worker("eights-coach", limits.waiting_for_coach, limits.coach_rest)
        self._reviewer = Worker("eights-review", limits.waiting_for_review, limits.coach_rest)
        self._expert: Player | None = None  # made and used on the adviser's thread

    async def advice(self, view: View, expert: bool) -> Json:
        """Recommend ordinary play's move or, with `expert`, the likeliest move of Hard."""
        if expert and not self._catalog.able(HARD, view.rules):
            raise Refusal(f"{HARD} cannot play these rules.")
        advice = await self._adviser.run(lambda: advise(view, self._experts_move(view) if expert else None))
        return {"move": advice.move, "sentence": advice.sentence}

    async def review(self, ended: Game, seat: int, coached: Collection[int]) -> Json:
        """Find a seat's costliest moves in a hand from `last_hand`, leaving out the `coached` ones."""
        if sum(result.moves for result in ended.results) > (most := self._limits.replay_moves):
            raise Refusal(f"The limit for a review here is a match of {most:,} moves.")
        decisions = await self._reviewer.run(lambda: review_hand(Record.from_game(ended), seat, coached))
        earlier = sum(result.moves for result in ended.results[:-1])
        return {"decisions": [_shown(decision, earlier) for decision in decisions]}

    def close(self) -> None:
        self._adviser.close()
        self._reviewer.close()

    def _experts_move(self, view: View) -> int:
        self._expert = self._expert or Player(self._catalog.agents[HARD]())
        return next(iter(move_probabilities(self._expert, view)))


def _shown(decision: Decision, earlier_moves: int) -> Json:
    return {
        "move": decision.move - earlier_moves,  # within the hand, as a replay counts
        "position": position(View.from_text(decision.position)),
        "played": parse_action(decision.played),
        "better": parse_action(decision.better),
        "reason": decision.reason,
        "cost": decision.cost,
        "interval": decision.interval,
    }
