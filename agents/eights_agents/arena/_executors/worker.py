"""A worker process. It reads a pickled roster and then units, and answers each with a pickle in Base64."""

import base64
import os
import pickle
import queue
import threading
import traceback
from io import BufferedReader
from typing import Any

from eights_agents._outside.program import kill_all, private_streams
from eights_agents.arena._play.units import Played, play_unit


def _listen(requests: BufferedReader, inbox: "queue.SimpleQueue[Any]") -> None:
    """The end of input means that the run is over, even in mid-unit."""
    try:
        while requests.peek(1):
            inbox.put(pickle.load(requests))
    finally:
        kill_all()
        os._exit(0)


def main() -> None:
    requests, answers = private_streams()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    roster = pickle.loads(inbox.get())
    while True:
        answer: Played | Exception
        try:
            answer = play_unit(inbox.get(), roster)
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            answer = error
        answers.write(base64.b64encode(pickle.dumps(answer)) + b"\n")
        answers.flush()


if __name__ == "__main__":
    main()
