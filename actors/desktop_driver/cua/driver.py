"""The Cua driver: maps each operation to one of Cua's tools, and makes up for what those misreport."""

import base64
import io
from collections.abc import AsyncIterator, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
import trio

from ....protocol.errors import Refusal
from ....protocol.system import IS_MAC
from ..applications import Application
from ..driver import (
    ANSWER_S,
    TEXT_LINE_CHARS_MAX,
    Frozen,
    Node,
    Point,
    Reading,
    Spot,
    Window,
    WindowKey,
    needs_foreground,
    not_taken,
    stale,
)
from ..keys import Chord
from ..roles import FIELDS
from .process import CuaLost, CuaProcess
from .tree import Element, is_cut, nodes_of

if TYPE_CHECKING:
    from PIL.Image import Image

    from ..direct.driver import DirectDriver
    from ..x11.screen import Screen

ELEMENTS_MAX = 600  # containers count too
DRAG_MS = 250
NO_TREE = "Cua cannot read this window's accessibility tree, so work from screenshot=true."
_READS = ("get_window_state", "list_windows", "list_apps", "clipboard_read")
# Cua refuses with these before it sends anything.
_NOT_SENT = (
    "stale",
    "occluded",
    "outside",
    "screenshot_context",
    "menu_path",
    "not_found",
    "invalid",
    "denied",
    "chord",
)


