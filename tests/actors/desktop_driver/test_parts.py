"""The parts that need no desktop, and Cua on its own."""

import json
from contextlib import suppress

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from reins.actors.desktop_driver.backends.cua import process
from reins.actors.desktop_driver.backends.cua.backend import CuaBackend
from reins.actors.desktop_driver.backends.cua.tree import nodes_of
from reins.actors.desktop_driver.backends.launchers import LinuxLauncher
from reins.actors.desktop_driver.calls import off_limits
from reins.actors.desktop_driver.calls.shown import ShownWindows
from reins.actors.desktop_driver.common.backend import Application, Node, Window
from reins.actors.desktop_driver.common.keys import Chord, parse_chord
from reins.actors.runtime.rendering import render
from reins.protocol.errors import Refusal
from reins.protocol.settings import Settings
from reins.protocol.tools import TOOLS, describe, parse
from tests.support.service import PATIENCE_S, eventually

WINDOW = Window(1, 1, "", (), 0, 0, 10, 10)
windows = st.dictionaries(st.integers(0, 8), st.tuples(st.text(max_size=4), st.text(max_size=4)))


@given(windows, windows)
def test_a_diff_turns_the_old_lines_into_the_new(old, new):
    shown = ShownWindows("e")
    before, after = ([Node(key, "textbox", *texts, handle=key) for key, texts in each.items()] for each in (old, new))
    lines = {line.ref: render(line) for line in (shown.line(WINDOW, node) for node in before)}
    for change in map(render, shown.diff(WINDOW, before, after)):
        assert len(change.splitlines()) == 1
        ref = change.split("[ref=")[1].split("]")[0]
        assert (lines.pop(ref, None) is None) == (change[0] == "+")
        if change[0] != "-":
            lines[ref] = change[2:]
    assert sorted(lines.values()) == sorted(render(shown.line(WINDOW, node)) for node in after)


@pytest.mark.parametrize(
    ("text", "key", "held"),
    [
        ("Ctrl+S", "s", "ctrl"),
        ("ArrowUp", "up", ""),
        ("control + Page_Down", "pagedown", "ctrl"),
        ("ctrl++", "+", "ctrl"),
        ("A", "A", ""),
        ("ctrl + s", "s", "ctrl"),
    ],
)
def test_keys_are_spelled_freely(text, key, held):
    assert parse_chord(text) == Chord(key, frozenset(held.split()))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("click", {"window": 1}),
        ("click", {"ref": "e1", "x": 1, "y": 1}),
        ("click", {"x": 1, "y": 1}),
        ("drag", {"ref": "e1", "to_x": 1}),
        ("type", {"ref": "e1", "text": "a\0b"}),
        ("type", {"ref": "e1", "text": "{{secret:PIN}}"}),
        ("type", {"ref": "e1", "text": "a" * 50_001}),
        ("observe", {"window": 1, "row": 5}),
        ("launch", {"app": "sh", "additional_arguments": ["-c"]}),
        ("menu", {"window": 1, "path": []}),
    ],
)
def test_bad_arguments_are_refused(tool, arguments):
    with pytest.raises(Refusal) as refused:
        parse(f"desktop_{tool}", arguments)
    assert refused.value.code == "INVALID_ARGUMENT"


def test_the_tools_list_briefly():
    listed = [describe(tool) for name, tool in TOOLS.items() if name.startswith("desktop_")]
    assert len(listed) == 10
    assert len(json.dumps(listed)) < 5500


@pytest.mark.parametrize(
    ("name", "is_allowed"),
    [
        *(
            (name, False)
            for name in ("google-chrome", "org.mozilla.firefox", "com.apple.safari", "gnome-terminal-server")
        ),
        *(
            (name, False)
            for name in ("com.googlecode.iterm2", "urxvt", "xfce4-appfinder", "pinentry-qt", "xfce4-notifyd")
        ),
        *(
            (name, True)
            for name in ("mousepad", "com.apple.textedit", "sqlitebrowser", "zenity", "file-roller", "steam")
        ),
    ],
)
def test_which_applications_are_off_limits(name, is_allowed):
    try:
        off_limits.check_allowed(Application(name, frozenset({name})), Settings())
    except Refusal:
        assert not is_allowed
    else:
        assert is_allowed


async def test_a_menu_entry_gets_its_file_as_one_argument(tmp_path):
    (tmp_path / "applications").mkdir()
    entry = "\ufeff[Desktop Entry]\r\nType=Application\r\nName={}\r\nName[de]=Kopie\r\nExec={}\r\n"
    (tmp_path / "applications/copy.desktop").write_text(entry.format("Copy", 'cp %f "the copy"'))
    (tmp_path / "applications/script.desktop").write_text(entry.format("Script", 'sh -c "cat %f"'))
    (tmp_path / "applications/broken.desktop").write_bytes(b"\xff")
    file = tmp_path / "a b; $(c)"
    file.write_text("text")
    entries = LinuxLauncher({"HOME": str(tmp_path), "XDG_DATA_DIRS": str(tmp_path), "PATH": "/usr/bin:/bin"}, {})
    copy, script = await entries.installed()
    await entries.start(copy, file)
    await eventually((tmp_path / "the copy").exists)
    with pytest.raises(Refusal):
        await entries.start(script, file)


def test_cua_refs_do_not_pass_to_a_namesake():
    def keys(count):
        element = {"role": "push button", "label": "Delete", "element_token": "s1:0", "frame": {"x": 0}}
        return set(nodes_of({"elements": [element | {"element_index": index} for index in range(count)]})[1])

    assert len(keys(3)) == 3
    assert not keys(3) & keys(2)


async def chooses(backend, window, path):
    with suppress(Refusal):
        await backend.choose(window, path)
        return True


async def test_cua_offers_only_the_mapped_tools(desktop, applications):
    editor = applications.open("mousepad", "--disable-server", title="Mousepad")
    async with trio.open_nursery() as nursery:
        backend = CuaBackend(desktop.environ, None, nursery)  # without X, as on macOS
        listed = await backend.cua.request("tools/list", {})
        assert sorted(tool["name"] for tool in listed["tools"]) == sorted(process.TOOLS)
        for name in ("get_config", "list_sessions", "get_recording_state", "get_browser_state"):
            assert (await backend.cua.request("tools/call", {"name": name, "arguments": {}}))["isError"]

        (window,) = await backend.windows(editor.pid)
        with trio.fail_after(PATIENCE_S):  # a backend waits neither for a new window's menus nor for effects
            while not await chooses(backend, window, ["File", "New"]):
                await trio.sleep(0.1)
            while "Untitled 2" not in (await backend.windows(editor.pid))[0].title:
                await trio.sleep(0.1)
        nursery.cancel_scope.cancel()
