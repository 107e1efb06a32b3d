"""The part of the AT-SPI protocol that Reins uses."""

import contextlib
from typing import Any

from ..x11.screen import Screen
from .bus import GET_PROPERTY, Address, Answer, Bus, BusLost, Method

ROOT_PATH = "/org/a11y/atspi/accessible/root"
NULL_PATH = "/org/a11y/atspi/null"
REGISTRY: Address = ("org.a11y.atspi.Registry", ROOT_PATH)
LAUNCHER: Address = ("org.a11y.Bus", "/org/a11y/bus")
PREFIX = "org.a11y.atspi."


def _method(name: str, signature: str = "") -> Method:
    interface, member = name.split(".")
    return PREFIX + interface, member, signature


GET_ATTRIBUTES = _method("Accessible.GetAttributes")
GET_CHILD = _method("Accessible.GetChildAtIndex", "i")
GET_CHILDREN = _method("Accessible.GetChildren")
GET_INDEX = _method("Accessible.GetIndexInParent")
GET_INTERFACES = _method("Accessible.GetInterfaces")
GET_RELATIONS = _method("Accessible.GetRelationSet")
GET_ROLE = _method("Accessible.GetRole")
GET_STATE = _method("Accessible.GetState")
DO_ACTION = _method("Action.DoAction", "i")
GET_ACTION_NAME = _method("Action.GetName", "i")
GET_PEER_ADDRESS = _method("Application.GetApplicationBusAddress")
GET_AT_POINT = _method("Component.GetAccessibleAtPoint", "iiu")
GET_EXTENTS = _method("Component.GetExtents", "u")
DELETE_TEXT = _method("EditableText.DeleteText", "ii")
INSERT_TEXT = _method("EditableText.InsertText", "isi")
CLEAR_SELECTION = _method("Selection.ClearSelection")
GET_SELECTED = _method("Selection.GetSelectedChild", "i")
SELECT_CHILD = _method("Selection.SelectChild", "i")
GET_CELL = _method("Table.GetAccessibleAt", "ii")
GET_COLUMN_HEADER = _method("Table.GetColumnHeader", "i")
GET_ROW_AT_INDEX = _method("Table.GetRowAtIndex", "i")
SELECT_ROW = _method("Table.AddRowSelection", "i")
GET_SELECTION = _method("Text.GetSelection", "i")
GET_SHOWN_TEXT = _method("Text.GetStringAtOffset", "iu")
GET_TEXT = _method("Text.GetText", "ii")
SET_CARET = _method("Text.SetCaretOffset", "i")

# Bits of a state set.
CHECKED = 1 << 4
DEFUNCT = 1 << 6
EDITABLE = 1 << 7
ENABLED = 1 << 8
EXPANDABLE = 1 << 9
EXPANDED = 1 << 10
FOCUSED = 1 << 12
HORIZONTAL = 1 << 14
MULTI_LINE = 1 << 17
PRESSED = 1 << 20
SELECTED = 1 << 23
SENSITIVE = 1 << 24
SHOWING = 1 << 25
VISIBLE = 1 << 30
MANAGES_DESCENDANTS = 1 << 31
INDETERMINATE = 1 << 32

# Role numbers that matter beyond their name in `roles`.
MENU, PASSWORD_TEXT = 33, 40
MENU_BAR, POPUP_MENU, ROOT_PANE, SCROLL_PANE, SEPARATOR, TOOL_TIP, WINDOW = 34, 41, 46, 49, 50, 64, 69

LABELLED_BY = 2
SCREEN_COORDINATES, WINDOW_COORDINATES = 0, 1


def ask_property(bus: Bus, address: Address, name: str, default: object = None) -> Answer:
    interface, member = name.split(".")
    return bus.ask(address, GET_PROPERTY, PREFIX + interface, member, default=default)


async def get_property(bus: Bus, address: Address, name: str, default: object = None) -> Any:
    answer = ask_property(bus, address, name, default)
    await bus.gather()
    return answer.value


def state_bits(answer: Answer) -> int:
    """An object that did not answer is gone."""
    return DEFUNCT if not answer.value else int(answer.value[0] | answer.value[1] << 32)


async def find_address(screen: Screen) -> str:
    """The accessibility bus of this display, or nothing."""
    if address := screen.environ.get("AT_SPI_BUS_ADDRESS") or screen.text("AT_SPI_BUS"):
        return address
    with (
        contextlib.suppress(BusLost),
        contextlib.closing(await Bus.open(screen.environ.get("DBUS_SESSION_BUS_ADDRESS", ""))) as session,
    ):
        return str(await session.call(LAUNCHER, (LAUNCHER[0], "GetAddress", ""), default=""))
    return ""
