"""Windows and their pixels."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import trio
from msgspec import Struct
from Xlib import X, Xatom
from Xlib.error import ConnectionClosedError, XError
from Xlib.ext import composite, res

from .....protocol.errors import Refusal
from .....protocol.system.desktop import has_display
from .....protocol.system.x11 import FROM_A_PAGER, XConnection
from ...common.backend import ANSWER_S, Frozen, Point, Window, WindowKey, stale

if TYPE_CHECKING:
    from PIL.Image import Image

ACTIVATE_S = 3
MANAGER_S = 0.5
STRIP_BYTES = 200_000  # Xlib takes quadratic time over one large reply
REPAINT_S = 0.05
_NOT_APPLICATIONS = ("DESKTOP", "DOCK", "NOTIFICATION", "SPLASH", "TOOLTIP")
_OWN_MARK = 0x5245494E  # marks our own requests, in a field that is otherwise unused


class _Identity(Struct, frozen=True):
    """What does not change while a window exists."""

    classes: tuple[str, ...]
    is_application: bool
    is_browser: bool


def is_popup(window: Any) -> bool:
    state = window.get_attributes()
    return bool(state.override_redirect and state.map_state == X.IsViewable and state.win_class == X.InputOutput)


@contextlib.contextmanager
def while_open() -> Iterator[None]:
    try:
        yield
    except XError:
        raise stale("The window has closed.") from None


class Screen(XConnection):
    Lost = ConnectionClosedError

    def __init__(self, environ: Mapping[str, str]) -> None:
        if not has_display(environ):
            raise Refusal("TOOL_ERROR", "There is no display, so there is no desktop to control. Browser tools work.")
        if not environ.get("DISPLAY"):
            message = "This is a Wayland session without XWayland, so input cannot arrive. Browser tools work."
            raise Refusal("TOOL_ERROR", message)
        super().__init__(environ)
        self._identities: dict[WindowKey, _Identity] = {}
        self._pings = itertools.count(1)
        self._is_redirected = False

    def windows(self, pid: int | None = None) -> list[Window]:
        ids = self.get(self.root.id, "_NET_CLIENT_LIST_STACKING") or self.get(self.root.id, "_NET_CLIENT_LIST")
        self._identities = {key: identity for key, identity in self._identities.items() if key[0] in ids}
        found = []
        for window_id in ids:
            with contextlib.suppress(XError):
                key = window_id, self.pid(window_id)
                if pid in (None, key[1]):
                    identity = self._identities[key] = self._identities.get(key) or self._identify(window_id)
                    if identity.is_application:
                        found.append(self._describe(*key, identity))
        return found

    def _identify(self, window_id: int) -> _Identity:
        kinds = list(self.get(window_id, "_NET_WM_WINDOW_TYPE"))
        is_application = not any(self.atom(f"_NET_WM_WINDOW_TYPE_{kind}") in kinds for kind in _NOT_APPLICATIONS)
        classes = tuple(reversed(self.window(window_id).get_wm_class() or ()))
        return _Identity(classes, is_application, self.get(window_id, "WM_WINDOW_ROLE") == b"browser")

    def pid(self, window_id: int) -> int:
        """The server knows better than the window, which may be in a container or say nothing."""
        if self.display.has_extension(res.extname):
            asked = [{"client": window_id, "mask": res.LocalClientPIDMask}]
            for client in self.display.res_query_client_ids(asked).ids:
                if client.value:
                    return int(client.value[0])
        return next(iter(self.get(window_id, "_NET_WM_PID")), 0)

    def _describe(self, window_id: int, pid: int, identity: _Identity) -> Window:
        window = self.window(window_id)
        size, corner = window.get_geometry(), self.root.translate_coords(window, 0, 0)
        title = self.get(window_id, "_NET_WM_NAME") or self.get(window_id, "WM_NAME")
        return Window(
            window_id,
            pid,
            bytes(title).decode(errors="replace"),
            identity.classes,
            corner.x,
            corner.y,
            size.width,
            size.height,
            is_visible=window.get_attributes().map_state == X.IsViewable,
            is_browser=identity.is_browser,
            blocks=self.blocked_by(window_id),
        )

    def blocked_by(self, dialog_id: int) -> int | None:
        is_modal = self.atom("_NET_WM_STATE_MODAL") in list(self.get(dialog_id, "_NET_WM_STATE"))
        return next(iter(self.get(dialog_id, "WM_TRANSIENT_FOR")), None) if is_modal else None

    async def ping(self, window: Window) -> None:
        """Return once the application has handled every event sent before now, or the window has gone."""
        ping = self.atom("_NET_WM_PING")
        with contextlib.suppress(XError):
            if ping not in list(self.get(window.id, "WM_PROTOCOLS")):
                return
            target, stamp = self.window(window.id), next(self._pings)
            # Toolkits differ in which of these they address their answer to.
            self.root.change_attributes(event_mask=X.SubstructureNotifyMask | X.StructureNotifyMask)
            target.change_attributes(event_mask=X.StructureNotifyMask)
            try:
                target.send_event(self.message(window.id, "WM_PROTOCOLS", ping, stamp, window.id))
                target.get_geometry()  # fails if it went before we watched it
                with trio.move_on_after(ANSWER_S):
                    while True:
                        event = await self.next_event()
                        if event.type == X.ClientMessage and list(event.data[1][:3]) == [ping, stamp, window.id]:
                            return
                        if event.type in (X.DestroyNotify, X.UnmapNotify) and event.window.id == window.id:
                            return
                raise Frozen
            finally:
                for watched in (self.root, target):
                    watched.change_attributes(event_mask=0)
                self.display.flush()

    async def await_manager(self) -> None:
        """Return once the window manager has handled what it was sent. It holds each click before passing it on."""
        probe = self.hidden_window(event_mask=X.StructureNotifyMask)
        try:
            probe.configure(width=2)
            self.display.flush()
            with trio.move_on_after(MANAGER_S):
                while (event := await self.next_event()).type != X.ConfigureNotify or event.window != probe:
                    pass
        finally:
            probe.destroy()

    async def activate(self, window: Window) -> None:
        """Give the window the keyboard, and return once it has it."""
        if self.has_focus(window):
            return None
        self.request_activation(window.id)
        with trio.move_on_after(ACTIVATE_S):
            while not self.has_focus(window):
                await trio.sleep(0.003)
            return await self.ping(window)
        raise Refusal("COVERED", "The window did not come to the front, so nothing was sent. Observe it again.")

    def request_activation(self, window_id: int) -> None:
        self.ask_manager(window_id, "_NET_ACTIVE_WINDOW", 0, 0, 0, _OWN_MARK)

    def is_pagers_request(self, message: Any) -> bool:
        """Whether a task bar or a window switcher asks for a window, which it does for the person."""
        data = message.data[1]
        is_activation = message.client_type == self.atom("_NET_ACTIVE_WINDOW")
        return bool(is_activation and data[0] == FROM_A_PAGER and data[4] != _OWN_MARK)

    def has_focus(self, window: Window) -> bool:
        with contextlib.suppress(XError):
            return window.id in self.ancestors(self.display.get_input_focus().focus)
        return False

    def ancestors(self, window: Any) -> list[int]:
        """From itself up, without the root."""
        found = []
        while not isinstance(window, int) and window.id != self.root.id:
            found.append(window.id)
            window = window.query_tree().parent
        return found

    def on_screen(self, window: Window, point: Point) -> tuple[int, int]:
        """Where a real click at this point goes, if the window or one of its menus is what is there."""
        with while_open():
            place = self.root.translate_coords(self.window(window.id), point.x, point.y)
            size = self.root.get_geometry()
            if not (0 <= place.x < size.width and 0 <= place.y < size.height):
                raise Refusal("COVERED", "That point is off the screen. Scroll it into view first.")
            under = place.child
            if under and self._is_popup(under, window):
                return place.x, place.y
            while under:
                if under.id == window.id:
                    return place.x, place.y
                under = under.translate_coords(self.root, place.x, place.y).child
        raise Refusal("COVERED", "Another window is at that point, so nothing was sent. Observe the window again.")

    async def expose(self, window: Window) -> None:
        """Have the server keep covered pixels, which it otherwise drops, and let the application paint."""
        if not window.is_visible:
            raise Refusal("TOOL_ERROR", "The window is minimised or on another workspace, so it has no pixels.")
        if not self._is_redirected and self.display.has_extension(composite.extname):
            self._is_redirected = True
            self.root.composite_redirect_subwindows(composite.RedirectAutomatic)
            await self.ping(window)
            await trio.sleep(REPAINT_S)
        await self.ping(window)

    def pixels(self, window: Window) -> "Image":
        """With its open menus on top."""
        with while_open():
            picture = self._grab(self.window(window.id))
        for other in self.root.query_tree().children:
            with contextlib.suppress(XError):
                if self._is_popup(other, window):
                    corner = self.window(window.id).translate_coords(other, 0, 0)
                    popup = self._grab(other)
                    picture.paste(popup, (corner.x, corner.y), popup if popup.mode == "RGBA" else None)
        return picture.convert("RGB")

    def _grab(self, window: Any) -> "Image":
        from PIL import Image

        size = window.get_geometry()
        if size.depth not in (24, 32):
            raise Refusal("TOOL_ERROR", f"Screenshots need a 24-bit display, and this window has {size.depth} bits.")
        rows = max(1, STRIP_BYTES // (4 * size.width))
        data = b"".join(
            window.get_image(0, top, size.width, min(rows, size.height - top), X.ZPixmap, 0xFFFFFFFF).data
            for top in range(0, size.height, rows)
        )
        mode, layout = ("RGBA", "BGRa") if size.depth == 32 else ("RGB", "BGRX")
        return Image.frombytes(mode, (size.width, size.height), data, "raw", layout)

    def _is_popup(self, other: Any, window: Window) -> bool:
        is_same_client = not (other.id ^ window.id) & ~self.display.display.info.resource_id_mask
        return is_same_client and is_popup(other)

    @contextlib.contextmanager
    def server_grabbed(self) -> Iterator[None]:
        """No other program's request is served meanwhile, nor any of our other connections'."""
        self.display.grab_server()
        try:
            yield
        finally:
            self.display.ungrab_server()
            self.display.flush()

    def text(self, name: str) -> str:
        """A text property of the root window."""
        return bytes(self.get(self.root.id, name)).decode(errors="replace")

    def set_text(self, name: str, text: str) -> None:
        self.root.change_property(self.atom(name), Xatom.STRING, 8, text.encode())

    def hidden_window(self, **attributes: Any) -> Any:
        return self.root.create_window(0, 0, 1, 1, 0, X.CopyFromParent, **attributes)
