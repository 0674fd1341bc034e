"""The agent `llm`."""

import json
import os
import re
from collections import Counter
from typing import Any

from eights_agents._llm.service import Reply, Service, checked_url
from eights_agents._llm.transcript import Transcript
from eights_agents._llm.usage import LOCK, Usage
from eights_env import IllegalAction, View, text
from eights_env._agent import BotFault, require_turn
from eights_env._support import InputError, positive_number, quoted, read_text, whole_number
from eights_env.cards import action_text

MAX_CONCURRENCY = 128  # the matches that the arena plays side by side
_KEY_ENV = "OPENAI_API_KEY"
_MAX_SYSTEM_BYTES = 2**20
_QUOTED_BACK = 2000  # characters from the end of a refused reply, so that retries fit the context


class LLM:
    """A language model behind an OpenAI-compatible server. docs/language-models.md describes the arguments.

    Each choice is a new conversation, since the prompt holds all that the seat knows.
    """

    remembers = False
    OPERATING_ARGUMENTS = "concurrency", "token_cap", "timeout", "wait", "key_env"

    def __init__(
        self,
        model: str | None = None,
        url: str | None = None,
        concurrency: int = 16,
        *,
        retries: int = 2,
        system: str | None = None,
        system_file: str | os.PathLike[str] | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        max_tokens: int | None = None,
        extra: dict[str, Any] | None = None,
        token_cap: int | None = None,
        timeout: float = 300,
        wait: float = 180,
        key_env: str = _KEY_ENV,
    ) -> None:
        if not (isinstance(model, str) and model.strip()):
            raise InputError("llm needs a model's name, as in llm(model=NAME, url=http://127.0.0.1:8000/v1)")
        if not re.fullmatch("[A-Z_][A-Z0-9_]*", str(key_env)):
            raise InputError("key_env is the name of a variable, in capitals, and not the key itself")
        url = checked_url(url or os.environ.get("OPENAI_BASE_URL"))
        self.concurrency = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.settings: dict[str, Any] = {  # all that its play depends on
            "model": model,
            "url": url,
            "system": _system_prompt(system, system_file),
            "sampling": _sampling(temperature, top_p, max_tokens, extra),
            "retries": whole_number("retries", retries, 0, 10),
            "wording_version": text.WORDING_VERSION,
        }
        cap = None if token_cap is None else whole_number("token_cap", token_cap, 1, 10**15)
        seconds = positive_number("timeout", timeout, 10**6), positive_number("wait", wait)
        self.service, self.name = Service(url, model, key_env, *seconds, cap), f"llm(model={model})"
        if self.service.without_key(shown := str(self.settings)) != shown:
            raise InputError(
                f"the arguments of llm are shown in results, so they cannot hold the key in {key_env}"
            )
        self.transcript: Transcript | None = None
        self.counts, self._seed = Counter[str](), 0

    @property
    def usage(self) -> Usage:
        """What `act` has asked so far. A result has the usage of its own games."""
        return Usage(self.settings, **self.counts)

    def reset(self, seed: int) -> None:
        """Note the match's seed. It is never sent, but tells a transcript's like requests apart."""
        self._seed = int(seed)

    def act(self, view: View) -> int:
        """Return the model's move. Raise BotFault if its last retry has none, and RunStopped if it cannot be asked."""
        require_turn(view)
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        system, tries = self.settings["system"], self.settings["retries"] + 1
        messages = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": text.prompt(view)})
        for _ in range(tries):
            reply, answer = self._ask(messages, view)
            if isinstance(answer, int):
                return answer
            # Some servers refuse an empty message.
            messages.append({"role": "assistant", "content": reply.text[-_QUOTED_BACK:].strip() or "..."})
            messages.append({"role": "user", "content": text.correction(answer, view)})
        last = f"{quoted(reply.text)} ({str(answer).removesuffix('.')})"
        raise BotFault(
            f"gave no legal move in {tries} {'try' if tries == 1 else 'tries'}; the last was {last}",
            "illegal",
        )

    def _ask(self, messages: list[dict[str, str]], view: View) -> tuple[Reply, int | InputError]:
        """Return a reply, with its action or the error that refuses it."""
        request = {"settings": self.settings, "seed": self._seed, "messages": messages}
        earlier = self.transcript.replay(request) if self.transcript else None
        reply = earlier or self.service.ask(messages, self.settings["sampling"])
        answer: int | InputError
        try:
            answer = text.parse(reply.text, view, reply.cut_off)
            move, problem = action_text(answer), None
        except InputError as error:
            answer, move, problem = error, None, str(error)
        if self.transcript and not earlier:
            self.transcript.add(request, reply, move, problem)
        with LOCK:
            self.counts.update(prompt_tokens=reply.prompt_tokens, completion_tokens=reply.completion_tokens)
            self.counts.update(requests=1, estimated=int(reply.estimated))
            self.counts["illegal" if isinstance(answer, IllegalAction) else "unreadable"] += bool(problem)
        return reply, answer


def _system_prompt(system: object, file: str | os.PathLike[str] | None) -> str | None:
    if file is None and isinstance(system, str | None):
        return system
    if system is not None or not isinstance(file, str | os.PathLike):
        raise InputError("give llm either system, as text, or system_file, as a path")
    prompt = read_text(file, _MAX_SYSTEM_BYTES).strip()
    if not prompt or "\0" in prompt or prompt.startswith("{\\rtf"):  # as Word and TextEdit save
        raise InputError(f"{file} is empty, or is not saved as plain text")
    return prompt


def _sampling(temperature: object, top_p: object, max_tokens: object, extra: Any) -> dict[str, Any]:
    """Return the fields to add to each request. What is left out is the server's choice."""
    named = {"temperature": temperature, "top_p": top_p}
    for name, value in named.items():
        if value is False or value not in (None, 0):
            positive_number(name, value, 100)
    named["max_tokens"] = None if max_tokens is None else whole_number("max_tokens", max_tokens, 1, 10**7)
    try:
        extra = json.loads(extra) if isinstance(extra, str) else extra  # JSON's false is no Python literal
        fields = {name: value for name, value in named.items() if value is not None} | (extra or {})
        sampling: dict[str, Any] = json.loads(json.dumps(fields, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        raise InputError("extra must be a dict that JSON can hold, as in extra={'top_k': 20}") from None
    if taken := sampling.keys() & {"model", "messages", "stream", "n", "api_key"}:
        raise InputError(f"extra cannot set {min(taken)}")
    if r"\\n" in json.dumps(sampling.get("stop")):  # typed arguments keep a backslash, for Windows paths
        raise InputError(r"""for a line break in stop, quote extra as JSON: extra='{"stop": ["\n"]}'""")
    return sampling
