"""Running agents so that none of them, however slow, holds up another table."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from eights_app._table.catalog import BUILT_IN, Catalog, Maker
from eights_env import Agent
from eights_env._agent import described, reset_agent
from eights_env._support import seed_or_random

_Answer = TypeVar("_Answer")
_Job = tuple[Callable[[Agent], Any], Future[Any]]


class BotFailure(Exception):
    """Its text may quote paths or cards, so it is for the server's log and never for a page."""


class BotPool:
    """Makes the bots of one server."""

    def __init__(self, catalog: Catalog, patience: float) -> None:
        self._catalog, self._patience, self._lock = catalog, patience, asyncio.Lock()

    def make(self, name: str) -> "Bot":
        make = self._catalog.agents[name]
        return QuickBot(make, self._lock) if make is BUILT_IN.get(name) else ThreadBot(make, self._patience)


class _Asking:
    def __init__(self, make: Maker) -> None:
        self._make = make
        self._agent: Agent | None = None

    def _answer(self, question: Callable[[Agent], _Answer]) -> _Answer:
        try:
            if self._agent is None:
                self._agent = self._make()
                reset_agent(self._agent, seed_or_random(None))
            return question(self._agent)
        except (Exception, SystemExit) as error:
            raise BotFailure(described(error)) from error


class QuickBot(_Asking):
    """One of ours, which is too quick to be worth a thread and its contention for the GIL.

    They take turns on the event loop, one to a pass, so a person's move never queues behind a crowd of bots.
    """

    def __init__(self, make: Maker, lock: asyncio.Lock) -> None:
        super().__init__(make)
        self._lock = lock

    async def ask(self, question: Callable[[Agent], _Answer]) -> _Answer:
        async with self._lock:
            await asyncio.sleep(0)
            return self._answer(question)

    def close(self) -> None:
        """It holds nothing that needs closing."""


class ThreadBot(_Asking):
    """Anybody's agent, which may be slow or stuck, on a thread of its own."""

    def __init__(self, make: Maker, patience: float) -> None:
        super().__init__(make)
        self._patience = patience
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        # A daemon, unlike an executor's thread, lets the server exit while an agent is stuck.
        threading.Thread(target=self._work, name="eights-bot", daemon=True).start()

    async def ask(self, question: Callable[[Agent], _Answer]) -> _Answer:
        answer: Future[_Answer] = Future()
        self._jobs.put((question, answer))
        try:
            async with asyncio.timeout(self._patience):
                return await asyncio.wrap_future(answer)
        except TimeoutError:
            raise BotFailure(f"no answer within {self._patience:g} s") from None

    def close(self) -> None:
        """End the thread, and close the agent, once it has finished what it is doing."""
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            question, answer = job
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(self._answer(question))
                except BotFailure as failure:
                    answer.set_exception(failure)
        close_agent(self._agent)


Bot = QuickBot | ThreadBot


def close_agent(agent: object) -> None:
    """An outside program has a process to end."""
    close = getattr(agent, "close", None)
    if close is not None:
        close()
