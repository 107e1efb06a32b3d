"""The observations themselves, which an MCP client sees only as text."""

import os
import time
from unittest.mock import AsyncMock

import msgspec
import trio

from reins.actors.desktop_driver.lease import Lease
from reins.protocol.grants import Policies
from reins.protocol.messages.common import SessionInfo
from reins.protocol.messages.worker import Attach, PerformCall
from reins.protocol.settings import Settings
from tests.support.service import PATIENCE_S


async def test_an_actions_observation_has_its_target(desktop, applications, tmp_path, monkeypatch):
    async def perform(tool, **arguments):
        return await lease.run(PerformCall(1, tool, msgspec.msgpack.encode(arguments), time.monotonic() + PATIENCE_S))

    monkeypatch.setattr(os, "environ", dict(os.environ))  # opening the display changes it
    form = applications.form()
    session = SessionInfo("s1", Settings(grants=Policies(app="allow")), desktop.environ, str(tmp_path))
    async with trio.open_nursery() as nursery:
        lease = Lease(AsyncMock(), Attach(session, "e", str(tmp_path)), nursery)
        shown = await perform("desktop_observe", window=form.window)
        gift = next(line for line in shown.items if line.name == "Gift")
        clicked = await perform("desktop_click", ref=gift.ref)
        nursery.cancel_scope.cancel()
    assert (shown.target, clicked.target) == (None, gift)
    assert [(change.kind, change.line.states) for change in clicked.items] == [("changed", ("checked",))]
