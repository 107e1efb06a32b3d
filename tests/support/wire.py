"""`reins mcp` spoken to line by line, for what no real client would send."""

import json
import os
import subprocess
from contextlib import asynccontextmanager

import trio

from reins.protocol.system.lines import Lines

from .service import REINS

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "wire", "version": "1"}}


class Wire:
    def __init__(self, process):
        self.process = process
        self._lines = Lines(process.stdout, 2**26)

    async def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0"} | message).encode()
        await self.process.stdin.send_all(line + b"\n")

    async def receive(self):
        with trio.fail_after(60):
            return json.loads(await anext(self._lines))

    async def exchange(self, message):
        await self.send(message)
        return await self.receive()

    async def call(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        return (await self.exchange({"id": 7, "method": "tools/call", "params": params}))["result"]


@asynccontextmanager
async def open_wire(reins, *flags, capabilities=None, shakes_hands=True, command=(REINS, "mcp"), stderr=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    process = await trio.lowlevel.open_process([*command, *flags], env=os.environ | reins.environ, **pipes)
    try:
        wire = Wire(process)
        if shakes_hands:
            await wire.exchange(
                {"id": 0, "method": "initialize", "params": HELLO | {"capabilities": capabilities or {}}}
            )
            await wire.send({"method": "notifications/initialized"})
        yield wire
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()
