"""A connection to an X server. Xlib is slow to import, so import this only when it is needed."""

import os
from collections.abc import Mapping
from typing import Any

import trio
from Xlib import X
from Xlib.display import Display
from Xlib.error import ConnectionClosedError, DisplayError
from Xlib.protocol.event import ClientMessage

from ..errors import Refusal

FROM_A_PAGER = 2  # window managers obey a task bar's request, but may ignore an application's


class XConnection:
    def __init__(self, environ: Mapping[str, str]) -> None:
        os.environ.update({name: environ[name] for name in ("HOME", "XAUTHORITY") if environ.get(name)})  # for Xlib
        try:
            self.display = Display(environ["DISPLAY"])
        except (DisplayError, ConnectionClosedError, OSError) as error:
            message = f"The display {environ['DISPLAY']} cannot be opened ({error}). Browser tools work."
            raise Refusal("TOOL_ERROR", message) from error
        self.display.set_error_handler(lambda *_: None)  # a window can close between any two requests
        self.environ = environ
        self.root = self.display.screen().root
        self.atom = self.display.get_atom

    async def next_event(self) -> Any:
        while not self.display.pending_events():
            await trio.lowlevel.wait_readable(self.display.fileno())
        return self.display.next_event()

    def window(self, window_id: int) -> Any:
        return self.display.create_resource_object("window", window_id)

    def get(self, window_id: int, name: str) -> Any:
        """A property's value, or an empty one."""
        found = self.window(window_id).get_full_property(self.atom(name), X.AnyPropertyType, 1024)
        return found.value if found else b""

    def message(self, window_id: int, kind: str, *data: int) -> Any:
        return ClientMessage(window=window_id, client_type=self.atom(kind), data=(32, [*data, 0, 0, 0, 0][:5]))

    def ask_manager(self, window_id: int, kind: str, *data: int) -> None:
        message = self.message(window_id, kind, FROM_A_PAGER, *data)
        self.root.send_event(message, event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask)
