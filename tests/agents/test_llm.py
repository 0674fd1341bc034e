"""The agent `llm`, against a server of our own on loopback."""

import copy
import json
import pickle
import time
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from model_server import KEY, ModelServer, completion, error, first_move, legal_moves

from eights_agents import load
from eights_agents._llm.transcript import Transcript
from eights_agents.llm import RunStopped, reward, training_prompts
from eights_env import IllegalAction, InputError, View, text
from eights_env.cards import parse_action

FORMATS = Path(__file__).parents[1] / "fixtures" / "formats"
VIEW = View.from_text("hand: 4C 9H KD; others: 3; top: 9C")
FIRST = parse_action("4C")
JUNK = st.none() | st.floats() | st.integers() | st.text(max_size=2) | st.lists(st.none(), max_size=1)
FEW = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
DEEP = b"[" * 100_000


@pytest.fixture
def server(model_server):
    return model_server


def script(server, *answers):
    rest = iter(answers)
    server.answer = lambda request: next(rest, first_move(request))


def test_a_request_has_the_prompt_the_settings_and_the_key(server, tmp_path):
    (tmp_path / "system.txt").write_text("Be bold.\r\n", encoding="utf-16")
    agent = load(server.spec("temperature=0", "extra={'top_k': 5}"), system_file=tmp_path / "system.txt")
    assert server.requests == []
    assert agent.act(VIEW) == FIRST
    messages = [{"role": "system", "content": "Be bold."}, {"role": "user", "content": text.prompt(VIEW)}]
    assert server.requests == [{"model": server.model, "messages": messages, "temperature": 0, "top_k": 5}]
    assert server.keys == [f"Bearer {KEY}"]
    assert (agent.usage.requests, agent.usage.prompt_tokens, agent.usage.completion_tokens) == (1, 100, 7)


def test_a_forced_move_is_not_asked(server):
    assert load(server.spec()).act(View.from_text("hand: KD; others: 3; top: 9C")) == parse_action("draw")
    assert server.requests == []


@pytest.mark.parametrize(
    ("answer", "told", "kind"),
    [
        ("KD", "KD does not fit", "illegal"),
        ("4C or 9H", "more than one move", "unreadable"),
        ("", "names no move", "unreadable"),
        (completion(None), "names no move", "unreadable"),
        (completion("Suppose I play 9H, and", "length"), "cut off", "unreadable"),
    ],
)
def test_a_refused_reply_is_explained_counted_and_tried_again(server, answer, told, kind):
    script(server, answer)
    agent = load(server.spec())
    assert agent.act(VIEW) == FIRST
    assert [message["role"] for message in server.requests[1]["messages"]] == ["user", "assistant", "user"]
    assert told in server.requests[1]["messages"][-1]["content"]
    assert (getattr(agent.usage, kind), agent.usage.refused_share) == (1, 0.5)


def test_it_gives_up_after_its_retries(server):
    server.answer = lambda request: "Hello\x1b[2J"
    with pytest.raises(IllegalAction, match=r"no legal move in 4 tries; the last was 'Hello\\x1b"):
        load(server.spec("retries=3")).act(VIEW)
    assert len(server.requests) == 4


def test_outages_are_waited_out_and_are_no_refused_replies(server):
    agent = load(server.spec())
    script(
        server, error(503), "4C", error(429, retry_after=0.3), error(500), None, (200, b"<html>"), (200, {})
    )
    started = time.monotonic()
    assert agent.act(VIEW) == agent.act(VIEW) == FIRST
    assert time.monotonic() - started >= 0.3
    assert (len(server.requests), agent.usage.requests, agent.usage.refused_share) == (8, 2, 0)


@pytest.mark.parametrize("reason", ["error", "abort", "insufficient_system_resource"])
def test_an_answer_that_the_server_broke_off_is_an_outage(server, reason):
    script(server, completion("", reason), completion("I could play 9H", reason))
    agent = load(server.spec("retries=0"))
    assert (agent.act(VIEW), agent.usage.requests, agent.usage.refused_share) == (FIRST, 1, 0)


def test_a_rate_limit_stops_nothing_while_other_requests_are_answered(server):
    agent, other = load(server.spec("wait=0.3")), load(server.spec("system='other'"))

    def answer(request):
        if len(request["messages"]) > 1 or server.answered == 4:
            return first_move(request)
        other.act(VIEW)
        time.sleep(0.15)
        return error(429)

    server.answer = answer
    assert (agent.act(VIEW), len(server.requests)) == (FIRST, 9)


