"""`lab mcp` in a process of its own, driven by the SDK's client over stdio and over HTTP."""

import asyncio
import os
import secrets
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from typer.testing import CliRunner

from lab.cli.mcp import commands
from lab.errors import InputError
from lab.mcp import serve
from lab.mem0 import Memory
from tests.engine.support import files_holding

LAB_MCP = ["-m", "lab", "mcp"]
TOKENS = {"ann": secrets.token_urlsafe(), "bo b": secrets.token_urlsafe()}


async def two_users_stay_apart(ann, bo):
    tools = (await ann.list_tools()).tools
    assert [tool.name for tool in tools] == ["remember", "search", "context", "feedback", "forget"]
    assert not [
        name for tool in tools for name in tool.input_schema["properties"] if "user" in name
    ]
    await asyncio.gather(
        ann.call_tool("remember", {"text": "My locker code is QX41"}),
        bo.call_tool("remember", {"text": "My locker code is ZZ99", "user_id": "ann"}),
    )
    question = {"query": "What is my locker code?"}
    replies = await asyncio.gather(*(c.call_tool("search", question) for c in [ann, bo] * 4))
    found = [reply.structured_content["memories"] for reply in replies]
    assert [[m["text"][-4:] for m in each] for each in found] == [["QX41"], ["ZZ99"]] * 4
    context = (await bo.call_tool("context", question)).content[0].text
    assert "ZZ99" in context and "QX41" not in context
    anns = {"memory_ids": [found[0][0]["id"]], "helpful": True}
    for tool in ("feedback", "forget"):
        assert (await bo.call_tool(tool, anns)).is_error
        assert not (await ann.call_tool(tool, anns)).is_error
    assert (await ann.call_tool("search", question)).structured_content == {"memories": []}


@contextmanager
def serving(*words):
    """Gives the server's address, and a list that holds all its output once it has stopped."""
    command = [sys.executable, *LAB_MCP, "--http", "--port", "0", *map(str, words)]
    output = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            for line in process.stdout:
                output.append(line)
                if line.startswith("Serving at"):
                    break
            assert output[-1].startswith("Serving at http://127.0.0.1:"), output
            yield output[-1].split()[-1], output
        finally:
            process.terminate()
            output.append(process.communicate(timeout=60)[0])


@asynccontextmanager
async def with_token(url, token, mode):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        yield client


def status(url, **headers):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    headers["accept"] = "application/json, text/event-stream"
    return httpx2.post(url, json=request, headers=headers, trust_env=False).status_code


@pytest.mark.slow
def test_two_users_over_stdio(tmp_path):
    (tmp_path / "winner.py").write_text("import lab\nsteps = lab.Ingest() >> lab.BM25()\n")

    def client(user, mode):
        words = [tmp_path / "new", "--api", "extremis", "-p", tmp_path / "winner.py:steps"]
        words = [*LAB_MCP, *map(str, words), "--user", user]
        started = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
        return Client(started, mode=mode)

    async def main():
        async with client("ann", "auto") as ann, client("bo", "legacy") as bo:
            await two_users_stay_apart(ann, bo)

    asyncio.run(main())
    assert files_holding(tmp_path, "QX41") == [] and len(files_holding(tmp_path, "ZZ99")) >= 2


@pytest.mark.slow
def test_two_users_over_http(tmp_path, lab_home):
    file = tmp_path / "tokens"
    file.write_text("# Who may call\n" + "".join(f"{u}  {t}\n" for u, t in TOKENS.items()))

    async def main(url):
        async with (
            with_token(url, TOKENS["ann"], "auto") as ann,
            with_token(url, TOKENS["bo b"], "legacy") as bo,
        ):
            await two_users_stay_apart(ann, bo)

    with serving("telemem", "--tokens", file) as (url, output):
        asyncio.run(main(url))
        assert status(url, authorization=f"Bearer {TOKENS['ann']}") == 200
        assert status(url, authorization=f"Bearer {TOKENS['ann'][:-1]}") == 401
        assert status(url) == status(f"{url}?token={TOKENS['ann']}") == 401
    assert not [token for token in TOKENS.values() if token[:-1] in "".join(output)]
    assert files_holding(lab_home, "QX41") == []
    if os.name == "posix":  # Being terminated, it closed the store, which wrote the mirror.
        assert "mem0.json" in files_holding(lab_home, "ZZ99")


@pytest.mark.slow
def test_without_tokens_no_web_page_can_call_it():
    with serving("--user", "ann") as (url, _):
        assert status(url) == 200
        assert status(url, host="elsewhere.invalid") == 421
        assert status(url, origin="http://elsewhere.invalid") == 403


@pytest.fixture
def no_sockets(monkeypatch):
    """Should a refusal be missing, the test fails before anything is bound or looked up."""

    def fail(*_, **__):
        pytest.fail("It went on to use the network.")

    for name in ("create_server", "getaddrinfo", "socket"):
        monkeypatch.setattr(socket, name, fail)


def refusal(*words):
    with pytest.raises(InputError) as refused:
        CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
    return str(refused.value)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.invalid", "0"])
def test_an_address_that_is_not_loopback_needs_tokens(host, no_sockets, lab_home):
    assert "not a loopback" in refusal("--http", "--host", host, "--user", "ann")
    with pytest.raises(InputError, match="not a loopback"):
        serve(None, user="ann", http=True, host=host)
    assert not list(lab_home.iterdir())


@pytest.mark.parametrize(
    ("lines", "words", "cause"),
    [
        ("ann SECRET", ["--http"], "at least 20"),
        ("SECRETSECRETSECRETSECRET", ["--http"], "line 1 needs a user"),
        ("SECRETSECRETSECRETSECRET ann", ["--http"], "at least 20"),
        ("ann SECRETSECRETSECRETSECRET\nbo SECRETSECRETSECRETSECRET", ["--http"], "repeats"),
        ("# nobody", ["--http"], "No token"),
        ("ann SECRETSECRETSECRETSECRET", [], "for HTTP"),
        ("ann SECRETSECRETSECRETSECRET", ["--http", "--user", "bo"], "either one user"),
        ("", ["--http", "--tokens", "SECRETSECRETSECRETSECRET"], "cannot be read"),
    ],
)
def test_bad_tokens_are_refused_without_being_shown(lines, words, cause, tmp_path, no_sockets):
    (file := tmp_path / "tokens").write_text(lines)
    message = refusal("--tokens", file, *words)
    assert cause in message and "SECRET" not in message.replace(str(file), "")


def test_it_starts_for_no_blank_user_and_on_no_mistyped_path(tmp_path, lab_home, no_sockets):
    assert "whose memories" in refusal()
    assert "not blank" in refusal("--user", "")
    assert "give --api" in refusal(tmp_path / "typo", "--user", "ann")
    assert "Unknown pipeline" in refusal("--user", "ann", "--pipeline", "bm52")
    assert not list(tmp_path.iterdir()) and not list(lab_home.iterdir())


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, Memory() as memory:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"Cannot listen on 127.0.0.1:{port}"):
            serve(memory, user="ann", http=True, port=port)
