"""Reads a window a level at a time, so that it costs a few round trips however many elements it has."""

from collections.abc import AsyncIterator, Iterator

from ...common.backend import LINE_CHARS_MAX, VALUE_CHARS_MAX, Node
from ...common.roles import FIELDS, PASSIVE, TOGGLES, plain_name, plain_tooltip, shown_role
from . import atspi, tables
from .bus import Address, Answer, Bus
from .elements import Element, refresh

ELEMENTS_MAX = 4000
CHILDREN_MAX = 500
DEPTH_MAX = 100

# What is inside these only repeats their name.
_LEAVES = TOGGLES | {"heading", "password", "slider", "spinbutton", "terminal", "text"}
_NAMED_BY_CONTENT = frozenset({"button", "link", "menuitem", "option", "tab"})
_RANGES = frozenset({"progressbar", "scrollbar", "slider"})


class TreeReader:
    """One reading of a window."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._seen: set[Element] = set()
        self._values: dict[Element, str] = {}
        self._lengths: dict[Element, int] = {}
        self._rows: dict[Element, list[Node]] = {}
        self._menu_bars: list[list[str]] = []
        self.shown: list[Element] = []
        self.is_cut = False

    async def read(self, tops: list[Element]) -> list[Node]:
        level = tops
        self._seen.update(tops)
        for _ in range(DEPTH_MAX):
            self.shown += level
            children = await self._read_level(level)
            await refresh(self._bus, children)
            level = [child for child in children if child.is_shown]
            if not level:
                break
        await self._drop_sizeless()
        await mark_masked(self._bus, self.shown)
        await self._read_values()
        await self._read_labels()
        for element in self.shown:
            if element.role == "table":
                self._rows[element] = await tables.visible(self._bus, element)
        return [node for top in tops for node in self._nodes(top, "")]

    async def _read_level(self, level: list[Element]) -> list[Element]:
        """Read names, and return the children that are new to this reading."""
        bus = self._bus
        names = [(each, bus.ask(each.address, atspi.NAME)) for each in level if each.role]
        parents = [each for each in level if _has_useful_children(each)]
        # Such a container can claim billions of children.
        counts = {
            each: bus.ask(each.address, atspi.CHILD_COUNT) for each in parents if each.state & atspi.MANAGES_DESCENDANTS
        }
        lists = {each: bus.ask(each.address, atspi.GET_CHILDREN) for each in parents if each not in counts}
        await bus.gather()
        addresses: dict[Element, list[Address]] = {each: answer.value for each, answer in lists.items()}
        for each, count in counts.items():
            self.is_cut |= count.value > CHILDREN_MAX
            asked = [bus.ask(each.address, atspi.GET_CHILD, index) for index in range(min(count.value, CHILDREN_MAX))]
            addresses[each] = [address for address in await bus.gather(asked) if address]
        for element, name in names:
            element.name = plain_name(name.value) if element.application.is_gtk4 else name.value.strip()
        found = []
        for parent in level:
            parent.children = []
            for address in addresses.get(parent, ()):
                if len(self._seen) >= ELEMENTS_MAX:
                    self.is_cut = True
                elif parent.application.elements.get(address) not in self._seen and address[1] != atspi.NULL_PATH:
                    parent.children.append(parent.application.element(address, parent))
                    self._seen.add(parent.children[-1])
            found += parent.children
        return found

    async def _drop_sizeless(self) -> None:
        """Qt's closed lists and GTK 4's idle scroll bars claim to be shown."""
        suspects = [each for each in self.shown if each.role == ("scrollbar" if each.application.is_gtk4 else "table")]
        boxes = [self._bus.ask(each.address, atspi.GET_EXTENTS, each.application.coordinates) for each in suspects]
        for element, box in zip(suspects, await self._bus.gather(boxes), strict=True):
            if box is not atspi.NO_BOX and min(box[2:]) <= 0:
                element.state &= ~element.application.shown
                self.shown.remove(element)

    async def _read_values(self) -> None:
        bus = self._bus
        texts = [each for each in self.shown if _has_text(each)]
        spans = [(bus.ask(each.address, atspi.LENGTH), bus.ask(each.address, atspi.CARET)) for each in texts]
        ranges = {each: ask_range(bus, each) for each in self.shown if each.role in _RANGES}
        choices = {each: bus.ask(each.address, atspi.GET_SELECTED, 0) for each in self.shown if each.role == "combobox"}
        await bus.gather()
        chosen = {each: bus.ask(at.value, atspi.NAME) for each, at in choices.items() if at.value}
        excerpts = []
        for element, (length, caret) in zip(texts, spans, strict=True):
            self._lengths[element] = length.value
            if length.value > 0 and element.role != "password":
                # Of a long text, the part around the caret: that is where edits show.
                start = max(0, min(caret.value - VALUE_CHARS_MAX // 2, length.value - VALUE_CHARS_MAX))
                end = min(length.value, start + VALUE_CHARS_MAX)
                excerpts.append((element, start, end, bus.ask(element.address, atspi.GET_TEXT, start, end)))
        await bus.gather()
        for element, start, end, text in excerpts:
            self._values[element] = "…" * (start > 0) + text.value + "…" * (end < self._lengths[element])
        self._values |= {element: name.value for element, name in chosen.items()}
        for element, answers in ranges.items():
            low, now, high = (answer.value for answer in answers)
            if element.role == "slider":
                self._values[element] = f"{now:g}"
            elif high > low:
                self._values[element] = f"{(now - low) / (high - low):.0%}"

    async def _read_labels(self) -> None:
        """A control without a name goes by its label, or else its tooltip."""
        bus = self._bus
        unnamed = [
            each
            for each in self.shown
            if each.role and each.role not in PASSIVE and not each.name and each.label is None
        ]
        relations = [bus.ask(each.address, atspi.GET_RELATIONS) for each in unnamed]
        tips = [bus.ask(each.address, atspi.DESCRIPTION) for each in unnamed]
        await bus.gather()
        labels = [
            [bus.ask(to, atspi.NAME) for kind, all_to in each.value if kind == atspi.LABELLED_BY for to in all_to]
            for each in relations
        ]
        await bus.gather()
        for element, names, tip in zip(unnamed, labels, tips, strict=True):
            element.label = " ".join(plain_name(name.value) for name in names).strip() or plain_tooltip(tip.value)

    def _nodes(self, element: Element, outer_name: str) -> Iterator[Node]:
        """`outer_name` is the name of the control around it, which is not repeated."""
        inner = [child for child in element.children if child.is_shown]
        role, value = element.role, self._values.get(element, "")
        name = element.name or element.label or ""
        if element.role_id == atspi.MENU_BAR:
            if (names := [child.name for child in inner]) in self._menu_bars:
                return  # LibreOffice reports its menu bar twice
            self._menu_bars.append(names)
        if role == "table":
            yield from self._rows[element]
            return
        if role == "button" and inner and inner[0].role == "button":  # a wrapper, which has the tooltip
            role, inner[0].label = "", inner[0].label or name
        elif role in _NAMED_BY_CONTENT and not element.name:
            name = " ".join(self._words(element)) if role != "tab" else name
            name = name or element.label or ""
        elif role == "scrollbar":
            name = "horizontal" if element.state & atspi.HORIZONTAL else "vertical"
        elif role in PASSIVE and role != "progressbar":
            name, value = value or name, ""
        is_redundant = (
            (role in PASSIVE and not value and (not name.strip() or name in outer_name))
            or (role == "img" and bool(outer_name))
            or (role == "scrollbar" and not value)
            or (role == "menu" and not name)
        )
        if role and not is_redundant:
            length = self._lengths.get(element, 0)
            states = states_of(element)
            if length and (role == "password" or length > VALUE_CHARS_MAX):
                states += ("filled" if role == "password" else f"length={length}",)
            handle = None if role in PASSIVE and length <= VALUE_CHARS_MAX else element
            value = "" if value == name and role == "combobox" else value
            menu_path = _menus_around(element) if role.startswith("menu") else ()
            yield Node(element.address, shown_role(role), name, value, states, handle, length, menu_path)
            outer_name = name if role in _NAMED_BY_CONTENT or role == "status" else ""
        for child in inner:
            yield from self._nodes(child, outer_name)

    def _words(self, element: Element) -> Iterator[str]:
        for child in element.children:
            if child.is_shown:
                yield from [child.name] if child.role == "text" else self._words(child)


def _menus_around(item: Element) -> tuple[str, ...]:
    return tuple(each.name for each in reversed(item.ancestors()[1:]) if each.role.startswith("menu") and each.name)


def _has_useful_children(element: Element) -> bool:
    if element.role == "menu" and element.parent and element.parent.role_id == atspi.MENU_BAR:
        is_gtk3 = not (element.application.is_qt or element.application.is_gtk4)  # it lists a closed menu's items
        return not is_gtk3 or bool(element.state & (atspi.SELECTED | atspi.EXPANDED | atspi.FOCUSED))
    return element.role != "table" and element.role not in _LEAVES


def _has_text(element: Element) -> bool:
    is_in_name = element.role in ("heading", "text") and element.name
    return "Text" in element.interfaces and element.role in FIELDS | {"heading", "text"} and not is_in_name


async def mark_masked(bus: Bus, elements: list[Element]) -> None:
    """GTK 4 calls some password fields plain text, and gives their text away. Only what they display differs."""
    fields = [each for each in elements if each.application.is_gtk4 and each.role in ("password", "textbox")]
    real = [bus.ask(each.address, atspi.GET_TEXT, 0, 1) for each in fields]
    shown = [bus.ask(each.address, atspi.GET_SHOWN_TEXT, 0, 0) for each in fields]
    await bus.gather()
    for field, first, displayed in zip(fields, real, shown, strict=True):
        is_masked = not field.state & atspi.MULTI_LINE and first.value != displayed.value[0][:1]
        field.role = "password" if is_masked or field.role_id == atspi.PASSWORD_TEXT else "textbox"


def range_of(element: Element) -> Element:
    """GTK 4 keeps a scroll bar's value in its child."""
    return element.children[0] if "Value" not in element.interfaces and element.children else element


