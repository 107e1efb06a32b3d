"""The direct backend."""

from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

import trio

from .....protocol.errors import Refusal
from .....protocol.observations import Item
from ...common.backend import Node, Point, Reading, Target, Window, WindowKey, each_of, needs_foreground, stale
from ...common.keys import Chord
from ...common.menus import NoSuchLabel, pick
from ...common.roles import FIELDS, PASSIVE
from ...common.settling import FRAME_S, await_validation
from ..x11 import clipboard
from ..x11.input import ForegroundInput
from ..x11.screen import Screen
from . import actions, atspi, tables
from .bus import Bus, BusLost
from .elements import Cell, Directory, Element, refresh
from .geometry import boxes_in, contains, placement
from .tree import TreeReader, is_enabled, mark_masked, states_of, whole_text

if TYPE_CHECKING:
    from PIL.Image import Image

# Some buttons stay down for a moment after a click, and lose a second one.
REPEAT_CLICK_S = 0.15
ENABLE_S = 0.5  # a dialog enables its button a moment after its field has changed
KNOWN_ELEMENTS_MAX = 50_000
NO_TREE = (
    "This window offers no accessibility tree, so work from screenshot=true. "
    "`reins doctor` tells the person what may be missing."
)


class DirectBackend:
    reads_quickly = True

    def __init__(self, screen: Screen, foreground_input: ForegroundInput, nursery: trio.Nursery) -> None:
        self.screen = screen
        self._nursery = nursery
        self._input = foreground_input
        self._connection: tuple[Bus, Directory] | None = None
        self._shown: dict[WindowKey, list[Element]] = {}
        self._last_click: tuple[Element | None, float] = (None, 0)

    @property
    def _bus(self) -> Bus:
        if not self._connection:
            raise stale("The accessibility bus has closed its connection.")
        return self._connection[0]

    async def windows(self, pid: int | None = None) -> list[Window]:
        return self.screen.windows(pid)

    async def read(self, window: Window) -> Reading:
        self._shown.setdefault(window.key, [])
        try:
            if not self._connection:
                bus = await Bus.open(await atspi.find_address(self.screen))
                self._connection = bus, Directory(bus)
            tops = await self._connection[1].top_levels(window, self.screen.windows(window.pid))
            if not tops.frame:
                return Reading((), NO_TREE, tops.unshown_windows)
            if len(tops.frame.application.elements) > KNOWN_ELEMENTS_MAX:
                tops.frame.application.elements.clear()
            reader = TreeReader(self._bus)
            nodes = await reader.read([*tops.popups, tops.frame])
        except BusLost:
            self._connection = None
            return Reading((), NO_TREE)
        self._shown[window.key] = reader.shown
        missing = "The window has more elements than are read; scroll or use screenshot=true." if reader.is_cut else ""
        return Reading(tuple(nodes), missing, tops.unshown_windows)

    async def expand(self, window: Window, node: Node, row: int) -> AsyncIterator[Node | Item]:
        inside: AsyncIterator[Node | Item]
        if isinstance(node.handle, Cell) and node.role != "columnheader":
            await tables.element_at(self._bus, node.handle)
            inside = tables.cells_of(self._bus, node.handle)
        elif (element := await self._current(node)).role == "table":
            inside = tables.all_rows(self._bus, element, row - 1)
        elif element.role in ("textbox", "text"):
            inside = whole_text(self._bus, element)
        elif element.role in ("combobox", "menu"):
            inside = each_of(_listed(await actions.items_of(self._bus, element)))
        else:
            inside = each_of(await TreeReader(self._bus).read([element]))
        async for part in inside:
            yield part

    async def capture(self, window: Window) -> "Image":
        await self.screen.expose(window)
        return self.screen.pixels(window)

    async def is_at(self, window: Window, control: Node, point: Point) -> bool:
        return contains((await boxes_in(self._bus, window, [control.handle]))[0], point)

    async def click(self, window: Window, target: Target, button: str, count: int, foreground: bool) -> None:
        if foreground:
            return await self._input.click(window, await self._point(window, target), button, count)
        if button != "left":
            raise needs_foreground(f"A {button} click")
        if isinstance(target, Point):
            under = await self._element_at(window, target)
            if not under or under.role in ("canvas", "scrollbar", "slider", "table"):
                raise needs_foreground("A click where no control is")
            target = Node(under.address, under.role, under.name, handle=under)
        element = await self._usable(target)
        if element.role in FIELDS:
            raise needs_foreground("Placing the caret (desktop_type needs no click)")
        if isinstance(target.handle, Cell):
            is_done = await self._click_cell(target.role, target.handle, element, count)
        elif count == 1:
            await trio.sleep_until(self._last_click[1] + REPEAT_CLICK_S * (self._last_click[0] is element))
            is_done = await actions.perform(self._bus, element, actions.CLICKS)
            is_done = is_done or await actions.select(self._bus, element)
            self._last_click = element, trio.current_time()
        else:
            is_done = await actions.perform(self._bus, element, ("activate",))
        if not is_done:
            raise needs_foreground(f"{'A double' if count > 1 else 'A'} click on this {target.role}")
        return None

    async def _click_cell(self, role: str, position: Cell, cell: Element, count: int) -> bool:
        if role == "columnheader":
            return await actions.perform(self._bus, cell, actions.CLICKS)
        if count == 1 and role == "cell":
            return not cell.application.is_qt and await actions.perform(self._bus, cell, ("toggle",))
        if count == 1:
            return await actions.select_row(self._bus, position.table, position.row)
        if cell.application.is_qt:
            return False
        await actions.select_row(self._bus, position.table, position.row)
        return await actions.perform(self._bus, cell, ("activate",))

    async def fill(self, window: Window, node: Node, text: str, *, clear: bool, at_caret: bool, submit: bool) -> None:
        element = await self._usable(node)
        if submit and (await self._bus.call(element.address, atspi.GET_ACTION_NAME, 0)).lower() != "activate":
            raise needs_foreground("Pressing Enter in this field")
        if element.role in ("slider", "spinbutton") and "Value" in element.interfaces:
            await actions.set_number(self._bus, element, text)
        elif element.role == "combobox":
            await actions.choose_option(self._bus, element, text)
        elif "EditableText" in element.interfaces and element.state & atspi.EDITABLE:
            await actions.insert(self._bus, element, text, clear=clear, at_caret=at_caret)
        elif element.role in FIELDS:
            raise Refusal("WRONG_ELEMENT_KIND", "That field is read-only.")
        else:
            raise needs_foreground(f"Typing into this {node.role}")
        if submit:
            await await_validation(window)
            await actions.perform(self._bus, element, ("activate",))

    async def type(self, window: Window, text: str) -> int:
        return await self._input.type(window, text)

    async def press(self, window: Window, chord: Chord, foreground: bool) -> None:
        if not foreground:
            raise needs_foreground("Pressing a key")
        await self._input.press(window, chord)

    async def scroll(self, window: Window, target: Target, direction: str, notches: int, foreground: bool) -> None:
        if foreground:
            return await self._input.scroll(window, await self._point(window, target), direction, notches)
        is_sideways = direction in ("left", "right")
        bars = [
            each
            for each in self._shown[window.key]
            if each.role == "scrollbar" and bool(each.state & atspi.HORIZONTAL) == is_sideways
        ]
        if isinstance(target, Point):
            inner = await self._element_at(window, target, any_role=True)
        else:
            inner = target.handle.table if isinstance(target.handle, Cell) else await self._current(target)
        for around in inner.ancestors() if inner else ():
            for bar in bars:
                if around in bar.ancestors()[:3]:  # Qt wraps each bar in a container
                    return await actions.scroll(self._bus, bar, -notches if direction in ("up", "left") else notches)
        raise needs_foreground("Scrolling where there is no scroll bar")

    async def drag(self, window: Window, start: Target, end: Target, foreground: bool) -> None:
        if not foreground:
            raise needs_foreground("Dragging")
        await self._input.drag(window, await self._point(window, start), await self._point(window, end))

    async def menu_items(self, window: Window, path: Sequence[str]) -> list[Node] | None:
        item = await self._menu_item(window, path, may_open=True)
        items = _listed(await self._items(item, may_open=True))
        return items if items or item.role_id == atspi.MENU else None

    async def choose(self, window: Window, path: Sequence[str]) -> None:
        item = await self._menu_item(window, path, may_open=False)
        if not is_enabled(item):
            raise Refusal("WRONG_ELEMENT_KIND", "That menu item is disabled.")
        if not await actions.perform(self._bus, item, actions.CLICKS):
            raise Refusal("WRONG_ELEMENT_KIND", "That menu item has no action. Open the menu with desktop_click.")

    async def _menu_item(self, window: Window, path: Sequence[str], may_open: bool) -> Element:
        if not any(each.role_id == atspi.MENU_BAR for each in self._shown.get(window.key, ())):
            await self.read(window)
        item = next((each for each in self._shown[window.key] if each.role_id == atspi.MENU_BAR), None)
        if not item:
            raise NoSuchLabel(
                "WRONG_ELEMENT_KIND", "This window has no menu bar. Click its menu button, if it has one."
            )
        for label in path:
            items = await self._items(item, may_open)
            item = items[pick(label, [each.name for each in items], "menu item")]
        return item

    async def _items(self, menu: Element, may_open: bool) -> list[Element]:
        """Some applications, such as Thunar, fill a menu anew each time that it opens. The guard closes it again."""
        items = await actions.items_of(self._bus, menu)
        application = menu.application
        is_in_bar = menu.role_id == atspi.MENU and menu.parent and menu.parent.role_id == atspi.MENU_BAR
        if may_open and is_in_bar and is_enabled(menu) and (not items or application.fills_menus_late):
            await actions.perform(self._bus, menu, actions.CLICKS)
            before, items = items, await actions.items_of(self._bus, menu)
            application.fills_menus_late |= bool(items and not before)
        return items

    async def is_scaled(self, window: Window) -> bool:
        if not self._shown.get(window.key):
            await self.read(window)
        shown = self._shown[window.key]
        return bool(shown) and (await placement(self._bus, window, shown[0].application))[0] != 1

    async def read_clipboard(self) -> str:
        return await clipboard.read_text(self.screen)

    async def write_clipboard(self, text: str) -> None:
        await self._nursery.start(clipboard.serve_text, self.screen.environ, text)

    async def _current(self, node: Node) -> Element:
        if isinstance(node.handle, Cell):
            return await tables.element_at(self._bus, node.handle)
        element: Element = node.handle
        around = element.ancestors()[:-1] if element.application.is_gtk4 else []
        await refresh(self._bus, around or [element])
        await mark_masked(self._bus, [element])
        if any(each.state & atspi.DEFUNCT or not each.is_shown for each in around or [element]):
            raise stale("That element is gone or hidden.")
        return element

    async def _usable(self, node: Node) -> Element:
        deadline = trio.current_time() + ENABLE_S
        while not is_enabled(element := await self._current(node)):
            if trio.current_time() > deadline:
                raise Refusal("WRONG_ELEMENT_KIND", f"That {node.role} is disabled.")
            await trio.sleep(FRAME_S)
        return element

    async def _point(self, window: Window, target: Target) -> Point:
        """The middle of the part of an element that its scrolling containers let show."""
        if isinstance(target, Point):
            return target
        element = await self._usable(target)
        # It may have moved as it came forward.
        window = next((each for each in self.screen.windows(window.pid) if each.id == window.id), window)
        clips = [each for each in element.ancestors()[1:] if each.role == "table" or each.role_id == atspi.SCROLL_PANE]
        boxes = await boxes_in(self._bus, window, [element, *clips])
        left, top = max(box[0] for box in boxes), max(box[1] for box in boxes)
        right, bottom = min(box[0] + box[2] for box in boxes), min(box[1] + box[3] for box in boxes)
        if left >= right or top >= bottom:
            raise Refusal("COVERED", f"That {target.role} is out of view. Scroll to it with desktop_scroll.")
        return Point((left + right) // 2, (top + bottom) // 2)

    async def _element_at(self, window: Window, point: Point, any_role: bool = False) -> Element | None:
        """The innermost at that point, where an open menu counts before what it covers."""
        await self.read(window)
        candidates = [each for each in self._shown[window.key] if any_role or (each.role and each.role not in PASSIVE)]
        boxes = await boxes_in(self._bus, window, candidates) if candidates else []
        hits = [each for each, box in zip(candidates, boxes, strict=True) if contains(box, point)]
        return max(hits, key=lambda each: (each.role.startswith("menu"), len(each.ancestors())), default=None)


def _listed(items: list[Element]) -> list[Node]:
    return [Node(each.address, each.role, each.name, states=states_of(each)) for each in items]
