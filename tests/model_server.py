"""A stand-in for a language model's server, on loopback. A test scripts how it answers and how it fails."""

import itertools
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"
_NUMBERS = itertools.count()


def legal_moves(request):
    return re.search(r"^Legal moves: (.*)$", request["messages"][-1]["content"], re.MULTILINE)[1].split(", ")


def first_move(request):
    return f"Let me see. I'll play **{legal_moves(request)[0]}**."


def completion(content, finish_reason="stop", usage=True):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content},
    }
    counts = {"usage": {"prompt_tokens": 100, "completion_tokens": 7}} if usage else {}
    return 200, {"object": "chat.completion", "choices": [choice], **counts}


def error(status, message="no", code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, headers


class ModelServer(ThreadingHTTPServer):
    """`answer(request)` returns a reply's text, `(status, body, headers)`, or None to hang up."""

    request_queue_size = 128

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model = f"model-{next(_NUMBERS)}"  # since a process counts its tokens by model
        self.answer, self.requests, self.keys = first_move, [], []
        self.answered = self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def spec(self, *arguments):
        return f"llm({', '.join([f'model={self.model}', f'url={self.url}', *arguments])})"

    def fail_after(self, replies, failure):
        """Give so many more replies, and then only this failure."""
        count = itertools.count()
        self.answer = lambda request: first_move(request) if next(count) < replies else failure

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.keys.append(self.headers["Authorization"])
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        answer = server.answer(request) if self.path == "/v1/chat/completions" else error(404, "no such path")
        answer = completion(answer) if isinstance(answer, str) else answer
        with server.lock:
            server.in_flight -= 1
            server.answered += bool(answer) and answer[0] == 200
        if answer:
            with suppress(ConnectionError):  # the client has stopped waiting
                self._send(*answer)

    def _send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "content_type": "application/json",
            "content_length": len(data),
            **(headers or {}),
        }.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
