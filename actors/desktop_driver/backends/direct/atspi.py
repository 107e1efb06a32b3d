"""The part of the AT-SPI protocol that Reins uses."""

import contextlib

from ..x11.screen import Screen
from .bus import GET_PROPERTY, Address, Bus, BusLost, Method

ROOT_PATH = "/org/a11y/atspi/accessible/root"
NULL_PATH = "/org/a11y/atspi/null"
REGISTRY: Address = ("org.a11y.atspi.Registry", ROOT_PATH)
LAUNCHER: Address = ("org.a11y.Bus", "/org/a11y/bus")
NOTHING: Address = ("", NULL_PATH)
NO_BOX = (0, 0, 0, 0)
PREFIX = "org.a11y.atspi."


def _method(name: str, signature: str = "", default: object = None) -> Method:
    interface, member = name.split(".")
    return Method(PREFIX + interface, member, signature, default)


def _property(name: str, default: object = None) -> Method:
    interface, member = name.split(".")
    return GET_PROPERTY._replace(default=default, arguments=(PREFIX + interface, member))


GET_ATTRIBUTES = _method("Accessible.GetAttributes", "", ())
GET_CHILD = _method("Accessible.GetChildAtIndex", "i")
GET_CHILDREN = _method("Accessible.GetChildren", "", ())
GET_INDEX = _method("Accessible.GetIndexInParent", "", -1)
GET_INTERFACES = _method("Accessible.GetInterfaces", "", ())
GET_RELATIONS = _method("Accessible.GetRelationSet", "", ())
GET_ROLE = _method("Accessible.GetRole", "", 0)
GET_STATE = _method("Accessible.GetState")
DO_ACTION = _method("Action.DoAction", "i")
GET_ACTION_NAME = _method("Action.GetName", "i", "")
GET_PEER_ADDRESS = _method("Application.GetApplicationBusAddress", "", "")
GET_AT_POINT = _method("Component.GetAccessibleAtPoint", "iiu", NOTHING)
GET_EXTENTS = _method("Component.GetExtents", "u", NO_BOX)
DELETE_TEXT = _method("EditableText.DeleteText", "ii")
INSERT_TEXT = _method("EditableText.InsertText", "isi")
CLEAR_SELECTION = _method("Selection.ClearSelection")
GET_SELECTED = _method("Selection.GetSelectedChild", "i")
SELECT_CHILD = _method("Selection.SelectChild", "i")
GET_CELL = _method("Table.GetAccessibleAt", "ii", NOTHING)
GET_COLUMN_HEADER = _method("Table.GetColumnHeader", "i", NOTHING)
GET_ROW_AT_INDEX = _method("Table.GetRowAtIndex", "i", -1)
SELECT_ROW = _method("Table.AddRowSelection", "i")
GET_SELECTION = _method("Text.GetSelection", "i", (0, 0))
GET_SHOWN_TEXT = _method("Text.GetStringAtOffset", "iu", ("",))
GET_TEXT = _method("Text.GetText", "ii", "")
SET_CARET = _method("Text.SetCaretOffset", "i")

CHILD_COUNT = _property("Accessible.ChildCount", 0)
DESCRIPTION = _property("Accessible.Description", "")
NAME = _property("Accessible.Name", "")
ACTION_COUNT = _property("Action.NActions", 0)
TOOLKIT = _property("Application.ToolkitName", "")
VERSION = _property("Application.Version", "")
COLUMN_COUNT = _property("Table.NColumns", 0)
ROW_COUNT = _property("Table.NRows", 0)
CELL_POSITION = _property("TableCell.Position")
CARET = _property("Text.CaretOffset", 0)
LENGTH = _property("Text.CharacterCount", 0)
STEP = _property("Value.MinimumIncrement", 0.0)
RANGE = [_property(f"Value.{name}Value", 0.0) for name in ("Minimum", "Current", "Maximum")]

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


def state_bits(words: list[int] | None) -> int:
    """An object that did not answer is gone."""
    return words[0] | words[1] << 32 if words else DEFUNCT


async def find_address(screen: Screen) -> str:
    """The accessibility bus of this display, or nothing."""
    if address := screen.environ.get("AT_SPI_BUS_ADDRESS") or screen.text("AT_SPI_BUS"):
        return address
    with (
        contextlib.suppress(BusLost),
        contextlib.closing(await Bus.open(screen.environ.get("DBUS_SESSION_BUS_ADDRESS", ""))) as session,
    ):
        return str(await session.call(LAUNCHER, Method(LAUNCHER[0], "GetAddress", default="")))
    return ""
