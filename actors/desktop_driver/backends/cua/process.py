"""Cua Driver as a child process that speaks JSON lines, held to the few tools that Reins maps."""

import contextlib
import itertools
import json
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import trio

from .....protocol.errors import Refusal
from .....protocol.system import IS_MAC
from .....protocol.system.lines import Lines
from ...common.backend import needs_foreground, stale

LINE_BYTES_MAX = 64 << 20

# Cua is told to hide and refuse every other tool, and no other is ever asked for.
TOOLS = (
    "check_permissions",
    "click",
    "clipboard_read",
    "clipboard_write",
    "drag",
    "get_window_state",
    "hotkey",
    "invoke_menu",
    "list_windows",
    "press_key",
    "scroll",
    "set_value",
    "type_text",
    *(("launch_app", "list_apps") if IS_MAC else ()),
)
_FIXED_ENVIRON = {
    "DO_NOT_TRACK": "1",
    "CUA_DRIVER_RS_TELEMETRY_ENABLED": "0",
    "CUA_DRIVER_RS_UPDATE_CHECK": "0",
    "CUA_DRIVER_RS_A11Y_ADVERTISE_MODE": "is_enabled_only",
    "CUA_DRIVER_KEY_GAP_MS": "2",
    # Reins watches for new windows itself. On macOS this wait also guards the person's focus.
    "CUA_DRIVER_WINDOW_CHANGE_TIMEOUT_MS": "200" if IS_MAC else "0",
}
_INHERITED = (
    "PATH",
    "LANG",
    "DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "AT_SPI_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
)
_READS = ("get_window_state", "list_windows", "list_apps", "clipboard_read")
# Cua refuses with these before it sends anything.
_NOT_SENT = ("occluded", "outside", "screenshot_context", "menu_path", "not_found", "invalid", "denied", "chord")


class CuaLost(Exception):
    pass


def find_binary() -> Path:
    package = find_spec("cua_driver")  # importing it would load a 50 MB library
    if not (package and package.origin):
        raise Refusal("TOOL_ERROR", 'desktop_driver is "cua", which needs the package reins-mcp[cua].')
    return Path(package.origin).parent / "bin" / "cua-driver"


class Cua:
    """Started on first use, and again after it has died. `on_loss` runs whenever it has ended."""

    def __init__(self, environ: Mapping[str, str], nursery: trio.Nursery, on_loss: Callable[[], None]) -> None:
        self._binary = find_binary()
        self._environ = {name: environ[name] for name in _INHERITED if environ.get(name)} | _FIXED_ENVIRON
        if not IS_MAC and environ.get("HOME"):
            self._environ.setdefault("XAUTHORITY", f"{environ['HOME']}/.Xauthority")
        self._nursery = nursery
        self._on_loss = on_loss
        self._ids = itertools.count(1)
        self._running: tuple[trio.Process, Lines, trio.Event] | None = None

    async def _run(self, *, task_status: trio.TaskStatus[None]) -> None:
        # A home of its own, so that no stored configuration of Cua's can loosen it.
        with tempfile.TemporaryDirectory() as home:
            policy = Path(home, "policy.yaml")
            policy.write_text(json.dumps({"allow": {"tools": TOOLS}}))
            process = await trio.lowlevel.open_process(
                [self._binary, "mcp", "--direct", "--no-overlay"],
                env=self._environ | {"HOME": home, "CUA_DRIVER_POLICY_FILE": str(policy)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # it can quote typed text
            )
            assert process.stdout
            ended = trio.Event()
            self._running = process, Lines(process.stdout, LINE_BYTES_MAX), ended
            try:
                task_status.started()
                await process.wait()
            finally:
                process.kill()
                with trio.CancelScope(shield=True):
                    await process.wait()
                self._running = None
                self._on_loss()
                ended.set()

    async def request(self, method: str, parameters: dict[str, Any]) -> dict[str, Any]:
        if not self._running:
            await self._nursery.start(self._run)
            client = {"name": "reins", "version": "1"}
            await self._exchange(
                "initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
            )
        return await self._exchange(method, parameters)

    async def _exchange(self, method: str, parameters: dict[str, Any]) -> dict[str, Any]:
        if not self._running:
            raise CuaLost
        process, lines, ended = self._running
        assert process.stdin
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": parameters}
        try:
            with contextlib.suppress(trio.BrokenResourceError):
                await process.stdin.send_all(json.dumps(request).encode() + b"\n")
                async for line in lines:
                    # Its libraries print remarks here too.
                    if line.startswith(b"{") and (answer := json.loads(line)).get("id") == request["id"]:
                        return dict(answer.get("result") or {"isError": True, "structuredContent": answer["error"]})
            raise CuaLost
        except BaseException:
            process.kill()  # Cua goes on typing after a cancel
            with trio.CancelScope(shield=True):
                await ended.wait()
            raise

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """The structured result, with any image. A failure is a Refusal with a true outcome."""
        assert tool in TOOLS
        try:
            result = await self.request("tools/call", {"name": tool, "arguments": arguments})
        except CuaLost:
            message = "Cua Driver crashed during this call. The next call gets a fresh one; observe again."
            raise Refusal("ACTOR_CRASHED", message, "not_delivered" if tool in _READS else "uncertain") from None
        data = dict(result.get("structuredContent") or {})
        if result.get("isError") or data.get("error_code"):
            code = data.get("code") or data.get("error_code") or data.get("refusal", {}).get("code") or "no code"
            raise _refusal(tool, str(code))
        return data | {"image": next((each["data"] for each in result.get("content", ()) if "data" in each), None)}


def _refusal(tool: str, code: str) -> Refusal:
    """Cua's own advice is never passed on: it urges foreground retries."""
    if code == "background_unavailable":
        return needs_foreground("That")
    if "stale" in code:
        return stale("That element is gone.")
    if code == "menu_path_unavailable":
        return Refusal("INVALID_ARGUMENT", "Cua found no such enabled item. Give each label in full, dots too.")
    is_unsent = tool in _READS or any(part in code for part in _NOT_SENT)
    message = f"Cua's {tool} failed ({code}). Observe the window again."
    return Refusal("TOOL_ERROR", message, "not_delivered" if is_unsent else "uncertain")
