"""The person at the extension's popup."""

import json

import trio

from .service import PATIENCE_S


class Popup:
    def __init__(self, chrome, target):
        self._chrome = chrome
        self.target = target

    @classmethod
    async def open(cls, chrome):
        return cls(chrome, await chrome.popup())

    async def _until(self, expression):
        with trio.move_on_after(PATIENCE_S):
            while not (value := await self._chrome.evaluate(self.target, expression)):
                await trio.sleep(0.1)
            return value
        raise AssertionError(f"never true: {expression}\n{await self.shows('')}")

    async def shows(self, text):
        """All of its text, once this is in it."""
        return await self._until(f"document.body.innerText.includes({json.dumps(text)}) && document.body.innerText")

    async def press(self, label, session):
        await self._until(f"""(() => {{
            const card = [...document.querySelectorAll("article")].find((one) => one.innerText.includes("{session}"));
            const buttons = [...(card?.querySelectorAll("button:enabled") ?? [])];
            const button = buttons.find((one) => one.innerText === {json.dumps(label)});
            button?.click();
            return Boolean(button);
        }})()""")

    async def close(self):
        await self._chrome.send("Target.closeTarget", targetId=self.target["id"])


async def share_front_tab(chrome, session):
    popup = await Popup.open(chrome)
    await popup.press("Share this tab", session)
    await popup.shows("has this tab")
    await popup.close()


async def badge_becomes(chrome, text):
    """The badge's colour, once it has this text."""
    with trio.fail_after(PATIENCE_S):
        while await chrome.in_extension("chrome.action.getBadgeText({})") != text:
            await trio.sleep(0.1)
    red, green, _, _ = await chrome.in_extension("chrome.action.getBadgeBackgroundColor({})")
    return "green" if green > red else "amber" if green > 128 else "red"
