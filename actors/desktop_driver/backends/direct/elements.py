"""Accessible objects, and finding the ones that stand for a window."""

import math

from msgspec import Struct

from ...common.backend import Window
from ...common.roles import BY_NUMBER
from . import atspi
from .bus import DAEMON, Address, Bus, Method

# How far a frame's size may be from its window's: the title bar, borders and shadows.
FRAME_SLACK_PX = 200


class BusApplication:
    def __init__(self, name: str, toolkit: str, version: str) -> None:
        self.root: Address = (name, atspi.ROOT_PATH)
        self.is_qt = toolkit == "Qt"
        self.is_gtk4 = toolkit.lower() == "gtk" and version.startswith("4")
        # GTK 4 marks nothing inside a window as showing, and knows no screen positions.
        self.shown = atspi.VISIBLE if self.is_gtk4 else atspi.SHOWING
        self.coordinates = atspi.WINDOW_COORDINATES if self.is_gtk4 else atspi.SCREEN_COORDINATES
        self.fills_menus_late = False
        self.peer_address: str | None = None
        self.peers: dict[Bus, frozenset[Address]] = {}  # with the windows that it had when each was last used
        self.frames: dict[int, Address] = {}
        self.elements: dict[Address, Element] = {}

    def element(self, address: Address, parent: "Element | None") -> "Element":
        found = self.elements.get(address) or self.elements.setdefault(address, Element(self, address))
        found.parent = parent
        return found

    def length(self, text: str) -> int:
        """In the units of its text offsets."""
        return len(text.encode("utf-16-le")) // 2 if self.is_qt else len(text)


class Element:
    """Its role, interfaces and label are read once. The rest is from the latest reading."""

    def __init__(self, application: BusApplication, address: Address) -> None:
        self.application = application
        self.address = address
        self.parent: Element | None = None
        self.role_id = 0  # AT-SPI's number for its role
        self.role = ""
        self.interfaces: frozenset[str] = frozenset()
        self.label: str | None = None  # for when it has no name
        self.state = 0
        self.name = ""
        self.children: list[Element] = []

    @property
    def is_shown(self) -> bool:
        return bool(self.state & self.application.shown)

    def ancestors(self) -> list["Element"]:
        """From itself up."""
        found = [self]
        while (parent := found[-1].parent) and parent not in found:
            found.append(parent)
        return found


class Cell(Struct, frozen=True):
    """A table's cell, or its whole row. Toolkits make and drop cell objects freely, so it is kept as a position."""

    table: Element
    row: int
    column: int
    text: str  # what that cell said; if it now says something else, the rows have moved


class TopLevels(Struct, frozen=True):
    frame: Element | None
    popups: list[Element]
    unshown_windows: int


