"""Sending one request, through outages. The key is read and used only here."""

import os
import random
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from eights_agents._llm.usage import LOCK, SPENT
from eights_env._agent import RunStopped
from eights_env._support import InputError, printable

Messages = Sequence[Mapping[str, str]]

_PASSING_STATUSES = {408, 409, 429, *range(500, 600)}  # those that the client's own retries cover
_BROKEN_OFF = "error", "abort", "insufficient_system_resource"  # the finish reasons of a server that failed
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8.0  # seconds
_SHORTEST_KEY = 8  # a shorter one is a stand-in such as EMPTY, and hiding it would garble replies
_CHARACTERS_IN_TOKEN = 3
_MOST_TOKENS = 10**9  # a larger count is nonsense, and is estimated instead


class Reply(NamedTuple):
    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int
    estimated: bool  # the server gave no counts


def checked_url(url: object) -> str:
    """Return a server's base URL. A refusal does not quote it, since it may hold a password."""
    if url is None:
        raise InputError("llm needs its server's address, as in url=http://127.0.0.1:8000/v1")
    with suppress(ValueError):
        parts = urlsplit(url if isinstance(url, str) and url.isprintable() else "")
        if "@" in parts.netloc or parts.query:
            raise InputError("the url of llm is shown in results, so it can hold no password or query")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    raise InputError("the url of llm must be like http://127.0.0.1:8000/v1, with no password or query")


class Service:
    """One model on one server. It pickles without its key."""

    def __init__(
        self, url: str, model: str, key_env: str, timeout: float, wait: float, cap: int | None
    ) -> None:
        try:
            import openai
        except ModuleNotFoundError as error:
            error.add_note('The agent llm needs the llm extra: pip install ".[llm]"')
            raise

        self._arguments = url, model, key_env, timeout, wait, cap
        self._url, self._model, self._key_env, self._wait, self._cap = url, model, key_env, wait, cap
        self._key = os.environ.get(key_env, "").strip()
        if not re.fullmatch("[!-~]*", self._key):  # the error from sending it would quote it
            raise InputError(f"{key_env} holds a character that no key can")
        # Neither a redirect, nor a proxy that is meant for the internet, may take a request elsewhere.
        is_local = re.fullmatch(r"localhost|127(\.\d+){3}|::1", urlsplit(url).hostname or "")
        try:
            http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_local)
            self._client = openai.OpenAI(
                base_url=url, api_key=self._key or "none", timeout=timeout, max_retries=0, http_client=http
            )
        except Exception as error:  # a host such as 10.0.0.300, or a proxy's setting
            raise InputError(printable(self.without_key(f"llm cannot use {url}: {error}"))) from None
        self.has_answered = False
        with LOCK:
            self._spent = SPENT[url, model]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def ask(self, messages: Messages, sampling: Mapping[str, Any]) -> Reply:
        """Return the model's reply, or raise RunStopped."""
        if self._cap is not None and self._spent["tokens"] >= self._cap:
            raise self._stop(f"has used {self._spent['tokens']:,} tokens, and its token_cap is {self._cap:,}")
        reply = self._through_outages(messages, sampling)
        with LOCK:
            self._spent.update(requests=1, tokens=reply.prompt_tokens + reply.completion_tokens)
            self._spent["failing"] = 0
        self.has_answered = True
        return reply

    def _through_outages(self, messages: Any, sampling: Mapping[str, Any]) -> Reply:
        """Back off as the client does. Its own retries have no deadline, and would wait on a wrong URL too."""
        import openai

        deadline, pause, answered = 0.0, _FIRST_PAUSE, -1
        while True:
            advised, has_worked = 0.0, self._spent["requests"] > 0
            try:
                answer = self._client.chat.completions.with_raw_response.create(
                    model=self._model, messages=messages, extra_body=sampling
                )
                if reply := self._read(answer.http_response, messages):
                    return reply
                problem, passes = "broke off its answer", True
            except openai.APIStatusError as error:
                problem, passes = self._refusal(error), error.status_code in _PASSING_STATUSES
                passes &= error.code != "insufficient_quota"
                with suppress(ValueError):
                    advised = float(error.response.headers.get("retry-after", 0))
            except openai.APIConnectionError as error:
                problem = f"gave no answer ({error.__cause__ or error})"
                # Until the server has answered once, a failure to connect means a wrong URL.
                passes = has_worked or not type(error.__cause__).__name__.startswith("Connect")
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                problem, passes = "answered with something other than a chat completion", has_worked
            if answered != self._spent["requests"]:  # under a rate limit, others are answered meanwhile
                deadline, answered = time.monotonic() + self._wait, self._spent["requests"]
            if not passes or time.monotonic() >= deadline:
                raise self._stop(problem + f", after {self._wait:g} s of retries" * passes)
            with LOCK:
                self._spent["failing"] = 1
            delay = max(pause * random.SystemRandom().uniform(0.75, 1), advised)
            time.sleep(max(0, min(delay, deadline - time.monotonic())))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _read(self, response: Any, messages: Messages) -> Reply | None:
        """Return the reply, or None if the server failed part of the way through it."""
        body = response.json()
        choice, usage = body["choices"][0], body.get("usage") or {}
        usage = {name: n for name, n in usage.items() if isinstance(n, int | float) and 0 < n < _MOST_TOKENS}
        if choice.get("finish_reason") in _BROKEN_OFF:
            return None
        text, counts = choice["message"].get("content") or "", []
        if isinstance(text, list):  # of parts, some of which may be thinking
            text = "".join(part.get("text", "") for part in text)
        for name, sent in ("prompt_tokens", messages), ("completion_tokens", choice["message"]):
            counts.append(int(usage.get(name) or len(str(sent)) // _CHARACTERS_IN_TOKEN))
        # Some servers count thinking only in the total.
        counts[1] = max(counts[1], int(usage.get("total_tokens") or 0) - counts[0])
        text = self.without_key(text.encode(errors="replace").decode())
        return Reply(text, choice.get("finish_reason") == "length", counts[0], counts[1], not usage)

    def _refusal(self, error: Any) -> str:
        if error.status_code in (401, 403):  # what the server says may quote part of the key
            state = "check the key in" if self._key else "put a key in"
            return f"refused the request with status {error.status_code}: {state} {self._key_env}"
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        advice = ": check the model's name, and that the url ends as in /v1" * (error.status_code == 404)
        return f"answered with status {error.status_code} ({self.without_key(str(said))[:200]}){advice}"

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_KEY else text

    def _stop(self, problem: str) -> RunStopped:
        return RunStopped(printable(self.without_key(f"{self._model} at {self._url} {problem}")))