def test_thinking_that_only_the_total_holds_counts_towards_the_cap(server):
    status, body = completion("9H")
    body["usage"]["total_tokens"] = 1000
    script(server, (status, body))
    agent = load(server.spec("token_cap=500"))
    agent.act(VIEW)
    assert (agent.usage.prompt_tokens, agent.usage.completion_tokens) == (100, 900)
    with pytest.raises(RunStopped, match="has used 1,000 tokens"):
        agent.act(VIEW)


def test_a_slow_answer_is_asked_for_again(server):
    server.answer = lambda request: (len(server.requests) == 1 and time.sleep(3)) or "9H"
    assert load(server.spec("timeout=0.3")).act(VIEW) == parse_action("9H")
    assert len(server.requests) >= 2


def test_a_server_that_has_worked_is_waited_for(server):
    agent = load(server.spec("wait=0.1"))
    agent.act(VIEW)
    server.close()
    with pytest.raises(RunStopped, match=r"gave no answer .* after 0.1 s of retries"):
        agent.act(VIEW)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (error(401, f"Wrong key {KEY[:12]}***"), "status 401: check the key in OPENAI_API_KEY"),
        (error(404, "no such model"), r"\(no such model\): check the model's name"),
        (error(400, f"bad\n\x1b[2J {KEY}"), r"status 400 \(bad \?\[2J \[key\]\)"),
        (error(429, "pay up", "insufficient_quota"), "pay up"),
        ((200, b"<html>"), "something other than a chat completion"),
    ],
)
def test_a_wrong_key_model_or_url_stops_at_the_first_request(server, answer, message):
    server.answer = lambda request: answer
    with pytest.raises(RunStopped, match=message) as stop:
        load(server.spec()).act(VIEW)
    assert len(server.requests) == 1
    assert KEY[:12] not in "".join(traceback.format_exception(stop.value))


def test_a_url_with_no_server_stops_at_once(server):
    server.close()
    with pytest.raises(RunStopped, match=r"gave no answer \([^)]*\)$"):
        load(server.spec()).act(VIEW)


def test_no_request_goes_to_a_host_that_was_not_named(server, monkeypatch):
    with closing(ModelServer()) as other:
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        server.answer = lambda request: error(307, location=f"{other.url}/chat/completions")
        with pytest.raises(RunStopped, match="status 307"):
            load(server.spec()).act(VIEW)
        assert other.requests == []
        assert load("llm(model=any)").settings["url"] == other.url


def test_missing_usage_is_estimated_so_that_the_cap_still_holds(server):
    server.answer = lambda request: completion("9H", usage=False)
    agent = load(server.spec("token_cap=100"))
    agent.act(VIEW)
    assert agent.usage.prompt_tokens > 200
    assert "estimated for 1 request" in str(agent.usage)
    with pytest.raises(RunStopped, match="token_cap is 100"):
        agent.act(VIEW)
    assert len(server.requests) == 1


@FEW
@given(st.sampled_from(["prompt_tokens", "completion_tokens", "total_tokens"]), JUNK)
@example("prompt_tokens", -1)
@example("total_tokens", float("inf"))
def test_a_senseless_count_of_tokens_does_not_cost_the_reply(server, name, count):
    status, body = completion("4C")
    body["usage"][name] = count
    script(server, (status, body))
    agent = load(server.spec())
    assert agent.act(VIEW) == FIRST
    assert 0 <= agent.usage.prompt_tokens + agent.usage.completion_tokens < 10**10
    assert agent.usage.prompt_tokens >= 0


def test_a_reply_nested_too_deeply_is_no_completion(server):
    script(server, (200, DEEP))
    with pytest.raises(RunStopped, match="other than a chat completion"):
        load(server.spec()).act(VIEW)


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ('{"template": {"think": false}}', {"template": {"think": False}}),
        (r"""'{"stop": ["\n"]}'""", {"stop": ["\n"]}),
    ],
)
def test_extra_may_be_typed_as_json(server, typed, sent):
    load(server.spec(f"extra={typed}")).act(VIEW)
    assert server.requests[0].items() >= sent.items()


@pytest.mark.parametrize("saved", [b" \r\n", rb"{\rtf1\ansi Be brief.}", b"PK\3\4\x14\0\6\0"])
def test_a_system_file_must_hold_plain_text(server, tmp_path, saved):
    (tmp_path / "system").write_bytes(saved)
    with pytest.raises(InputError, match="empty, or is not saved as plain text"):
        load(server.spec(), system_file=tmp_path / "system")


