"""An OpenAI-compatible server on loopback that says what a test scripts.

    with ScriptedServer("first reply", Fault(500), Say(tool_calls=[("finish", {})])) as server:
        LLM(server.config()).ask("system", "user")

The answers are used in order, and the last one repeats. An answer is text, a dict or list (sent
as JSON text), a `Say`, a `Fault`, or a function from the `Request` to one of these.
"""

import base64
import email
import json
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from lab.models.llm import LLMConfig
from lab.models.remote import negotiation
from lab.text.words import count_tokens, words


@dataclass
class Say:
    """A chat reply in full. `tool_calls` are (name, arguments as a dict or as raw text)."""

    content: object = None
    tool_calls: list = field(default_factory=list)
    finish_reason: str | None = None
    refusal: str | None = None
    counts_tokens: bool = True
    extras: dict = field(default_factory=dict)
    """More fields for the message, as `call_extras` are for each tool call."""
    call_extras: dict = field(default_factory=dict)


@dataclass
class Fault:
    """An HTTP error in OpenAI's shape, or any `body` at all. Status 0 drops the connection."""

    status: int = 500
    message: str = "scripted fault"
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})
    body: bytes | dict | list | None = None


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    def _text_of(self, *roles):
        contents = [m.get("content") or "" for m in self.body["messages"] if m["role"] in roles]
        return "\n".join(
            c if isinstance(c, str) else "\n".join(part.get("text", "") for part in c)
            for c in contents
        )

    @property
    def system(self):
        return self._text_of("system")

    @property
    def user(self):
        return self._text_of("user")

    @property
    def text(self):
        return self._text_of("system", "user", "assistant", "tool")

    @property
    def images(self):
        lists = [m["content"] for m in self.body["messages"] if isinstance(m.get("content"), list)]
        return [p["image_url"]["url"] for parts in lists for p in parts if "image_url" in p]


def hashed_words(text, size=64):
    """A stand-in embedding: texts that share words are near."""
    vector = np.full(size, 1e-3, dtype=np.float32)
    for word in words(text):
        vector[zlib.crc32(word.encode()) % size] += 1
    return vector / np.linalg.norm(vector)


class ScriptedServer:
    """`embed` maps a text to a vector or a Fault. `latency` delays each chat reply, in seconds.

    A transcription is given the next answer as its whole JSON body.
    `refuse` sees every `Request` first, and gives a Fault or None.
    """

    def __init__(self, *answers, embed=hashed_words, latency=0.0, refuse=lambda request: None):
        self.embed, self.latency, self.refuse = embed, latency, refuse
        self.requests = []
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()
        self.script(*answers)

    def script(self, *answers):
        """Replaces the answers still to come."""
        self._answers = list(answers) or ["ok"]

    @property
    def chats(self):
        return [request for request in self.requests if request.path.endswith("/chat/completions")]

    def config(self, **settings):
        return LLMConfig(**{"model": "scripted", "base_url": self.url, "retries": 0, **settings})

    def __enter__(self):
        negotiation.learned.clear()  # An earlier server may have had the same port.
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.respond = self._respond
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.respond = lambda request: Fault(0)
        self._http.server_close()

    def _respond(self, request):
        self.requests.append(request)
        if fault := self.refuse(request):
            return fault
        if request.path.endswith("/embeddings"):
            return self._embeddings(request.body)
        is_chat = request.path.endswith("/chat/completions")
        if not is_chat and not request.path.endswith("/audio/transcriptions"):
            return Fault(404, "no such route")
        with self._lock:
            answer = self._answers.pop(0) if len(self._answers) > 1 else self._answers[0]
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            time.sleep(self.latency)
            answer = answer(request) if callable(answer) else answer
            return _completion(request, answer) if is_chat else answer
        finally:
            with self._lock:
                self._at_once -= 1

    def _embeddings(self, body):
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        data = []
        for index, text in enumerate(texts):
            if isinstance(vector := self.embed(text), Fault):
                return vector
            vector = np.asarray(vector, dtype="<f4")
            packed = body.get("encoding_format") == "base64"
            value = base64.b64encode(vector.tobytes()).decode() if packed else vector.tolist()
            data.append({"object": "embedding", "index": index, "embedding": value})
        tokens = sum(map(count_tokens, texts))
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"object": "list", "model": body["model"], "data": data, "usage": usage}


def _as_text(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _completion(request, answer):
    if isinstance(answer, Fault):
        return answer
    say = answer if isinstance(answer, Say) else Say(_as_text(answer))
    message = {"role": "assistant", "content": say.content, "refusal": say.refusal, **say.extras}
    if say.tool_calls:
        message["tool_calls"] = [
            {
                "id": f"call_{len(request.body['messages'])}_{n}",
                "type": "function",
                "function": {"name": name, "arguments": _as_text(arguments)},
                **say.call_extras,
            }
            for n, (name, arguments) in enumerate(say.tool_calls)
        ]
    reason = say.finish_reason or ("tool_calls" if say.tool_calls else "stop")
    asked, said = count_tokens(request.text), count_tokens(str(say.content or ""))
    usage = {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said}
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": usage if say.counts_tokens else None,
    }


def _form(kind, content):
    """Gives the fields of a form as text, and its files as bytes."""
    fields = {}
    form = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + content)
    for part in form.get_payload():
        name, value = (
            part.get_param("name", header="content-disposition"),
            part.get_payload(decode=True),
        )
        fields[name] = value if part.get_filename() else value.decode()
    return fields


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        kind = self.headers.get("Content-Type", "")
        body = _form(kind, content) if kind.startswith("multipart/") else json.loads(content)
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.respond(Request(self.path, headers, body))
        if not isinstance(answer, Fault):
            self._send(200, {}, json.dumps(answer).encode())
        elif answer.status:
            error = {"error": {"message": answer.message}} if answer.body is None else answer.body
            content = error if isinstance(error, bytes) else json.dumps(error).encode()
            self._send(answer.status, answer.headers, content)
        else:
            self.close_connection = True

    def _send(self, status, headers, body):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        for name, value in {**usual, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # The client left in the middle.
            super().handle()

    def log_message(self, *args):
        pass
