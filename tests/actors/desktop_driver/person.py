"""A person at the desktop, who types with xdotool into an editor of their own."""

import random
import string
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from tests.support.service import eventually

KEYBOARD = Path(__file__).with_name("keyboard_app.py")
# An agent that types none of these can be told apart from the person in any text.
THEIR_KEYS = string.ascii_letters + " "


class Person:
    """Opens the editor, which takes the focus. `typed` is all that they have typed into it, or meant to."""

    def __init__(self, desktop, applications):
        self._desktop = desktop
        self._random = random.Random(1)
        self.typed = ""
        self.editor = applications.logging("editor_app.py", title="Editor")
        desktop.wait_for(self.has_focus)

    def has_focus(self):
        return self._desktop.run("xdotool", "getwindowfocus") == str(self.editor.window)

    def pointer(self):
        return self._desktop.run("xdotool", "getmouselocation").split()[:2]

    @property
    def text(self):
        return ["", *self.editor.got("text")][-1]

    async def type(self, count, **options):
        """Press `count` random keys, which the editor is then expected to hold."""
        text = "".join(self._random.choices(THEIR_KEYS, k=count))
        self.typed += text
        await self.press(text, **options)

    async def press(self, text, delay_ms=12, is_physical=False):
        """The keys go wherever the keyboard does. xdotool shares its device with Reins; a keyboard does not."""
        program = ["/usr/bin/python3", KEYBOARD] if is_physical else ["xdotool", "type", "--delay"]
        await trio.lowlevel.checkpoint()
        with trio.CancelScope(shield=True):  # stopping halfway would leave a key down
            await trio.run_process([*program, str(delay_ms), text], env=self._desktop.environ, stdin=subprocess.DEVNULL)

    @asynccontextmanager
    async def typing(self, at_least=0, **options):
        """Type without a pause while the block runs, and then until `at_least` keys have been typed in all."""
        is_over = False

        async def keep_typing():
            while not is_over or len(self.typed) < at_least:
                await self.type(25, **options)

        before = self.text
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_typing)
            await eventually(lambda: self.text != before)
            yield
            is_over = True

    async def check(self):
        """The editor holds all of their keys, in order, and no others."""
        with trio.move_on_after(25):  # on a slow machine the editor falls far behind
            await eventually(lambda: self.text == self.typed)
        text = self.text  # once, because it reads the editor's whole log
        same = next((at for at, key in enumerate(self.typed) if text[at : at + 1] != key), len(self.typed))
        assert text == self.typed, f"from key {same}: {text[same:][:40]!r} for {self.typed[same:][:40]!r}"
