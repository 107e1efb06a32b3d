"""The Cua backend: maps each operation to one of Cua's tools, and corrects what they misreport."""

import base64
import contextlib
import io
from collections.abc import AsyncIterator, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import psutil
import trio

from .....protocol.errors import Refusal
from .....protocol.observations import Item, Omission
from .....protocol.system import IS_MAC
from ...common.backend import (
    ANSWER_S,
    LINE_CHARS_MAX,
    Frozen,
    Node,
    Point,
    Reading,
    Target,
    Window,
    WindowKey,
    needs_foreground,
    not_taken,
    stale,
)
from ...common.keys import Chord
from ...common.roles import FIELDS
from . import mac_menus
from .process import Cua
from .tree import Element, hide_masked, is_cut, nodes_of

if TYPE_CHECKING:
    from PIL.Image import Image

    from ..direct.backend import DirectBackend

ELEMENTS_MAX = 600  # containers count too
DRAG_MS = 250
NO_TREE = "Cua cannot read this window's accessibility tree, so work from screenshot=true."


class CuaBackend:
    """Where there is an X server, `direct` does menus and foreground input.

    Cua cannot choose from a Qt menu, and hangs a GTK 3 application whose item opens a dialog. Its foreground input
    takes the focus whatever the person is doing.
    """

    reads_quickly = False

    def __init__(self, environ: Mapping[str, str], direct: "DirectBackend | None", nursery: trio.Nursery) -> None:
        self._direct = direct
        self._screen = direct.screen if direct else None
        self._elements: dict[WindowKey, dict[Hashable, Element]] = {}
        # A new process gives out the same tokens for other elements.
        self.cua = Cua(environ, nursery, on_loss=self._elements.clear)
        self._direct_readings: dict[WindowKey, Reading] = {}  # what the direct backend saw when Cua last read
        self._menus: dict[WindowKey, list[mac_menus.Path]] = {}
        self._hung_by_keys: set[int] = set()  # GTK 3 applications inside a dialog that a click of Cua's opened

    async def _act(self, tool: str, window: Window, foreground: bool, **arguments: Any) -> dict[str, Any]:
        """Cua reports success for a frozen application, so the application is asked."""
        _refuse_if_suspended(window)
        if tool == "type_text":
            self._check_takes_keys(window)
        mode = "foreground" if foreground else "background"
        result = await self.cua.call(tool, pid=window.pid, window_id=window.id, delivery_mode=mode, **arguments)
        await self._confirm_alive(window)
        return result

    def _check_takes_keys(self, window: Window) -> None:
        if window.pid in self._hung_by_keys:
            raise Refusal("TOOL_ERROR", "A key would hang this dialog. Close it with a foreground click on x,y.")

    async def _confirm_alive(self, window: Window) -> None:
        _refuse_if_suspended(window)
        if self._screen:
            await self._screen.ping(window)

    async def windows(self, pid: int | None = None) -> list[Window]:
        listed = (await self.cua.call("list_windows", **({"pid": pid} if pid else {})))["windows"]
        found = [_window_of(each) for each in sorted(listed, key=lambda each: each.get("z_index") or 0)]
        if not self._screen:
            return found
        # X also knows which are panels, browsers and modal dialogs.
        known = {each.id: each for each in self._screen.windows(pid)}
        return [known[each.id] for each in found if each.id in known]

    async def read(self, window: Window) -> Reading:
        self._elements.pop(window.key, None)
        try:
            limits = {"max_elements": ELEMENTS_MAX, "timeout_ms": ANSWER_S * 1000}
            state = await self._state(window, include_screenshot=False, tree_format="both", **limits)
        except Refusal as refusal:
            if refusal.code == "ACTOR_CRASHED" or window.id in [each.id for each in await self.windows(window.pid)]:
                raise
            return Reading(())  # it closed meanwhile
        self._hung_by_keys.discard(window.pid)
        if state.get("degraded"):
            await self._confirm_alive(window)
            if state.get("truncation_reason") == "app_unresponsive":
                if not self._screen:
                    raise Frozen
                self._hung_by_keys.add(window.pid)
            return Reading((), NO_TREE)
        if self._direct:
            self._direct_readings[window.key] = await self._direct.read(window)
            hide_masked(state, self._direct_readings[window.key].nodes)
        else:
            mac_menus.remove_system_menus(state)
            self._menus[window.key] = [each["menu_path"] for each in state["elements"]]
        nodes, self._elements[window.key] = nodes_of(state)
        missing = "Cua read only the first part of this window; use screenshot=true." if state.get("truncated") else ""
        return Reading(tuple(nodes), missing)

    async def _is_current(self, window: Window) -> bool:
        """Whether Cua's last reading still holds. The direct backend can tell in a fraction of the time of another."""
        then = self._direct_readings.get(window.key)
        if not (self._direct and then and then.nodes and window.key in self._elements):
            return False
        return await self._direct.read(window) == then

    async def _state(self, window: Window, **options: Any) -> dict[str, Any]:
        return await self.cua.call("get_window_state", pid=window.pid, window_id=window.id, **options)

    async def expand(self, window: Window, node: Node, row: int) -> AsyncIterator[Node | Item]:
        self._elements.pop(window.key, None)  # the direct backend sees only a part of a long text
        text = str((await self._element(window, node)).get("value") or "") if "password" not in node.states else ""
        for start in range(0, len(text), LINE_CHARS_MAX):
            yield Node((node.key, start), "text", text[start : start + LINE_CHARS_MAX])
        if not text:
            yield node
        elif is_cut(text):
            yield Omission("Cua reads no further. To get the rest, copy it and use desktop_clipboard.")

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
        if not await self._is_current(window):
            await self.read(window)
        element = self._elements.get(window.key, {}).get(node.key)
        if not element:
            raise stale("That element is gone.")
        if "element_token" not in element or element.get("enabled") is False:
            raise Refusal("WRONG_ELEMENT_KIND", f"That {node.role} is disabled.")
        return element

    async def _point(self, window: Window, target: Target) -> Point:
        if isinstance(target, Point):
            return target
        if self._direct and await self._direct.is_scaled(window):
            raise Refusal("TOOL_ERROR", "Cua misplaces the elements of a scaled window. Give x and y instead.")
        if not (box := (await self._element(window, target)).get("frame")):
            raise Refusal("COVERED", f"That {target.role} is out of view. Scroll to it with desktop_scroll.")
        return Point(int(box["x"] + box["w"] / 2 - window.x), int(box["y"] + box["h"] / 2 - window.y))

    async def _capture_points(self, window: Window, *targets: Target) -> list[tuple[int, int]]:
        """In the pixels of a new capture, which Cua needs before it takes any."""
        points = [await self._point(window, target) for target in targets]
        scale = (await self._pixels(window))["screenshot_width"] / window.width
        self._elements.pop(window.key, None)  # a capture may void the tokens
        return [(round(point.x * scale), round(point.y * scale)) for point in points]

    async def _target_arguments(self, window: Window, target: Target, foreground: bool) -> dict[str, Any]:
        if isinstance(target, Node) and not foreground:
            return {"element_token": (await self._element(window, target))["element_token"]}
        ((x, y),) = await self._capture_points(window, target)
        return {"x": x, "y": y}

    async def is_at(self, window: Window, control: Node, point: Point) -> bool:
        if self._direct and await self._direct.is_scaled(window):
            return True  # Cua misplaces its elements
        box = self._elements.get(window.key, {}).get(control.key, {}).get("frame")
        if not box:
            return window.key not in self._elements
        return bool(0 <= window.x + point.x - box["x"] < box["w"] and 0 <= window.y + point.y - box["y"] < box["h"])

    async def click(self, window: Window, target: Target, button: str, count: int, foreground: bool) -> None:
        if foreground and self._direct:
            return await self._direct.click(window, await self._point(window, target), button, count, True)
        if isinstance(target, Node) and target.role in FIELDS and not foreground and not IS_MAC:
            raise needs_foreground("Placing the caret (desktop_type needs no click)")  # Cua would press Enter
        arguments = await self._target_arguments(window, target, foreground)
        await self._act("click", window, foreground, button=button, count=count, **arguments)
        return None

    async def fill(self, window: Window, node: Node, text: str, *, clear: bool, at_caret: bool, submit: bool) -> None:
        element = await self._element(window, node)
        token, old = element["element_token"], str(element.get("value") or "")
        is_password, is_text = "password" in node.states, node.role == "textbox"
        # Cua's set_value presses Enter in a field that takes it. Its type_text cuts text that is not ASCII.
        set_submits = "activate" in element.get("actions", ())
        if node.role == "combobox" and not IS_MAC and "press" not in element.get("actions", ()):
            raise needs_foreground("Choosing from this list without opening it")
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

    async def type(self, window: Window, text: str) -> int:
        self._check_takes_keys(window)
        if self._direct:
            return await self._direct.type(window, text)
        await self._act("type_text", window, True, text=text)
        return len(text)

    async def press(self, window: Window, chord: Chord, foreground: bool) -> None:
        self._check_takes_keys(window)
        held = [{"meta": "cmd"}.get(name, name) for name in sorted(chord.modifiers)]
        if foreground and self._direct:
            await self._direct.press(window, chord, True)
        elif held:
            await self._act("hotkey", window, foreground, keys=[*held, chord.key])
        else:
            await self._act("press_key", window, foreground, key=chord.key)

    async def scroll(self, window: Window, target: Target, direction: str, notches: int, foreground: bool) -> None:
        if foreground and self._direct:
            await self._direct.scroll(window, await self._point(window, target), direction, notches, True)
        else:
            arguments = await self._target_arguments(window, target, foreground)
            await self._act("scroll", window, foreground, direction=direction, amount=notches, **arguments)

    async def drag(self, window: Window, start: Target, end: Target, foreground: bool) -> None:
        if foreground and self._direct:
            await self._direct.drag(window, await self._point(window, start), await self._point(window, end), True)
        else:
            (x, y), (to_x, to_y) = await self._capture_points(window, start, end)
            await self._act("drag", window, foreground, from_x=x, from_y=y, to_x=to_x, to_y=to_y, duration_ms=DRAG_MS)

    async def menu_items(self, window: Window, path: Sequence[str]) -> list[Node] | None:
        _refuse_if_suspended(window)
        if self._direct:
            return await self._direct.menu_items(window, path)
        return mac_menus.items_at(self._menus.get(window.key, ()), path)

    async def choose(self, window: Window, path: Sequence[str]) -> None:
        if self._direct:
            await self._direct.choose(window, path)
        else:
            mac_menus.check_path(path)
            await self.cua.call("invoke_menu", pid=window.pid, window_id=window.id, path=list(path))
            await self._confirm_alive(window)

    async def read_clipboard(self) -> str:
        if self._screen:
            from ..x11.clipboard import refuse_passwords

            await refuse_passwords(self._screen)
        found = await self.cua.call("clipboard_read", include_text=True)
        if "org.nspasteboard.ConcealedType" in found.get("types", ()):
            raise Refusal("GRANT_DENIED", "The clipboard holds a password from a password manager, so it is not read.")
        return str(found.get("text") or "")

    async def write_clipboard(self, text: str) -> None:
        await self.cua.call("clipboard_write", text=text)


def _window_of(listed: dict[str, Any]) -> Window:
    x, y, width, height = (int(listed["bounds"][name]) for name in ("x", "y", "width", "height"))
    pid, title, classes = listed["pid"] or 0, listed["title"] or "", (listed["app_name"] or "",)
    return Window(listed["window_id"], pid, title, classes, x, y, width, height, listed["is_on_screen"])


def _refuse_if_suspended(window: Window) -> None:
    with contextlib.suppress(psutil.Error):
        if psutil.Process(window.pid).status() == psutil.STATUS_STOPPED:
            raise Frozen
