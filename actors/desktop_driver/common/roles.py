"""The platforms' accessibility roles and names, in the words that browser snapshots use."""

import re

# For each of our roles, AT-SPI's numbers and names. Any other role is a container and gets no line.
_ATSPI = {
    "alert": {2: "alert", 101: "notification", 102: "info bar"},
    "button": {43: "push button", 62: "toggle button", 129: "push button menu"},
    "canvas": {6: "canvas", 18: "drawing area"},
    "cell": {56: "table cell"},
    "checkbox": {7: "check box"},
    "columnheader": {10: "column header", 57: "table column header"},
    "combobox": {11: "combo box"},
    "heading": {83: "heading"},
    "img": {26: "icon", 27: "image"},
    "link": {88: "link"},
    "menu": {33: "menu"},
    "menuitem": {35: "menu item"},
    "menuitemcheckbox": {8: "check menu item"},
    "menuitemradio": {45: "radio menu item"},
    "option": {32: "list item"},
    "password": {40: "password text"},
    "progressbar": {42: "progress bar", 103: "level bar"},
    "radio": {44: "radio button"},
    "scrollbar": {48: "scroll bar"},
    "slider": {15: "dial", 51: "slider"},
    "spinbutton": {52: "spin button"},
    "status": {54: "status bar"},
    "switch": {130: "switch"},
    "tab": {37: "page tab"},
    "table": {55: "table", 66: "tree table"},
    "terminal": {60: "terminal"},
    "text": {29: "label", 81: "caption", 116: "static"},
    "textbox": {61: "text", 73: "paragraph", 79: "entry"},
    "treeitem": {91: "tree item"},
}
_MAC = {
    "button": ["AXButton", "AXDisclosureTriangle", "AXMenuButton"],
    "cell": ["AXCell"],
    "checkbox": ["AXCheckBox"],
    "combobox": ["AXComboBox", "AXPopUpButton"],
    "heading": ["AXHeading"],
    "img": ["AXImage"],
    "link": ["AXLink"],
    "menu": ["AXMenuBarItem"],
    "menuitem": ["AXMenuItem"],
    "password": ["AXSecureTextField"],
    "progressbar": ["AXProgressIndicator"],
    "radio": ["AXRadioButton"],
    "row": ["AXRow"],
    "scrollbar": ["AXScrollBar"],
    "slider": ["AXSlider"],
    "table": ["AXOutline", "AXTable"],
    "text": ["AXStaticText"],
    "textbox": ["AXTextArea", "AXTextField"],
}

BY_NUMBER = {number: ours for ours, theirs in _ATSPI.items() for number in theirs}
BY_NAME = {name: ours for ours, theirs in _ATSPI.items() for name in theirs.values()}
BY_NAME |= {name: ours for ours, theirs in _MAC.items() for name in theirs}
BY_NAME |= {"button": "button", "text box": "textbox"}

# Only there to be read: no ref, and no line if it has no text.
PASSIVE = frozenset({"alert", "heading", "img", "progressbar", "status", "text"})
TOGGLES = frozenset({"checkbox", "menuitemcheckbox", "menuitemradio", "radio", "switch"})
FIELDS = frozenset({"password", "spinbutton", "textbox"})


def shown_role(role: str) -> str:
    return "textbox" if role == "password" else role


def plain_name(name: str) -> str:
    """GTK 4 names what has no name after its class, and says some labels twice."""
    half = name[: len(name) // 2]
    return "" if re.fullmatch(r"(Gtk|Adw)[A-Z]\w+", name) else half if name == f"{half} {half}" else name.strip()


def plain_tooltip(tooltip: str) -> str:
    """Qt's are HTML."""
    return re.sub(r"</?\w+[^<>]*>", "", tooltip).strip()