def test_copies_play_on_and_a_pickle_holds_no_key(server):
    agent = load(server.spec())
    assert KEY.encode() not in pickle.dumps(agent)
    assert pickle.loads(pickle.dumps(agent)).act(VIEW) == copy.deepcopy(agent).act(VIEW) == FIRST


def test_each_model_can_have_its_own_key_or_none(server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other\n")
    for variable in ("OTHER_KEY", "UNSET_KEY"):
        load(server.spec(f"key_env={variable}")).act(VIEW)
    assert server.keys == ["Bearer other", "Bearer none"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("llm", "needs a model's name"),
        ("llm(model=m)", "needs its server's address"),
        ("llm(model=m, url=127.0.0.1:PORT)", "must be like http"),
        ("llm(model=m, url=http://127.0.0.1:port)", "must be like http"),
        (f"llm(model=m, url=http://me:{KEY}@127.0.0.1:PORT)", "no password"),
        (f"llm(model=m, url=URL?key={KEY})", "no password"),
        (f"llm(model=m, url=URL/{KEY})", "cannot hold"),
        (f"llm(model=m, url=URL, system={KEY})", "cannot hold"),
        (f"llm(model=m, url=URL, api_key={KEY})", "no argument 'api_key'"),
        (f"llm(model=m, url=URL, key_env={KEY})", "not the key itself"),
        ("llm(model=m, url=URL, temprature=1)", "did you mean 'temperature'"),
        ("llm(model=m, url=URL, temperature=hot)", "temperature must be a number"),
        ("llm(model=m, url=URL, temperature=false)", "temperature must be a number"),
        pytest.param(f"llm(model=m, url=URL, timeout={10**400})", "timeout must be a number", id="huge"),
        ("llm(model=m, url=http://127.0.0.300/v1)", "cannot use http://127.0.0.300/v1"),
        (r"llm(model=m, url=URL, extra={'stop': ['\n']})", "quote extra as JSON"),
        ("llm(model=m, url=URL, concurrency=0)", "concurrency must be"),
        ("llm(model=m, url=URL, extra=[1])", "extra must be a dict"),
        ("llm(model=m, url=URL, extra={'stream': True})", "cannot set stream"),
        ("llm(model=m, url=URL, system_file=missing.txt)", "cannot read missing.txt"),
    ],
)
def test_bad_arguments_are_refused_without_the_key(server, spec, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(spec.replace("URL", server.url).replace("PORT", str(server.server_port)))
    assert KEY not in str(refusal.value)
    assert server.requests == []


def test_training_prompts_are_plain_rows_that_the_reward_scores():
    rows = json.loads(json.dumps(list(training_prompts(6, seed=1, playouts=20))))
    assert len({row["prompt"][0]["content"] for row in rows}) == 6
    for row in rows:
        moves = legal_moves({"messages": row["prompt"]})
        replies = [
            *(f"I play {move}." for move in moves),
            [{"role": "assistant", "content": moves[0]}],
            "Hm.",
            "call",
        ]
        columns = {name: [value] * len(replies) for name, value in row.items()}
        regrets = [value - max(row["values"]) for value in row["values"]]
        assert reward(completions=replies, **columns) == pytest.approx([*regrets, regrets[0], -1, -1])
    assert any(min(row["values"]) < max(row["values"]) for row in rows)


def test_a_stored_transcript_is_replayed(tmp_path):
    stored = json.loads((FORMATS / "transcript-v1.jsonl").read_text())
    assert Transcript(FORMATS / "transcript-v1.jsonl").replay(stored).text == "Move: 9H"
    (tmp_path / "newer.jsonl").write_text(json.dumps(stored | {"format_version": 2}))
    with pytest.raises(InputError, match="newer release"):
        Transcript(tmp_path / "newer.jsonl")


@FEW
@given(st.sampled_from(["text", "cut_off", "prompt_tokens", "estimated"]), JUNK)
def test_a_damaged_line_of_a_transcript_is_skipped(tmp_path, field, value):
    whole = (FORMATS / "transcript-v1.jsonl").read_bytes()
    entry = json.loads(whole)
    kind, entry["reply"][field] = type(entry["reply"][field]), value
    (tmp_path / "damaged.jsonl").write_bytes(b"\n".join([DEEP, json.dumps(entry).encode(), whole]))
    assert type(getattr(Transcript(tmp_path / "damaged.jsonl").replay(entry), field)) is kind
