"""Running agents so that none of them, however slow, holds up another table."""

import asyncio
import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from eights_app._table.catalog import BUILT_IN, Catalog, Maker
from eights_app._table.limits import FULL_SKILL
from eights_env._agent import BotFault, Player, guarded
from eights_env._support import seed_or_random

_Answer = TypeVar("_Answer")
_Job = tuple[Callable[[Player], Any], Future[Any]]


class BotPool:
    """Makes the bots of one server."""

    def __init__(self, catalog: Catalog, patience: float) -> None:
        self.catalog, self._patience, self._lock = catalog, patience, asyncio.Lock()

    def make(self, name: str, skill: int) -> "Bot":
        make = self.catalog.agents[name]
        ours = make is BUILT_IN.get(name)
        if skill != FULL_SKILL and name in self.catalog.adjustable:
            make = partial(make, skill=skill / FULL_SKILL)
        return QuickBot(make, self._lock) if ours else ThreadBot(make, self._patience)


class Bot(ABC):
    """A Player, made when it is first asked."""

    _make: Maker
    _player: Player | None = None

    @abstractmethod
    async def ask(self, question: Callable[[Player], _Answer]) -> _Answer:
        """A BotFault may quote paths or cards, so it is for the server's log and never for a page."""

    def close(self) -> None:
        if self._player is not None:
            self._player.close()

    def _answer(self, question: Callable[[Player], _Answer]) -> _Answer:
        if self._player is None:
            self._player = Player(guarded(self._make))
            self._player.reset(seed_or_random(None))
        return self._player.call(question, self._player)


class QuickBot(Bot):
    """One of ours, which is too quick to be worth a thread and its contention for the GIL.

    They take turns on the event loop, one to a pass, so a person's move never queues behind a crowd of bots.
    """

    def __init__(self, make: Maker, lock: asyncio.Lock) -> None:
        self._make, self._lock = make, lock

    async def ask(self, question: Callable[[Player], _Answer]) -> _Answer:
        async with self._lock:
            await asyncio.sleep(0)
            return self._answer(question)


class ThreadBot(Bot):
    """Anybody's agent, which may be slow or stuck, on a thread of its own."""

    def __init__(self, make: Maker, patience: float) -> None:
        self._make, self._patience = make, patience
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        # A daemon, unlike an executor's thread, lets the server exit while an agent is stuck.
        threading.Thread(target=self._work, name="eights-bot", daemon=True).start()

    async def ask(self, question: Callable[[Player], _Answer]) -> _Answer:
        answer: Future[_Answer] = Future()
        self._jobs.put((question, answer))
        try:
            async with asyncio.timeout(self._patience):
                return await asyncio.wrap_future(answer)
        except TimeoutError:
            raise BotFault(f"gave no answer within {self._patience:g} s", "timeout") from None

    def close(self) -> None:
        """End the thread, and close the agent, once it has finished what it is doing."""
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            question, answer = job
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(self._answer(question))
                except BotFault as fault:
                    answer.set_exception(fault)
        super().close()
