"""Whole tasks in GTK 3, GTK 4 and Qt applications, on both drivers."""

import pytest

from tests.actors.desktop_driver.applications import UNICODE, pages, quoted, window_of
from tests.support.service import eventually


@pytest.mark.parametrize(("editor", "ending"), [("Mousepad", ""), ("FeatherPad", "\n")])
async def test_unicode_is_typed_and_saved_through_the_menu_and_dialog(
    user, applications, tmp_path, driver, editor, ending
):
    file = tmp_path / "saved.txt"
    shown = await applications.launch(user, app=editor.lower())
    assert f" · {editor} · " in shown.text
    typed = await user.ok("desktop_type", ref=shown.ref("textbox"), text=UNICODE)
    assert f'~ textbox "" [ref={shown.ref("textbox")}] = "{UNICODE}"' in typed.text

    dialog = await user.ok("desktop_menu", window=window_of(shown), path=["file", "Save As"])
    assert f"Window {window_of(dialog)} has opened." in dialog.text
    await user.fails("DIALOG_OPEN", "desktop_type", ref=shown.ref("textbox"), text="behind")
    if driver == "direct":
        await user.ok("desktop_type", window=window_of(dialog), text=str(file), clear=True)
        await user.ok("desktop_click", ref=dialog.ref('button "Save"'))
    else:
        await user.ok(
            "desktop_type", window=window_of(dialog), text=str(file), clear=True, submit=True, foreground=True
        )
    await eventually(lambda: file.exists() and file.read_text() == UNICODE + ending)

    await user.ok("desktop_observe", window=window_of(shown))
    await user.ok("desktop_type", ref=shown.ref("textbox"), text=f"Ä {UNICODE}", clear=True, foreground=True)
    await user.ok("desktop_key", window=window_of(shown), key="Ctrl+S", foreground=True)
    await eventually(lambda: file.read_text() == f"Ä {UNICODE}{ending}")


@pytest.mark.parametrize("calculator", ["galculator", "gnome-calculator"])
async def test_a_calculator_adds(user, applications, calculator):
    shown = await applications.launch(user, app=calculator)
    for key in "11+":
        await user.ok("desktop_click", ref=shown.ref(f'button "{key}"'))
    await user.ok("desktop_click", ref=shown.ref('button "8"'), foreground=True)
    assert '= "19"' in (await user.ok("desktop_click", ref=shown.ref('button "="'), expect="19")).text


async def test_a_long_text_is_shortened_and_never_damaged(user, applications, tmp_path, driver):
    text = "".join(f"line {number} é😀\n" for number in range(1500))
    (tmp_path / "-long.txt").write_text(text)
    shown = await applications.launch(user, app="Mousepad", file=str(tmp_path / "-long.txt"))
    assert len(shown.text) < 3000
    read = await pages(user, ref=shown.ref("textbox"))
    if driver == "direct":
        assert f"length={len(text)}" in shown.text
        assert "".join(quoted("text", read)) == text
        await user.ok("desktop_type", ref=shown.ref("textbox"), text="end")
    else:
        assert text.startswith("".join(quoted("text", read)))
        assert "Cua reads no further" in read[-1].text
        await user.fails("TOOL_ERROR", "desktop_type", ref=shown.ref("textbox"), text="end")
        await user.ok("desktop_type", ref=shown.ref("textbox"), text="end", foreground=True)
    await user.ok("desktop_menu", window=window_of(shown), path=["File", "Save"])
    await eventually(lambda: (tmp_path / "-long.txt").read_text() == f"{text}end")

    listed = await user.ok("desktop_click", ref=shown.ref('menu "File"'))
    assert 'menuitem "Save As..."' in listed.text
    missing = await user.fails("INVALID_ARGUMENT", "desktop_menu", window=window_of(shown), path=["File", "Sav"])
    assert '"Save All"' in missing["message"]
    await user.fails("WRONG_ELEMENT_KIND", "desktop_menu", window=window_of(shown), path=["Edit", "Redo"])
    quit_ = await user.ok("desktop_menu", window=window_of(shown), path=["File", "Quit"])
    assert quit_.text == f"Window {window_of(shown)} has closed."
