"""The process in which a HostedAgent's bot runs."""

import json
import os
import pickle
import sys
import time
from operator import attrgetter
from typing import Any

from eights_agents._bots.batched import Bytes
from eights_agents._outside.compiling import Notifier
from eights_agents._outside.generators import seed_globals
from eights_agents._outside.guarded import GuardedAgent
from eights_agents._outside.hosted import loading_a_bot
from eights_agents._outside.importing import imported_maker
from eights_agents._outside.lanes import Lanes
from eights_agents._outside.specs import Spec
from eights_env import Rules
from eights_env._agent import BotFault, ViewReceiver
from eights_env._rules import stored_fields
from eights_env._support import InputError


class Host:
    def load(self, spec: Spec, rules: Rules) -> dict[str, Any]:
        self._views = ViewReceiver(rules)
        seed_globals(0)
        loading_a_bot.set()
        try:
            make = imported_maker(spec)
            self._bot = GuardedAgent(make)
        except InputError as error:
            return {"problem": str(error)}
        except ModuleNotFoundError as error:
            return {"missing": error.name}
        loading_a_bot.clear()
        self.lanes = Lanes(self._bot, make, rules)
        module = sys.modules.get(self._bot.player.agent.__module__)
        only = self._bot.only_rules
        return {
            "batched": self._bot.batched,
            "observation_version": self._bot.observation_version and int(self._bot.observation_version),
            "needs": self._bot.relayed_needs,
            "only_rules": stored_fields(only) if isinstance(only, Rules) else None,
            "source": getattr(module, "__file__", None),
        }

    def reset(self, seed: int) -> None:
        seed_globals(seed)
        self._bot.reset(seed)
        self._bot.prepare()
        self.lanes.note_reset()

    def act(self, *view: Any) -> int:
        started = time.perf_counter()
        action = self._bot.act(self._views.unpack(*view))
        self.lanes.note_move(time.perf_counter() - started)
        return action

    def act_batch(self, observations: Bytes, masks: Bytes, context: dict[str, Any]) -> Any:
        return self._bot.act_batch(observations, masks, **context).tolist()


def main() -> None:
    # The arena's pipes are taken out of the reach of `input` and `print`.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    host, notifier = Host(), Notifier(answers)
    while requests.peek(1):
        method, *arguments = pickle.load(requests)
        try:
            with notifier.watching():
                answer = {"value": attrgetter(method)(host)(*arguments)}
        except BotFault as fault:
            answer = {"cause": fault.cause, "message": fault.message}
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    main()
