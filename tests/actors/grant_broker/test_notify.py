"""Notifications, over a real private session bus with a recording notification server on it."""

import subprocess
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest
import trio
from jeepney import DBusAddress, HeaderFields, MessageType, message_bus, new_method_return, new_signal
from jeepney.io.trio import open_dbus_connection

from reins.actors.grant_broker.notify import notify
from reins.protocol.system import IS_MAC
from tests.support.bus import bus_config
from tests.support.opener import Opener
from tests.support.service import eventually

NAME = "org.freedesktop.Notifications"

pytestmark = pytest.mark.skipif(IS_MAC, reason="macOS has no session bus")


@pytest.fixture
def bus():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "conf").write_text(bus_config(f"unix:path={folder}/bus"))
        command = ["dbus-daemon", f"--config-file={folder}/conf", "--print-address"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
            daemon.folder = folder
            daemon.environ = {"DBUS_SESSION_BUS_ADDRESS": daemon.stdout.readline().strip()}
            yield daemon
            daemon.terminate()


class Server:
    def __init__(self, connection, abilities):
        self.shown = []
        self.closed = []
        self.is_named = False
        self._connection = connection
        self._abilities = abilities

    async def serve(self):
        await self._connection.send(message_bus.RequestName(NAME))
        async for call in self._connection:
            member = call.header.fields.get(HeaderFields.member)
            self.is_named |= member == "NameAcquired" and call.body == (NAME,)
            if call.header.message_type == MessageType.method_call:
                await self._connection.send(new_method_return(call, *getattr(self, member)(*call.body)))

    def GetCapabilities(self):
        return "as", (self._abilities,)

    def Notify(self, application, replaces, icon, summary, body, actions, hints, timeout):
        self.shown.append((body, actions))
        return "u", (len(self.shown),)

    def CloseNotification(self, number):
        self.closed.append(number)
        return ()

    async def click(self, number):
        emitter = DBusAddress("/org/freedesktop/Notifications", interface=NAME)
        await self._connection.send(new_signal(emitter, "ActionInvoked", "us", (number, "default")))


@asynccontextmanager
async def serving(bus, *abilities):
    async with await open_dbus_connection(bus.environ["DBUS_SESSION_BUS_ADDRESS"]) as connection:
        server = Server(connection, list(abilities))
        async with trio.open_nursery() as server.nursery:
            server.nursery.start_soon(server.serve)
            await eventually(lambda: server.is_named)
            yield server
            server.nursery.cancel_scope.cancel()


async def no_console():
    raise AssertionError("nobody clicked")


@pytest.mark.parametrize(
    ("abilities", "expected"),
    [
        (("actions", "body-markup"), ("&lt;b&gt;é&lt;/b&gt; &amp; x y", ["default", "Open the console"])),
        ((), ("<b>é</b> & x y\nAnswer in `reins console`.", [])),
    ],
)
async def test_text_stays_text_and_a_cancel_withdraws_it(bus, abilities, expected):
    async with serving(bus, *abilities) as server:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(notify, {"XDG_RUNTIME_DIR": bus.folder}, "<b>é</b> &\0x\u202ey", no_console)
            await eventually(lambda: server.shown)
            assert server.closed == []
            nursery.cancel_scope.cancel()
        await eventually(lambda: server.closed)
        assert (server.shown, server.closed) == ([expected], [1])


async def test_a_click_on_a_call_for_help_opens_the_console(bus, own_reins, tmp_path):
    opener = Opener(tmp_path)
    async with serving(bus, "actions") as server, own_reins.connect(env=bus.environ | opener.environ) as agent:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: agent.ok("request_takeover", reason="Please sign in"))
            assert "Please sign in" in (await eventually(lambda: server.shown))[0][0]
            await server.click(2)  # another application's
            await server.click(1)
            await eventually(opener.opened)
            own_reins.command("Resume", session=own_reins.session(agent)["id"])
        assert await eventually(lambda: server.closed) == [1]
        (opened,) = opener.opened()
        url = own_reins.command("OpenConsole")
        assert url.partition("#")[2] not in opened
        with urlopen(opened) as page:
            assert page.url == url


async def test_a_desktop_that_cannot_show_it_is_no_error(bus, tmp_path):
    addresses = ("", "nonsense", f"unix:path={tmp_path}/none")
    with trio.fail_after(20):
        for environ in ({}, bus.environ, *({"DBUS_SESSION_BUS_ADDRESS": address} for address in addresses)):
            assert await notify(environ, "text", no_console) is None


async def test_macos_gets_the_text_as_an_argument_and_never_as_script(monkeypatch, tmp_path):
    monkeypatch.setattr("reins.protocol.system.desktop.IS_MAC", True)
    (tmp_path / "osascript").write_text(f"#!/bin/sh\nprintf '%s\\n' \"$@\" > {tmp_path}/arguments\n")
    (tmp_path / "osascript").chmod(0o755)
    await notify({"PATH": str(tmp_path)}, '-e "quoted"', no_console)
    *script, title, text = (tmp_path / "arguments").read_text().splitlines()
    assert (title, text) == ("Reins", '-e "quoted" Answer in `reins console`.')
    assert "quoted" not in "".join(script)
