"""Runs agents so that a slow one holds up no other table."""

import asyncio
import queue
import threading
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from eights_app._table.catalog import BUILT_IN, Catalog, Maker
from eights_app._table.limits import FULL_SKILL
from eights_env import View
from eights_env._agent import BotFault, Player, RunStopped, guarded
from eights_env._support import seed_or_random


class Bot:
    """One seat's agent for one match. It is made and reset when it is first asked."""

    def __init__(self, make: Maker) -> None:
        self._make = make
        self._player: Player | None = None

    async def move(self, view: View) -> int:
        """Return its action. A BotFault may quote paths or cards, so never show one on a page."""
        return self._move(view)

    def close(self) -> None:
        if self._player is not None:
            self._player.close()

    def _move(self, view: View) -> int:
        if self._player is None:
            self._player = Player(guarded(self._make), make=self._make)
            self._player.reset(seed_or_random(None))
        return self._player.move(view)


class ThreadBot(Bot):
    """A user's agent. It may be slow or stuck, so it runs on a thread of its own, while it holds `lock`."""

    def __init__(self, make: Maker, timeout: float | None, lock: AbstractContextManager[object]) -> None:
        super().__init__(make)
        self._timeout, self._lock = timeout, lock
        self._jobs: queue.SimpleQueue[tuple[View, Future[int]] | None] = queue.SimpleQueue()
        # A daemon, unlike an executor's thread, lets the server exit while an agent is stuck.
        threading.Thread(target=self._work, name="eights-bot", daemon=True).start()

    async def move(self, view: View) -> int:
        answer: Future[int] = Future()
        self._jobs.put((view, answer))
        try:
            return await asyncio.wait_for(asyncio.wrap_future(answer), self._timeout)
        except TimeoutError:
            raise BotFault(f"gave no answer within {self._timeout:g} s", "timeout") from None

    def close(self) -> None:
        """End the thread, and close the agent, once it has finished what it is doing."""
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            view, answer = job
            with self._lock:
                if answer.set_running_or_notify_cancel():
                    try:
                        answer.set_result(self._move(view))
                    except (BotFault, RunStopped) as fault:
                        answer.set_exception(fault)
        super().close()


class BotPool:
    """Makes the bots of one server, and asks them for moves."""

    def __init__(self, catalog: Catalog, timeout: float) -> None:
        self.catalog, self._timeout, self._queue = catalog, timeout, asyncio.Lock()

    def make(self, name: str, skill: int) -> Bot:
        make = self.catalog.agents[name]
        built_in = make is BUILT_IN.get(name)  # too quick to be worth a thread
        if skill != FULL_SKILL and name in self.catalog.adjustable:
            make = partial(make, skill=skill / FULL_SKILL)
        timeout = None if name in self.catalog.models else self._timeout
        return (
            Bot(make) if built_in else ThreadBot(make, timeout, self.catalog.locks.get(name, nullcontext()))
        )

    async def move(self, bot: Bot, view: View) -> int:
        """Ask a bot. Each pass of the event loop admits one, so that no person's move queues behind a crowd."""
        async with self._queue:
            await asyncio.sleep(0)
        return await bot.move(view)
