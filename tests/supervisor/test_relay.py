import contextlib
import json
import socket
import subprocess
import sys

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from reins.protocol.version import VERSION
from reins.supervisor.relay import MESSAGE_BYTES_MAX, LineBuffer
from tests.support.packages import NODE, node_environ, npm
from tests.support.pins import INSPECTOR
from tests.support.processes import are_gone, folders_of, kill
from tests.support.service import REINS, Agent, eventually
from tests.support.wire import HELLO, open_wire

IMPATIENT_RELAY = (sys.executable, "-c", "from reins.supervisor import relay; relay.CLIENT_STALL_S = 2; relay.main([])")


def error_of(result):
    assert result["isError"]
    return json.loads(result["content"][0]["text"])


async def test_bad_messages_get_clear_errors_and_the_session_goes_on(reins):
    async with open_wire(reins) as wire:
        for line, code in ((b"{not json", -32700), (b"\xff\xfe{", -32700), (b"[" * 10**5, -32700), (b"[]", -32600)):
            assert (await wire.exchange(line))["error"]["code"] == code
        assert (await wire.exchange({"id": 1, "method": "no/such"}))["error"]["code"] == -32601
        assert (await wire.exchange({"id": 2, "method": "tools/call", "params": {"name": 5}}))["error"][
            "code"
        ] == -32602

        assert "Did you mean browser_click?" in error_of(await wire.call("browser_clik"))["message"]
        wrong = error_of(await wire.call("browser_navigate", adress="a.test"))
        assert (wrong["code"], wrong["outcome"]) == ("INVALID_ARGUMENT", "not_delivered")
        assert "`adress`" in wrong["message"]
        assert "url" in wrong["message"]
        assert error_of(await wire.call("browser_navigate", url="file:///etc/passwd"))["code"] == "INVALID_URL"

        huge = {"name": "browser_type", "arguments": {"text": "x" * MESSAGE_BYTES_MAX}}
        for message in (
            {"id": 3, "method": "tools/call", "params": huge},
            {"method": "tools/call", "params": huge, "id": 3},
        ):
            answer = await wire.exchange(message)
            assert answer["id"] == 3
            assert "limit of 32 MiB" in error_of(answer["result"])["message"]
        assert await wire.exchange(b'\xef\xbb\xbf{"jsonrpc":"2.0","id":"p","method":"ping"}\r') == {
            "jsonrpc": "2.0",
            "id": "p",
            "result": {},
        }


async def test_a_handshake_that_was_refused_is_not_repeated_to_a_new_front(reins):
    envelope = {
        "protocolVersion": "2026-07-28",
        "clientCapabilities": {},
        "clientInfo": {"name": "both", "version": "1"},
    }
    params = {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in envelope.items()}}
    async with open_wire(reins, shakes_hands=False) as wire:
        assert "result" in await wire.exchange({"id": 1, "method": "tools/list", "params": params})
        assert "error" in await wire.exchange({"id": 2, "method": "initialize", "params": HELLO})
        front = reins.pid("mcp-front", Agent(None, "both"))
        kill(front)
        await eventually(lambda: all(actor["pid"] != front for actor in reins.status()["actors"]))
        await wire.exchange({"id": 3, "method": "tools/list", "params": params})  # it may meet the dying front
        assert "result" in await wire.exchange({"id": 4, "method": "tools/list", "params": params})