def ask_range(bus: Bus, element: Element) -> list[Answer]:
    return [bus.ask(range_of(element).address, each) for each in atspi.RANGE]


def is_enabled(element: Element) -> bool:
    return bool(element.state & (atspi.SENSITIVE | atspi.ENABLED))


def states_of(element: Element) -> tuple[str, ...]:
    state, role = element.state, element.role
    if role in PASSIVE or role == "scrollbar":
        return ()
    is_on = state & (atspi.CHECKED | atspi.PRESSED)
    flags = {
        "password": role == "password",
        "checked": is_on and role != "button",
        "pressed": is_on and role == "button",
        "mixed": state & atspi.INDETERMINATE and role in TOGGLES,
        "selected": state & atspi.SELECTED,
        "expanded": state & atspi.EXPANDED,
        "readonly": role in FIELDS and not state & atspi.EDITABLE,
        "disabled": not is_enabled(element),
        "focused": state & atspi.FOCUSED and role in FIELDS,
    }
    return tuple(name for name, holds in flags.items() if holds)


async def whole_text(bus: Bus, element: Element) -> AsyncIterator[Node]:
    start = 0
    while start < (length := await bus.call(element.address, atspi.LENGTH)):
        end = min(length, start + LINE_CHARS_MAX)
        text = await bus.call(element.address, atspi.GET_TEXT, start, end)
        # Ending at a line break also keeps Qt, which counts in UTF-16, from splitting a character.
        if end < length and (cut := max(text.rfind("\n"), 0) or text.rfind(" ")) > 0:
            text = text[: cut + 1]
            end = start + element.application.length(text)
        yield Node((element.address, start), "text", text)
        start = end
