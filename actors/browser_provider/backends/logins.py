"""Keeps the private browser's logins in a named profile.

The browser writes its cookies out only twice a minute, and never those that last for its session. So they are also
copied after each action and once a second, and that copy is what the next browser starts with.
"""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
import trio
from msgspec import Struct
from playwright.async_api import BrowserContext, CDPSession

from ....protocol.errors import Refusal
from ....protocol.home.paths import Home, write_atomically
from ....protocol.home.profiles import Profile, unreadable
from ....protocol.messages.common import SessionInfo
from ....protocol.system.processes import is_running
from ...runtime.calls import Call
from .. import timing
from ..driver.bridge import wait
from ..driver.errors import BrowserError

_COOKIE_FIELDS = "name value domain path secure httpOnly sameSite priority sourceScheme sourcePort partitionKey"

log = logging.getLogger(__name__)


class _Cookies(Struct):
    v: Literal[1]
    cookies: list[dict[str, Any]]


class Logins:
    def __init__(self, session: SessionInfo) -> None:
        self.profile = Profile(Home(), session.settings.profile) if session.settings.profile else None
        self._holder = f"session {session.id}, started in {session.cwd}"
        self._may_keep = session.settings.grants.keep_login != "deny"
        self._temporary = Path("browser").absolute()
        self._session: CDPSession | None = None
        self._saved: list[dict[str, Any]] | None = None
        self._saving = trio.Lock()
        self._is_open = False

    @property
    def folder(self) -> Path:
        return self.profile.browser if self.profile else self._temporary

    async def open(self, call: Call) -> None:
        """Before the first launch."""
        if not self.profile or self._is_open:
            return
        await call.require("keep_login", self.profile.name)
        with trio.move_on_after(min(timing.PROFILE_RELEASE_S, call.remaining_s / 2)):
            while self.profile.used_by() or _is_browser_running(self.folder):
                await trio.sleep(timing.POLL_S)
        self.profile.claim(self._holder)
        self.profile.create_or_check()
        try:
            self._saved = msgspec.json.decode(self.profile.cookies.read_bytes(), type=_Cookies).cookies
        except FileNotFoundError:
            pass
        except ValueError as error:
            raise unreadable(self.profile.cookies, error) from None
        if not _is_browser_running(self.folder):
            for stale in self.folder.glob("Singleton*"):  # under another host name the browser would not clear them
                stale.unlink()
        self._is_open = True

    async def restore(self, context: BrowserContext) -> None:
        """After each launch."""
        self._session = None
        assert context.browser
        session = await wait(context.browser.new_browser_cdp_session())
        if self._saved is not None:
            await wait(session.send("Storage.clearCookies"))
            try:
                await wait(session.send("Storage.setCookies", {"cookies": self._saved}))
            except BrowserError:
                for cookie in self._saved:  # one that this browser rejects must not cost the others
                    with suppress(BrowserError):
                        await wait(session.send("Storage.setCookies", {"cookies": [cookie]}))
        self._session = session

    async def save(self) -> None:
        if self.profile:
            with trio.move_on_after(timing.LOGIN_SAVE_S), suppress(BrowserError):
                try:
                    await self._save(self.profile)
                except OSError as error:
                    log.warning("the cookies of %s were not saved: %s", self.profile.name, error)

    async def keep_saving(self) -> None:
        """Pages and the person change cookies between calls too."""
        while True:
            await trio.sleep(timing.LOGIN_SAVE_EVERY_S)
            await self.save()

    async def keep_as(self, name: str) -> None:
        if not self._may_keep:
            raise _not_kept('the setting grants.keep_login is "deny"')
        if self.profile and self.profile.name != name:
            raise _not_kept(f"this session's logins are kept as {self.profile.name} already")
        if not self.folder.exists():
            raise _not_kept("this session has not opened a browser")
        if not self.profile:
            profile = Profile(Home(), name)
            if profile.folder.exists():
                raise _not_kept(f"a profile {name} exists. Choose another name, or run `reins profile delete {name}`")
            profile.claim(self._holder)
            profile.create_or_check()
            # The running browser keeps its open files, and finds the others through the link.
            os.rename(self._temporary, profile.browser)
            self._temporary.symlink_to(profile.browser)
            self.profile, self._is_open = profile, True
        with suppress(BrowserError):
            await self._save(self.profile)

    async def _save(self, profile: Profile) -> None:
        async with self._saving:
            if self._session is None:
                return
            cookies = await _cookies_in(self._session)
            if self._saved and not cookies:  # a browser that is closing may answer so, but not for long
                await trio.sleep(timing.NO_COOKIES_RECHECK_S)
                cookies = await _cookies_in(self._session)
            if cookies != self._saved:
                await trio.to_thread.run_sync(
                    write_atomically, profile.cookies, msgspec.json.encode(_Cookies(1, cookies))
                )
                self._saved = cookies


async def _cookies_in(session: CDPSession) -> list[dict[str, Any]]:
    return [
        {key: cookie[key] for key in _COOKIE_FIELDS.split() if key in cookie}
        | ({} if cookie["session"] else {"expires": cookie["expires"]})
        for cookie in (await wait(session.send("Storage.getCookies")))["cookies"]
    ]


def _is_browser_running(folder: Path) -> bool:
    try:
        host, _, pid = os.readlink(folder / "SingletonLock").rpartition("-")
        return host == os.uname().nodename and is_running(int(pid))
    except (OSError, ValueError):
        return False


def _not_kept(problem: str) -> Refusal:
    return Refusal("INVALID_ARGUMENT", f"The login was not kept and nothing was resumed: {problem}.")