@pytest.mark.parametrize("stderr", [pytest.param(subprocess.PIPE, marks=pytest.mark.slow), subprocess.STDOUT])
async def test_a_client_that_stops_reading_is_held_back_then_dropped_and_harms_no_other(reins, stderr):
    said = "the client has read nothing for 2 s"
    async with open_wire(reins) as other, open_wire(reins, command=IMPATIENT_RELAY, stderr=stderr) as deaf:
        said_before = reins.home.log.read_text().count(said)
        status = reins.status()
        session = status["sessions"][-1]["id"]
        actors = [actor["pid"] for actor in status["actors"] if actor["session"] == session]
        folders = folders_of(*actors)
        sent = 0
        with trio.fail_after(30), contextlib.suppress(trio.BrokenResourceError):
            while True:
                sent += 1
                with trio.move_on_after(0.2) as sending:
                    await deaf.send({"id": sent, "method": "tools/list", "params": {"_meta": {"padding": "x" * 3000}}})
                if sending.cancelled_caught:
                    assert "result" in await other.exchange({"id": sent, "method": "tools/list"})
        assert sent < 1000  # only what the pipes hold was taken
        assert await deaf.process.wait() == 1
        assert reins.home.log.read_text().count(said) == said_before + 1
        assert stderr == subprocess.STDOUT or said.encode() in await deaf.process.stderr.receive_some()
        await eventually(lambda: are_gone(actors, folders))
        assert "result" in await other.exchange({"id": 0, "method": "tools/list"})


@given(st.lists(st.binary().map(lambda line: line.replace(b"\n", b""))), st.integers(1, 20))
def test_lines_survive_any_splitting(lines, chunk_size):
    wire = b"".join(line + b"\n" for line in lines)
    buffer = LineBuffer()
    chunks = [wire[start : start + chunk_size] for start in range(0, len(wire), chunk_size)]
    assert [found for chunk in chunks for found in buffer.feed(chunk)] == [(line, False) for line in lines]


def test_noise_on_either_socket_changes_nothing(reins):
    reins.cli("service", "start")
    pid = reins.status()["pid"]
    values = st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=2))
    request = st.fixed_dictionaries(
        {"type": st.sampled_from(["Allow", "Deny", "Revoke", "Hello", "Reconnect", "SubmitCall", ""])},
        optional={"id": values, "span": values, "pid": values},
    )
    envelopes = request.map(lambda fields: json.dumps({"version": VERSION, "request": fields}).encode())

    @settings(max_examples=200)
    @given(envelopes | st.binary().map(lambda noise: noise.replace(b"\n", b"")))
    def answered(line):
        for path, key in ((reins.home.control_socket, "error"), (reins.home.status_socket, "sessions")):
            with socket.socket(socket.AF_UNIX) as sock:
                sock.settimeout(30)
                sock.connect(str(path))
                sock.sendall(line + b"\n")
                assert key in json.loads(sock.makefile("rb").readline())

    answered()
    assert reins.status()["pid"] == pid


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-"), ("auto", "2026-07-28")])
async def test_both_protocol_generations_with_progress(reins, counter, mode, version):
    progress = []

    async def note(amount, total, message):
        progress.append(amount)

    async with reins.connect(mode=mode) as agent:
        assert agent.client.protocol_version.startswith(version)
        assert "untrusted" in agent.client.instructions
        await agent.ok("click", ref=await counter.open(agent))
        result = await agent.client.call_tool(
            "browser_wait_for", {"text": "no", "timeoutMs": 2500}, progress_callback=note
        )
        assert result.structured_content is None
    assert counter.count() == 1
    assert progress


@pytest.mark.slow
def test_the_mcp_inspector_lists_tools_and_opens_a_page(reins, counter, tmp_path):
    package = npm(*INSPECTOR) / "@modelcontextprotocol/inspector"
    entry = package / json.loads((package / "package.json").read_text())["bin"]["mcp-inspector"]
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"reins": {"command": REINS, "args": ["mcp"], "env": reins.environ}}}))

    def inspect(*arguments):
        command = [NODE, entry, "--cli", "--config", config, "--server", "reins", "--method", *arguments]
        return json.loads(subprocess.check_output(command, env=node_environ() | {"HOME": str(tmp_path)}))

    assert "browser_click" in [tool["name"] for tool in inspect("tools/list")["tools"]]
    opened = inspect(
        "tools/call", "--tool-name", "browser_navigate", "--tool-arg", f"url={counter.site.url('/counter')}"
    )
    assert 'button "Count"' in opened["content"][0]["text"]
    assert counter.site.received("/counter")
