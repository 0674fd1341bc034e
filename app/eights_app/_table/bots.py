"""An agent on a thread of its own, so that a slow or stuck one holds up only its own table."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from eights_agents._loading import described
from eights_app._table.offer import Maker
from eights_env import Agent
from eights_env._agent import reset_agent
from eights_env._checks import seed_or_random

_Answer = TypeVar("_Answer")
_Job = tuple[Callable[[Agent], Any], Future[Any]]


class BotFailure(Exception):
    """Its text may quote paths or cards, so it is for the server's log and never for a page."""


class Bot:
    def __init__(self, make: Maker, patience: float) -> None:
        self._make, self._patience = make, patience
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        # A daemon, unlike an executor's thread, lets the server exit while an agent is stuck.
        self._thread = threading.Thread(target=self._work, name="eights-bot", daemon=True)
        self._thread.start()

    async def ask(self, question: Callable[[Agent], _Answer]) -> _Answer:
        answer: Future[_Answer] = Future()
        self._jobs.put((question, answer))
        try:
            async with asyncio.timeout(self._patience):
                return await asyncio.wrap_future(answer)
        except TimeoutError:
            raise BotFailure(f"no answer within {self._patience:g} s") from None

    def dismiss(self) -> None:
        """End the thread, and close the agent, once it has finished what it is doing."""
        self._jobs.put(None)

    def _work(self) -> None:
        agent: Agent | None = None
        while job := self._jobs.get():
            question, answer = job
            if not answer.set_running_or_notify_cancel():
                continue
            try:
                if agent is None:
                    agent = self._make()
                    reset_agent(agent, seed_or_random(None))
                answer.set_result(question(agent))
            except BaseException as error:  # anybody's code, which may even call sys.exit
                answer.set_exception(BotFailure(described(error)))
        close_agent(agent)


def close_agent(agent: object) -> None:
    """An outside program has a process to end."""
    close = getattr(agent, "close", None)
    if close is not None:
        close()
