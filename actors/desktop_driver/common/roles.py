"""The platforms' accessibility roles and names, in the words that browser snapshots use."""

import re

# AT-SPI's number, its name there, and ours. Any other role is a container and gets no line.
_ATSPI = (
    (2, "alert", "alert"),
    (6, "canvas", "canvas"),
    (7, "check box", "checkbox"),
    (8, "check menu item", "menuitemcheckbox"),
    (10, "column header", "columnheader"),
    (11, "combo box", "combobox"),
    (15, "dial", "slider"),
    (18, "drawing area", "canvas"),
    (26, "icon", "img"),
    (27, "image", "img"),
    (29, "label", "text"),
    (32, "list item", "option"),
    (33, "menu", "menu"),
    (35, "menu item", "menuitem"),
    (37, "page tab", "tab"),
    (40, "password text", "password"),
    (42, "progress bar", "progressbar"),
    (43, "push button", "button"),
    (44, "radio button", "radio"),
    (45, "radio menu item", "menuitemradio"),
    (48, "scroll bar", "scrollbar"),
    (51, "slider", "slider"),
    (52, "spin button", "spinbutton"),
    (54, "status bar", "status"),
    (55, "table", "table"),
    (56, "table cell", "cell"),
    (57, "table column header", "columnheader"),
    (60, "terminal", "terminal"),
    (61, "text", "textbox"),
    (62, "toggle button", "button"),
    (66, "tree table", "table"),
    (73, "paragraph", "textbox"),
    (79, "entry", "textbox"),
    (81, "caption", "text"),
    (83, "heading", "heading"),
    (88, "link", "link"),
    (91, "tree item", "treeitem"),
    (101, "notification", "alert"),
    (102, "info bar", "alert"),
    (103, "level bar", "progressbar"),
    (116, "static", "text"),
    (129, "push button menu", "button"),
    (130, "switch", "switch"),
)
_MAC = {
    "AXButton": "button",
    "AXCell": "cell",
    "AXCheckBox": "checkbox",
    "AXComboBox": "combobox",
    "AXDisclosureTriangle": "button",
    "AXHeading": "heading",
    "AXImage": "img",
    "AXLink": "link",
    "AXMenuBarItem": "menu",
    "AXMenuButton": "button",
    "AXMenuItem": "menuitem",
    "AXOutline": "table",
    "AXPopUpButton": "combobox",
    "AXProgressIndicator": "progressbar",
    "AXRadioButton": "radio",
    "AXRow": "row",
    "AXScrollBar": "scrollbar",
    "AXSecureTextField": "password",
    "AXSlider": "slider",
    "AXStaticText": "text",
    "AXTable": "table",
    "AXTextArea": "textbox",
    "AXTextField": "textbox",
}

BY_NUMBER = {number: ours for number, _, ours in _ATSPI}
BY_NAME = {name: ours for _, name, ours in _ATSPI} | _MAC | {"button": "button", "text box": "textbox"}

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
