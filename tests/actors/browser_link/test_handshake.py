"""The link's port, spoken to by hosts of the test's own making."""

import contextlib
import json
import random
import secrets
import socket
import stat
import time

import msgspec
import pytest
import trio
from trio_websocket import ConnectionClosed, ConnectionRejected, open_websocket_url

from reins.actors.browser_link.handshake import UNTRUSTED_MAX
from reins.actors.browser_link.host_messages import LINK_VERSION, Hello, sign
from tests.support.backends import free_port, pair
from tests.support.service import Reins, in_flight


@pytest.fixture(scope="module")
def reins(tmp_path_factory):
    service = Reins(tmp_path_factory.mktemp("home"))
    pair(service)
    service.port = int(service.environ["REINS_LINK_PORT"])
    service.key = json.loads(service.home.pairing.read_text())["key"]
    yield service
    service.stop()


@contextlib.asynccontextmanager
async def connect_host(reins, key=None, port=None, **fields):
    """Yields the connection and the link's verdict."""
    now_ms = round(time.time() * 1000)
    hello = {"version": LINK_VERSION, "host": "chrome", "name": "Test", "nonce": secrets.token_hex(16), "at": now_ms}
    async with open_websocket_url(f"ws://127.0.0.1:{reins.port}/mcp") as connection:
        await connection.send_message(json.dumps(hello | fields))
        said = json.loads(await connection.get_message())
        if said["kind"] == "challenge":
            sent = msgspec.convert(hello | fields, Hello)
            assert said["proof"] == sign(reins.key, "service", reins.port, sent, said["nonce"])
            proof = sign(key or reins.key, "host", port or reins.port, sent, said["nonce"])
            await connection.send_message(json.dumps({"proof": said["proof"] if key == "echo" else proof}))
            said = json.loads(await connection.get_message())
        yield connection, said.get("reason", said["kind"])


async def verdict(reins, **options):
    async with connect_host(reins, **options) as (_, said):
        return said


async def person_asks(connection, action, subject):
    await connection.send_message(json.dumps({"kind": "wish", "id": 7, "action": action, "subject": subject}))
    while (said := json.loads(await connection.get_message()))["kind"] != "answer":
        pass
    return said


async def test_nobody_gets_in_without_the_key_or_evicts_the_host(reins):
    async with connect_host(reins) as (host, said):
        assert said == "welcome"
        assert await verdict(reins, key="0" * 64) == "unpaired"
        assert await verdict(reins, key="echo") == "unpaired"
        assert await verdict(reins, port=reins.port + 1) == "unpaired"
        assert await verdict(reins, at=0) == "early"
        assert await verdict(reins) == "occupied"
        for origin in ("https://site.test", "null", f"http://127.0.0.1:{reins.port}"):
            with pytest.raises(ConnectionRejected):
                async with open_websocket_url(f"ws://127.0.0.1:{reins.port}/mcp", extra_headers=[("Origin", origin)]):
                    pass
        with contextlib.ExitStack() as idle:
            for _ in range(UNTRUSTED_MAX + 5):
                idle.enter_context(socket.create_connection(("127.0.0.1", reins.port)))
            assert await verdict(reins, host="electron") == "welcome"
        assert (await person_asks(host, "calls", ""))["result"] == []


async def test_a_host_commands_only_the_sessions_that_use_the_link(reins):
    async with reins.connect() as private, connect_host(reins) as (host, _):
        session = reins.session(private)["id"]
        reins.command("Stop", session=session)
        for subject in (session, ""):
            assert "error" in await person_asks(host, "resume", subject)
        assert reins.session(private)["state"] == "stopped"


async def test_a_host_of_another_version_is_refused_by_name(reins):
    async with reins.connect("--backend=electron") as agent, in_flight(agent, "snapshot") as answers:
        while not answers:
            assert await verdict(reins, host="electron", version=99) == "version"
            await trio.sleep(0.3)
    assert f"Electron host speaks link version 99, but this service speaks version {LINK_VERSION}" in answers[0].text


@pytest.mark.slow
async def test_a_taken_port_and_a_missing_extension_are_named(own_reins):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = own_reins.environ["REINS_LINK_PORT"] = str(holder.getsockname()[1])
        async with own_reins.connect("--backend=chrome") as agent:
            error = await agent.fails("EXTENSION_NOT_CONNECTED", "snapshot")
            assert f"127.0.0.1:{port}: another program has taken it" in error["message"]
            holder.close()
            assert "has not been set up" in (await agent.fails("EXTENSION_NOT_CONNECTED", "snapshot"))["message"]
            assert "Load unpacked" in pair(own_reins).stdout
            assert "is absent" in (await agent.fails("EXTENSION_NOT_CONNECTED", "snapshot"))["message"]


def test_the_command_keeps_the_key_private_and_spares_other_files(own_reins, tmp_path):
    own_reins.environ["REINS_LINK_PORT"] = str(free_port())
    (tmp_path / "manifest.json").write_text("mine")
    assert "holds other files" in own_reins.cli("extension", "--folder", tmp_path, check=False).stderr
    assert (tmp_path / "manifest.json").read_text() == "mine"
    assert "link-port" in own_reins.cli("extension", "--link-port=80", check=False).stderr
    keys = []
    for flags in ((), (), ("--reset",)):
        pair(own_reins, "--no-wait", *flags)
        keys.append((own_reins.home.extension / "pairing.json").read_text())
    assert keys[0] == keys[1] != keys[2] == own_reins.home.pairing.read_text()
    assert stat.S_IMODE((own_reins.home.extension / "pairing.json").stat().st_mode) == 0o600
    own_reins.home.pairing.write_text("{")
    assert "--reset" in own_reins.cli("extension", "--no-wait", check=False).stderr


async def test_seeded_noise_before_the_handshake_harms_nobody(reins):
    chance = random.Random(5)
    pid = reins.pid("browser-link")
    hello = json.dumps({"version": LINK_VERSION, "host": "chrome", "name": "x", "nonce": "0" * 32, "at": 1}).encode()
    upgrade = b"GET /mcp HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    upgrade += b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"

    def spoilt(good):
        at = chance.randrange(len(good))
        return good[:at] + chance.randbytes(chance.randrange(4)) + good[at + chance.randrange(9) :]

    async with connect_host(reins) as (host, _):
        for _ in range(100):
            async with await trio.open_tcp_stream("127.0.0.1", reins.port) as stream:
                await stream.send_all(chance.choice([spoilt(upgrade), upgrade + chance.randbytes(40)]))
        for noise in [*(spoilt(hello) for _ in range(100)), "[" * 9000, "x" * 2**20]:
            async with open_websocket_url(f"ws://127.0.0.1:{reins.port}/mcp") as connection:
                with contextlib.suppress(ConnectionClosed):
                    for _ in range(2):
                        await connection.send_message(noise)
                        assert "welcome" not in await connection.get_message()
        assert "result" in await person_asks(host, "calls", "")
    assert (reins.pid("browser-link"), reins.home.log.read_text()) == (pid, "")