class CuaDriver:
    """`screen` is the X server, where there is one. On macOS this is also the catalogue of applications."""

    reads_quickly = False

    def __init__(self, environ: Mapping[str, str], screen: "Screen | None", nursery: trio.Nursery) -> None:
        self.process = CuaProcess(environ, nursery, self._after_loss)
        self._screen = screen
        self._elements: dict[WindowKey, dict[Hashable, Element]] = {}
        self._deaf: set[int] = set()  # GTK 3 applications inside a dialog that a click of Cua's opened
        self._installed: list[Application] = []
        self._is_sending = False
        # Cua cannot choose from a Qt menu, and hangs a GTK 3 application whose item opens a dialog.
        self._direct = _direct_driver(environ, screen, nursery) if screen else None

    def _after_loss(self) -> None:
        self._elements.clear()  # its successor gives out the same tokens for other elements
        if self._screen and self._is_sending:
            from ..x11.hands import Hands

            Hands(self._screen).release_all()

    async def _call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        """The structured result, with any image. Cua's advice is never passed on: it urges foreground retries."""
        self._is_sending = tool not in _READS
        try:
            result = await self.process.call(tool, **arguments)
        except CuaLost:
            message = "Cua Driver crashed during this call. The next call gets a fresh one; observe again."
            raise Refusal("ACTOR_CRASHED", message, "not_delivered" if tool in _READS else "uncertain") from None
        finally:
            self._is_sending = False
        data = dict(result.get("structuredContent") or {})
        if result.get("isError") or data.get("error_code"):
            code = str(data.get("code") or data.get("error_code") or data.get("refusal", {}).get("code") or "no code")
            if code == "background_unavailable":
                raise needs_foreground("That")
            if "stale" in code:
                raise stale("That element is gone.")
            if code == "menu_path_unavailable":
                raise Refusal("INVALID_ARGUMENT", "Cua found no such enabled item. Give each label in full, dots too.")
            outcome = "not_delivered" if tool in _READS or any(part in code for part in _NOT_SENT) else "uncertain"
            raise Refusal("TOOL_ERROR", f"Cua's {tool} failed ({code}). Observe the window again.", outcome)  # type: ignore[arg-type]
        return data | {"image": next((each["data"] for each in result.get("content", ()) if "data" in each), None)}

    async def _act(self, tool: str, window: Window, foreground: bool, **arguments: Any) -> dict[str, Any]:
        """Cua reports success for a frozen application, so the application is asked."""
        _refuse_if_suspended(window)
        if window.pid in self._deaf and tool in ("hotkey", "press_key", "type_text"):
            raise Refusal("TOOL_ERROR", "A key would hang this dialog. Close it with a foreground click on x,y.")
        mode = "foreground" if foreground else "background"
        result = await self._call(tool, pid=window.pid, window_id=window.id, delivery_mode=mode, **arguments)
        if foreground and self._screen:
            await self._screen.await_manager()
        await self._confirm_alive(window)
        return result

    async def _confirm_alive(self, window: Window) -> None:
        _refuse_if_suspended(window)
        if self._screen:
            await self._screen.ping(window)

    async def windows(self, pid: int | None = None) -> list[Window]:
        listed = (await self._call("list_windows", **({"pid": pid} if pid else {})))["windows"]
        found = [
            Window(
                each["window_id"],
                each["pid"] or 0,
                each["title"] or "",
                (each["app_name"] or "",),
                int(each["bounds"]["x"]),
                int(each["bounds"]["y"]),
                int(each["bounds"]["width"]),
                int(each["bounds"]["height"]),
                is_visible=each["is_on_screen"],
            )
            for each in sorted(listed, key=lambda each: each.get("z_index") or 0)
        ]
        if not self._screen:
            return found
        # X also knows which are panels, browsers and modal dialogs.
        known = {each.id: each for each in self._screen.windows(pid)}
        return [known[each.id] for each in found if each.id in known]

    async def read(self, window: Window) -> Reading:
        self._elements.pop(window.key, None)
        try:
            state = await self._state(
                window,
                include_screenshot=False,
                tree_format="both",
                max_elements=ELEMENTS_MAX,
                timeout_ms=ANSWER_S * 1000,
            )
        except Refusal as refusal:
            if refusal.code == "ACTOR_CRASHED" or window.id in [each.id for each in await self.windows(window.pid)]:
                raise
            return Reading(())  # it closed meanwhile
        self._deaf.discard(window.pid)
        if state.get("degraded"):
            await self._confirm_alive(window)
            if state.get("truncation_reason") == "app_unresponsive":
                if not self._screen:
                    raise Frozen
                self._deaf.add(window.pid)
            return Reading((), NO_TREE)
        await self._hide_masked(window, state.get("elements", ()))
        nodes, self._elements[window.key] = nodes_of(state)
        gap = "Cua read only the first part of this window; use screenshot=true." if state.get("truncated") else ""
        return Reading(tuple(nodes), gap)

    async def _hide_masked(self, window: Window, elements: Sequence[Element]) -> None:
        """Cua reports the text of GTK 4's masked fields. Only text that the direct driver would show is kept."""
        fields = [each for each in elements if each["role"] == "text box" and "activate" in each.get("actions", ())]
        if self._direct and (filled := [each for each in fields if each.get("value")]):
            plain = {node.value for node in (await self._direct.read(window)).nodes}
            for field in filled:
                if field["value"] not in plain:
                    field["role"] = "password text"

    async def _state(self, window: Window, **options: Any) -> dict[str, Any]:
        return await self._call("get_window_state", pid=window.pid, window_id=window.id, **options)

    async def expand(self, window: Window, node: Node, row: int) -> AsyncIterator[Node | str]:
        await self.read(window)
        text = str((await self._element(window, node)).get("value") or "") if "password" not in node.states else ""
        for start in range(0, len(text), TEXT_LINE_CHARS_MAX):
            yield Node((node.key, start), "text", text[start : start + TEXT_LINE_CHARS_MAX])
        if not text:
            yield node
        elif is_cut(text):
            yield "… Cua reads no further. To get the rest, copy it and use desktop_clipboard."

    async def capture(self, window: Window) -> "Image":
        from PIL import Image

        if self._screen:
            await self._screen.expose(window)
        state = await self._pixels(window, display_only=True)
        return Image.open(io.BytesIO(base64.b64decode(state["image"]))).convert("RGB")

    async def _pixels(self, window: Window, display_only: bool = False) -> dict[str, Any]:
        state = await self._state(
            window, include_accessibility_tree=False, max_image_dimension=0, display_only=display_only
        )
        if not state["image"]:
            raise Refusal("TOOL_ERROR", "Cua cannot capture the window. `reins doctor` shows the permissions.")
        return state

    async def _element(self, window: Window, node: Node) -> Element:
        if window.key not in self._elements:
            await self.read(window)
        element = self._elements.get(window.key, {}).get(node.key)
        if not element:
            raise stale("That element is gone.")
        if "element_token" not in element or element.get("enabled") is False:
            raise Refusal("WRONG_ELEMENT_KIND", f"That {node.role} is disabled.")
        return element

    async def _places(self, window: Window, *spots: Spot) -> list[tuple[int, int]]:
        """In the pixels of a new capture, which Cua needs before it takes any."""
        points = []
        for spot in spots:
            if isinstance(spot, Node):
                if self._direct and await self._direct.is_scaled(window):
                    raise Refusal("TOOL_ERROR", "Cua misplaces the elements of a scaled window. Give x and y instead.")
                if not (box := (await self._element(window, spot)).get("frame")):
                    raise Refusal("COVERED", f"That {spot.role} is out of view. Scroll to it with desktop_scroll.")
                spot = Point(int(box["x"] + box["w"] / 2 - window.x), int(box["y"] + box["h"] / 2 - window.y))
            points.append(spot)
        scale = (await self._pixels(window))["screenshot_width"] / window.width
        self._elements.pop(window.key, None)  # a capture may void the tokens
        return [(round(point.x * scale), round(point.y * scale)) for point in points]

    async def _target(self, window: Window, spot: Spot, foreground: bool) -> dict[str, Any]:
        if isinstance(spot, Node) and not foreground:
            return {"element_token": (await self._element(window, spot))["element_token"]}
        (place,) = await self._places(window, spot)
        if foreground and self._screen:
            from ..x11.hands import Hands

            await Hands(self._screen).hover(window, Point(*place))
        return {"x": place[0], "y": place[1]}

    async def click(self, window: Window, spot: Spot, button: str, count: int, foreground: bool) -> None:
        if isinstance(spot, Node) and spot.role in FIELDS and not foreground and not IS_MAC:
            raise needs_foreground("Placing the caret (desktop_type needs no click)")  # Cua would press Enter
        await self._act(
            "click", window, foreground, button=button, count=count, **await self._target(window, spot, foreground)
        )

    async def fill(self, window: Window, node: Node, text: str, *, clear: bool, at_caret: bool, submit: bool) -> None:
        element = await self._element(window, node)
        token, old = element["element_token"], str(element.get("value") or "")
        is_password, is_text = "password" in node.states, node.role == "textbox"
        # Cua's set_value presses Enter in a field that takes it. Its type_text cuts text that is not ASCII.
        set_submits = "activate" in element.get("actions", ())
        if node.role == "combobox" and not IS_MAC and "press" not in element.get("actions", ()):
            raise needs_foreground("Choosing from this list without opening it (click it to see its options)")
        whole = text if clear or not is_text else old + text
        if submit and not set_submits and not IS_MAC:
            raise needs_foreground("Pressing Enter in this field")
        # Appending by set_value writes the old text back, which must be known in full and have no formatting.
        would_lose = not clear and (is_password or is_cut(old) or IS_MAC)
        if is_text and (would_lose or (set_submits and not submit)):
            if (clear and (old or is_password)) or (not IS_MAC and (submit or is_cut(old) or not text.isascii())):
                raise needs_foreground("Entering that text")
            await self._act("type_text", window, False, element_token=token, text=text)
            is_read_back = False
        else:
            result = await self._act("set_value", window, False, element_token=token, value=whole)
            is_read_back = str(result.get("summary")).endswith(f"read back '{whole}'.")
        if submit and IS_MAC:
            await self._act("press_key", window, False, element_token=token, key="enter")
        if is_text and not (is_password or submit or is_read_back):
            await self.read(window)
            now = self._elements.get(window.key, {})
            # Cua can rename a field once it has text.
            same = now.get(node.key) or next(
                (each for each in now.values() if each.get("frame") == element.get("frame")), {}
            )
            held = str(same.get("value") or "")
            if text.strip() not in held and not is_cut(held):
                raise not_taken(held)

    async def type(self, window: Window, text: str) -> None:
        await self._act("type_text", window, True, text=text)

    async def press(self, window: Window, chord: Chord, foreground: bool) -> None:
        held = [{"meta": "cmd"}.get(name, name) for name in sorted(chord.modifiers)]
        if held:
            await self._act("hotkey", window, foreground, keys=[*held, chord.key])
        else:
            await self._act("press_key", window, foreground, key=chord.key)

    async def scroll(self, window: Window, spot: Spot, direction: str, notches: int, foreground: bool) -> None:
        await self._act(
            "scroll",
            window,
            foreground,
            direction=direction,
            amount=notches,
            **await self._target(window, spot, foreground),
        )

    async def drag(self, window: Window, start: Spot, end: Spot, foreground: bool) -> None:
        (x, y), (to_x, to_y) = await self._places(window, start, end)
        await self._act("drag", window, foreground, from_x=x, from_y=y, to_x=to_x, to_y=to_y, duration_ms=DRAG_MS)

    async def menu_items(self, window: Window, path: Sequence[str]) -> list[Node] | None:
        _refuse_if_suspended(window)
        return await self._direct.menu_items(window, path) if self._direct else None  # Cua would have to open it

    async def choose(self, window: Window, path: Sequence[str]) -> None:
        if self._direct:
            await self._direct.choose(window, path)
        else:
            await self._call("invoke_menu", pid=window.pid, window_id=window.id, path=list(path))
            await self._confirm_alive(window)

    async def read_clipboard(self) -> str:
        if self._screen:
            from ..x11.clipboard import refuse_passwords

            await refuse_passwords(self._screen)
        found = await self._call("clipboard_read", include_text=True)
        if "org.nspasteboard.ConcealedType" in found.get("types", ()):
            raise Refusal("GRANT_DENIED", "The clipboard holds a password from a password manager, so it is not read.")
        return str(found.get("text") or "")

    async def write_clipboard(self, text: str) -> None:
        await self._call("clipboard_write", text=text)

    async def installed(self) -> Sequence[Application]:
        if not self._installed:
            listed = [each for each in (await self._call("list_apps"))["apps"] if each.get("bundle_id")]
            self._installed = [
                Application(
                    each["name"],
                    frozenset({each["name"].casefold(), each["bundle_id"].casefold()}),
                    command=(each["bundle_id"],),
                )
                for each in listed
            ]
        return self._installed

    def starter_of(self, pid: int) -> Application | None:
        return None  # on macOS every window carries its application's name

    async def start(self, application: Application, file: Path | None) -> None:
        await self._call("launch_app", bundle_id=application.command[0], **({"urls": [file.as_uri()]} if file else {}))


def _direct_driver(environ: Mapping[str, str], screen: "Screen", nursery: trio.Nursery) -> "DirectDriver":
    from ..direct.driver import DirectDriver  # its libraries are installed on Linux only

    return DirectDriver(environ, screen, nursery)


def _refuse_if_suspended(window: Window) -> None:
    try:
        if psutil.Process(window.pid).status() == psutil.STATUS_STOPPED:
            raise Frozen
    except psutil.Error:
        pass
