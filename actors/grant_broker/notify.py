"""Desktop notifications that lead to the console."""

import html
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import quote

import trio
from jeepney import DBusAddress, HeaderFields, MatchRule, message_bus, new_method_call
from jeepney.io.trio import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from ...protocol.system.console_entry import open_in_browser
from ...protocol.system.desktop import notification_command

TITLE = "Reins"
HINT = "Answer in `reins console`."
TEXT_CHARS_MAX = 300
SHOW_S = 5
WITHDRAW_S = 1

_NAME = "org.freedesktop.Notifications"
_SERVER = DBusAddress("/org/freedesktop/Notifications", bus_name=_NAME, interface=_NAME)

log = logging.getLogger(__name__)


async def notify(environ: Mapping[str, str], text: str, console_url: Callable[[], Awaitable[str]]) -> None:
    """Show `text` on the desktop that `environ` describes, until cancelled. Failing to is never an error."""
    text = "".join(char if char.isprintable() else " " for char in text)
    text = text if len(text) <= TEXT_CHARS_MAX else f"{text[: TEXT_CHARS_MAX - 1]}…"
    try:
        if command := notification_command(TITLE, f"{text} {HINT}"):
            await trio.run_process(command, env=dict(environ), check=False)
        elif address := _session_bus(environ):
            async with await open_dbus_connection(address) as bus:
                await _show(bus, environ, text, console_url)
    except Exception as error:  # no bus, no notification server, or one that misbehaves
        log.info("no desktop notification: %r", error)


def _session_bus(environ: Mapping[str, str]) -> str | None:
    folder = environ.get("XDG_RUNTIME_DIR")
    return environ.get("DBUS_SESSION_BUS_ADDRESS", folder and f"unix:path={quote(folder)}/bus")


async def _show(bus: Any, environ: Mapping[str, str], text: str, console_url: Callable[[], Awaitable[str]]) -> None:
    (abilities,) = await _call(bus, new_method_call(_SERVER, "GetCapabilities"))
    body = html.escape(text, quote=False) if "body-markup" in abilities else text
    body, actions = (body, ["default", "Open the console"]) if "actions" in abilities else (f"{body}\n{HINT}", [])
    clicks = MatchRule(type="signal", interface=_NAME, member="ActionInvoked", path=_SERVER.object_path)
    await _call(bus, message_bus.AddMatch(clicks))
    until_withdrawn = 0
    fields: tuple[object, ...] = (TITLE, 0, "dialog-question", TITLE, body, actions, {}, until_withdrawn)
    # Shielded, or a cancel just now would leave a notification whose id nobody knows.
    with trio.fail_after(SHOW_S, shield=True):
        (shown,) = await _call(bus, new_method_call(_SERVER, "Notify", "susssasa{sv}i", fields))
    try:
        async for message in bus:
            if clicks.matches(message) and message.body == (shown, "default"):
                open_in_browser(await console_url(), environ)
    finally:
        with trio.move_on_after(WITHDRAW_S, shield=True):
            await _call(bus, new_method_call(_SERVER, "CloseNotification", "u", (shown,)))


async def _call(bus: Any, call: object) -> Any:
    """Not jeepney's router, whose task a cancel would end before the notification is withdrawn."""
    serial = next(bus.outgoing_serial)
    await bus.send(call, serial=serial)
    while (reply := await bus.receive()).header.fields.get(HeaderFields.reply_serial) != serial:
        pass
    return unwrap_msg(reply)