class Directory:
    """The applications on the accessibility bus."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._pids: dict[str, int] = {}
        self._applications: dict[int, BusApplication] = {}

    async def find(self, pid: int) -> BusApplication | None:
        """Only this process is asked anything, so another that is frozen holds nothing up."""
        if pid in self._applications:
            return self._applications[pid]
        names = [name for name, _ in await self._bus.call(atspi.REGISTRY, atspi.GET_CHILDREN)]
        get_pid = Method(DAEMON[0], "GetConnectionUnixProcessID", "s")
        asked = {name: self._bus.ask(DAEMON, get_pid, name) for name in names if name not in self._pids}
        await self._bus.gather()
        self._pids |= {name: answer.value for name, answer in asked.items()}
        for name in names:
            if self._pids[name] == pid:
                root = (name, atspi.ROOT_PATH)
                toolkit, version = self._bus.ask(root, atspi.TOOLKIT), self._bus.ask(root, atspi.VERSION)
                # A process can have a second, empty connection.
                if await self._bus.call(root, atspi.GET_CHILDREN):
                    self._applications[pid] = BusApplication(name, toolkit.value, version.value)
                    break
        return self._applications.get(pid)

    async def top_levels(self, window: Window, siblings: list[Window]) -> TopLevels:
        """The window's frame and its application's open menus. `siblings` are all the windows of that process."""
        application = await self.find(window.pid)
        addresses = application and await self._bus.call(application.root, atspi.GET_CHILDREN)
        if not (application and addresses):
            gone = self._applications.pop(window.pid, None)
            for peer in gone.peers if gone else ():
                peer.close()
            return TopLevels(None, [], 0)
        tops = [application.element(address, None) for address in addresses]
        await refresh(self._bus, tops)
        kinds = (atspi.WINDOW, atspi.POPUP_MENU)
        shown = [top for top in tops if top.state & atspi.SHOWING and top.role_id != atspi.TOOL_TIP]
        frames = [top for top in shown if top.role_id not in kinds and top.role != "menu"]
        ids = {sibling.id for sibling in siblings}
        known = {key: frame for key, frame in application.frames.items() if key in ids and frame in addresses}
        application.frames = known
        if window.id not in known:
            free = [
                top for top in tops if top.address not in known.values() and (top in shown or not window.is_visible)
            ]
            if match := await self._match(window, [each for each in siblings if each.id not in known], free):
                known[window.id] = match.address
        frame = application.elements[known[window.id]] if window.id in known else None
        popups = [top for top in shown if top not in frames and top.address not in known.values()]
        return TopLevels(frame, popups, max(0, len(frames) - len(siblings)))

    async def _match(self, window: Window, unmatched: list[Window], free: list[Element]) -> Element | None:
        """AT-SPI has no window ids: go by title, then by place and size, then by age."""
        names = [self._bus.ask(top.address, atspi.NAME) for top in free]
        boxes = [self._bus.ask(top.address, atspi.GET_EXTENTS, 0) for top in free]
        await self._bus.gather()

        def distance(candidate: Window, index: int) -> tuple[bool, float]:
            x, y, width, height = boxes[index].value
            scale = scale_of(candidate, width)
            size = abs(candidate.width - width * scale) + abs(candidate.height - height * scale)
            place = (
                0 if free[index].application.is_gtk4 else math.dist((candidate.x, candidate.y), (x * scale, y * scale))
            )
            is_named = names[index].value == candidate.title
            return not is_named, size + place if is_named or size < FRAME_SLACK_PX * scale else math.inf

        pairs = sorted((distance(each, index), each.id, index) for each in unmatched for index in range(len(free)))
        taken: dict[int, int] = {}
        for (_, how_far), window_id, index in pairs:
            if how_far < math.inf and window_id not in taken and index not in taken.values():
                taken[window_id] = index
        return free[taken[window.id]] if window.id in taken else None


async def refresh(bus: Bus, elements: list[Element]) -> None:
    """Read each one's state, and what it is if that is not known yet."""
    states = [bus.ask(each.address, atspi.GET_STATE) for each in elements]
    new = [each for each in elements if not each.role_id]
    kinds = [(bus.ask(each.address, atspi.GET_ROLE), bus.ask(each.address, atspi.GET_INTERFACES)) for each in new]
    for element, state in zip(elements, await bus.gather(states), strict=True):
        element.state = atspi.state_bits(state)
    for element, (role_id, interfaces) in zip(new, kinds, strict=True):
        element.role_id = role_id.value
        element.interfaces = frozenset(name.removeprefix(atspi.PREFIX) for name in interfaces.value)
        element.role = "table" if "Table" in element.interfaces else BY_NUMBER.get(role_id.value, "")
        if element.role == "menuitem" and element.parent and element.parent.role_id == atspi.MENU_BAR:
            element.role = "menu"


def scale_of(window: Window, frame_width: int) -> int:
    """On a dense display, toolkits count in units of several pixels."""
    return max(1, round(window.width / frame_width - 0.2)) if frame_width > 0 else 1
