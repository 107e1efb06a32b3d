"""The rules for macOS, on a made-up answer of Cua's. No Mac runs these."""

import pytest
import trio

from reins.actors.desktop_driver.backends.cua.backend import CuaBackend
from reins.actors.desktop_driver.common import keys
from reins.actors.desktop_driver.common.backend import Window
from reins.actors.desktop_driver.common.menus import is_paste, pastes
from reins.protocol.errors import Refusal

WINDOW = Window(1, 1, "", (), 0, 0, 10, 10)
# A role and a label. An item marked ! is disabled, and Cua then lists it only in its Markdown.
TREE = """\
Window Notes
 Button Services
 Menu
  MenuItem Look Up
  MenuItem Services
   Menu
    MenuItem Open in Terminal
MenuBar
 MenuBarItem Apple
  Menu
   MenuItem Recent Items
    Menu
     MenuItem diary.txt
     MenuItem !taxes.pdf
   MenuItem Shut Down…
 MenuBarItem TextEdit
  Menu
   MenuItem Services
    Menu
     MenuItem New Terminal at Folder
   MenuItem Quit
 MenuBarItem Edit
  Menu
   MenuItem !Undo
   MenuItem Paste and Match Style
   MenuItem Paste Special
    Menu
     MenuItem Unformatted Text"""


def window_state():
    elements, rows, parents = [], [], {}
    for line in TREE.split("\n"):
        depth = len(line) - len(line.lstrip())
        role, _, label = line.strip().partition(" ")
        number = "" if label.startswith("!") else f"[{len(elements)}] "
        rows.append(f'{"  " * depth}- {number}AX{role} "{label.lstrip("!")}"')
        if number:
            index = parents[depth] = len(elements)
            place = {"element_index": index, "parent_index": parents.get(depth - 1), "element_token": f"s1:{index}"}
            elements.append({"role": f"AX{role}", "label": label, **place})
    return {"elements": elements, "tree_markdown": "\n".join(rows)}


@pytest.fixture
async def mac(monkeypatch):
    """The Cua backend without X. Any call of Cua's but a reading fails the test."""

    async def call(tool, **_):
        assert tool == "get_window_state"
        return window_state()

    async with trio.open_nursery() as nursery:
        backend = CuaBackend({}, None, nursery)
    monkeypatch.setattr(backend.cua, "call", call)
    return backend


async def test_the_apple_menu_and_services_are_not_shown_and_have_no_refs(mac):
    shown = [node.name for node in (await mac.read(WINDOW)).nodes]
    own = ["Services", "Look Up", "TextEdit", "Quit", "Edit", "Undo", "Paste and Match Style", "Paste Special"]
    assert shown == [*own, "Unformatted Text"]


@pytest.mark.parametrize(
    "path",
    [
        ["Apple"],
        [" apple ", "Shut Down…"],
        ["\uf8ff", "Recent Items", "diary.txt"],
        ["TextEdit", "Services"],
        ["TextEdit", "services…", "New Terminal at Folder"],
        ["TextEdit", "Dienste", "Neues Terminal beim Ordner"],
    ],
)
async def test_no_path_leads_into_them(mac, path):
    for attempt in (mac.menu_items, mac.choose):
        with pytest.raises(Refusal) as refused:
            await attempt(WINDOW, path)
        assert (refused.value.code, refused.value.outcome) == ("GRANT_DENIED", "not_delivered")


async def test_a_submenu_is_listed_and_not_opened(mac):
    await mac.read(WINDOW)
    assert [item.name for item in await mac.menu_items(WINDOW, ["textedit"])] == ["Quit"]
    assert [item.name for item in await mac.menu_items(WINDOW, ["Edit", "Paste Special"])] == ["Unformatted Text"]
    assert await mac.menu_items(WINDOW, ["TextEdit", "Quit"]) is None


async def test_every_paste_item_is_known_by_its_ref(mac):
    found = [node.name for node in (await mac.read(WINDOW)).nodes if pastes(node)]
    assert found == ["Paste and Match Style", "Paste Special", "Unformatted Text"]


def test_every_paste_item_is_known_by_its_label():
    for label in (
        "Paste Style",
        "_Paste",
        "Special Paste…",
        "New from Clipboard",
        "Show Clipboard",
        "Coller",
        "ペースト",
    ):
        assert is_paste(label), label
    assert is_paste("Move Item Here")
    assert not any(map(is_paste, ("Copy", "Copy to Clipboard", "Collapse", "Move to Trash")))


@pytest.mark.parametrize(
    ("is_mac", "pasting", "other"),
    [
        (True, ["cmd+v", "Cmd+Shift+V", "cmd+shift+alt+v", "cmd+option+v", "ctrl+cmd+v"], ["ctrl+v", "v", "cmd+c"]),
        (False, ["ctrl+v", "ctrl+shift+v", "shift+insert", "ctrl+shift+insert"], ["alt+v", "ctrl+insert"]),
    ],
)
def test_every_paste_shortcut_is_known(monkeypatch, is_mac, pasting, other):
    monkeypatch.setattr(keys, "IS_MAC", is_mac)
    assert [text for text in pasting + other if keys.is_paste(keys.parse_chord(text))] == pasting


@pytest.mark.parametrize("text", ["ctrl+f2", "cmd+shift+q", "cmd+alt+shift+q", "ctrl+cmd+q", "cmd+shift+/", "cmd+?"])
def test_no_shortcut_reaches_the_apple_menu(monkeypatch, text):
    monkeypatch.setattr(keys, "IS_MAC", True)
    with pytest.raises(Refusal) as refused:
        keys.parse_chord(text)
    assert refused.value.code == "GRANT_DENIED"
