"""Background input: asking an element to act, with no mouse, keyboard or focus."""

import contextlib
import math

import trio

from .....protocol.errors import Refusal
from ...common.backend import needs_foreground, not_taken
from ...common.menus import pick
from . import atspi
from .bus import SET_PROPERTY, Address, Bus, BusLost
from .elements import BusApplication, Element, refresh
from .tree import ask_range, is_enabled, range_of

ITEMS_MAX = 1000
ACTIONS_MAX = 8
CLICKS = ("click", "press", "toggle", "jump", "showmenu", "activate")
# These toolkits show a button as pressed for this long, and only then click it.
GTK4_PRESS_S, QT_PRESS_S = 0.255, 0.105
NOTCH_PX, QT_NOTCH_STEPS = 50, 3


async def perform(bus: Bus, element: Element, wanted: tuple[str, ...]) -> bool:
    """Run the first of these actions that the element has, if any."""
    count = await bus.call(element.address, atspi.ACTION_COUNT)
    asked = [bus.ask(element.address, atspi.GET_ACTION_NAME, index) for index in range(min(count, ACTIONS_MAX))]
    tops = frozenset(await bus.call(element.application.root, atspi.GET_CHILDREN))
    names = [answer.value.lower() for answer in asked]
    index = next((names.index(name) for name in wanted if name in names), None)
    if index is None:
        return False
    if peer := await _unblocked_peer(bus, element.application, tops):
        with contextlib.suppress(BusLost):  # the action may be to quit
            await peer.call(element.address, atspi.DO_ACTION, index)
    else:
        bus.tell(element.address, atspi.DO_ACTION, index)  # Qt answers only once a dialog that it opens has closed
    await bus.call(element.application.root, atspi.GET_ROLE)
    if element.role == "button" and (element.application.is_gtk4 or element.application.is_qt):
        await trio.sleep(GTK4_PRESS_S if element.application.is_gtk4 else QT_PRESS_S)
    return True


async def _unblocked_peer(bus: Bus, application: BusApplication, tops: frozenset[Address]) -> Bus | None:
    """A direct connection to a GTK 3 application, for one action.

    While a dialog that an action opened is up, GTK 3 does not read the connection that asked for it, and a key press
    deadlocks it if anything waits there, even a close. So such a connection is left alone until the dialog has gone.
    """
    with contextlib.suppress(BusLost):
        if application.peer_address is None:
            # Whoever asks counts as a screen reader, to be told of every key, for as long as it stays connected.
            with contextlib.closing(await Bus.open(bus.address)) as temporary:
                application.peer_address = await temporary.call(application.root, atspi.GET_PEER_ADDRESS)
        if application.peer_address:
            free = (peer for peer, tops_then in application.peers.items() if tops <= tops_then)
            peer = next(free, None) or await Bus.open(application.peer_address, is_peer=True)
            application.peers[peer] = tops
            return peer
    return None


async def select(bus: Bus, element: Element) -> bool:
    """Select a tab or a list's item through its parent."""
    if not (element.parent and "Selection" in element.parent.interfaces):
        return False
    index = await bus.call(element.address, atspi.GET_INDEX)
    return bool(await bus.call(element.parent.address, atspi.SELECT_CHILD, index))


async def select_row(bus: Bus, table: Element, row: int) -> bool:
    bus.tell(table.address, atspi.CLEAR_SELECTION)
    return bool(await bus.call(table.address, atspi.SELECT_ROW, row))


async def items_of(bus: Bus, element: Element) -> list[Element]:
    """A menu's items or a combobox's options, shown or not."""
    application = element.application
    addresses = await bus.call(element.address, atspi.GET_CHILDREN)
    items = [application.element(address, element) for address in addresses[:ITEMS_MAX]]
    names = [bus.ask(item.address, atspi.NAME) for item in items]
    await refresh(bus, items)
    for item, name in zip(items, names, strict=True):
        item.name = name.value.strip()
    if items and (items[0].role_id == atspi.POPUP_MENU or element.role == "combobox"):
        return await items_of(bus, items[0])
    return [item for item in items if item.name and item.role_id != atspi.SEPARATOR]


async def choose_option(bus: Bus, box: Element, text: str) -> None:
    options = await items_of(bus, box)
    option = options[pick(text, [each.name for each in options], "option")] if options else None
    if not (option and "Selection" in box.interfaces):
        raise needs_foreground("Choosing from this list without opening it")
    if not is_enabled(option):
        raise Refusal("WRONG_ELEMENT_KIND", "That option is disabled.")
    await bus.call(box.address, atspi.SELECT_CHILD, await bus.call(option.address, atspi.GET_INDEX))


async def set_number(bus: Bus, element: Element, text: str) -> None:
    low, _, high = await bus.gather(ask_range(bus, element))
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise Refusal("INVALID_ARGUMENT", f"This {element.role} takes a number from {low:g} to {high:g}.")
    await _set_value(bus, element, number)


async def scroll(bus: Bus, bar: Element, notches: int) -> None:
    low, now, high = ask_range(bus, bar)
    step = await bus.call(range_of(bar).address, atspi.STEP)
    notch = QT_NOTCH_STEPS * (step or 1) if bar.application.is_qt else NOTCH_PX if step != 1 else QT_NOTCH_STEPS
    await _set_value(bus, bar, min(high.value, max(low.value, now.value + notches * notch)))


async def _set_value(bus: Bus, element: Element, number: float) -> None:
    await bus.call(range_of(element).address, SET_PROPERTY, f"{atspi.PREFIX}Value", "CurrentValue", ("d", number))


async def insert(bus: Bus, field: Element, text: str, *, clear: bool, at_caret: bool) -> None:
    address, application = field.address, field.application
    count, caret = bus.ask(address, atspi.LENGTH), bus.ask(address, atspi.CARET)
    selection = await bus.call(address, atspi.GET_SELECTION, 0)
    start = end = count.value
    if clear:
        start = 0
    elif at_caret:
        start, end = sorted(selection) if selection[0] != selection[1] else (max(0, caret.value),) * 2
    if start < end:
        bus.tell(address, atspi.DELETE_TEXT, start, end)
    if text:
        size = application.length(text) if application.is_qt else len(text.encode())
        bus.tell(address, atspi.INSERT_TEXT, start, text, size)
    after = start + application.length(text)
    bus.tell(address, atspi.SET_CARET, after)
    length = await bus.call(address, atspi.LENGTH)
    if field.role == "password":
        if length != count.value - (end - start) + application.length(text):
            raise Refusal("TOOL_ERROR", "The field did not take the whole text.", "delivered")
    elif (held := await bus.call(address, atspi.GET_TEXT, min(start, length), min(after, length))) != text:
        raise not_taken(held)
