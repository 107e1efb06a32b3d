"""Calling one of Cua's tools, with its failures as Refusals whose outcome is true."""

from collections.abc import Callable, Mapping
from typing import Any

import trio

from .....protocol.errors import Refusal
from ...common.backend import needs_foreground, stale
from .process import CuaLost, CuaProcess

_READS = ("get_window_state", "list_windows", "list_apps", "clipboard_read")
# Cua refuses with these before it sends anything.
_NOT_SENT = ("occluded", "outside", "screenshot_context", "menu_path", "not_found", "invalid", "denied", "chord")


class Cua:
    def __init__(self, environ: Mapping[str, str], nursery: trio.Nursery, on_loss: Callable[[], None]) -> None:
        self.process = CuaProcess(environ, nursery, on_loss)

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """The structured result, with any image."""
        try:
            result = await self.process.call(tool, **arguments)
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
