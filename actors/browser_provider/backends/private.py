"""The default backend: a private Chromium that Playwright launches over a pipe."""

import os
import re
import shutil
import string
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
import trio
from playwright.async_api import BrowserContext, Page

from ....protocol.errors import Refusal
from ....protocol.messages.worker import AdoptProcess, Attach
from ....protocol.settings import SECRET_PREFIX
from ....protocol.system import IS_MAC
from ....protocol.system.channel import Channel
from ....protocol.system.desktop import find_browser, has_display, uses_proxy
from ....protocol.urls import BLANK
from ...runtime.calls import Call
from .. import timing
from ..driver.bridge import Sent, wait
from ..driver.errors import BrowserError
from ..driver.process import PlaywrightProcess
from . import proxy
from .base import Backend
from .chromium import FLAGS, visible_flags
from .logins import Logins
from .profile_folder import prepare_profile
from .proxy import MayConnect

if TYPE_CHECKING:
    from .x11_windows import Windows

ERROR_CHARS_MAX = 600

_LOOPBACK_TOO = "--proxy-bypass-list=<-loopback>"
# These go direct. A range such as 127.0.0.0/8 would ignore its scheme, and let WebSockets go direct too.
_LOOPBACK = ("localhost", "*.localhost", "[::1]", *(f"127.*{digit}" for digit in string.digits))
_NAMES = tuple(f"*{letter}" for letter in string.ascii_lowercase)

# What the browser printed, and what to do about it.
_FIXES = {
    "sandbox": "This system does not let Chromium use its sandbox. Allow user namespaces, or set sandbox = false.",
    "shared libraries": "Install the missing library, or run `reins doctor --fix`.",
    "X server|DISPLAY": "The display cannot be opened. Fix DISPLAY, or set headless = true.",
    "": "Run `reins doctor`, or set executable_path to a working Chrome, Chromium or Edge.",
}


class PrivateBrowser(Backend):
    owns_browser = True

    def __init__(self, process: PlaywrightProcess, attach: Attach, channel: Channel, nursery: trio.Nursery) -> None:
        self.is_personal = attach.session.settings.profile is not None
        super().__init__(process, attach, channel, nursery)
        self._logins = Logins(attach.session)
        self._launch: Sent[BrowserContext] | None = None
        self._flags: list[str] | None = None
        self._windows: Windows | None = None

    async def prepare(self, call: Call) -> None:
        await self._logins.open(call)

    async def connect(self, call: Call, may_connect: MayConnect) -> BrowserContext:
        environ = {
            key: value for key, value in self.attach.session.environ.items() if not key.startswith(SECRET_PREFIX)
        }
        if self._flags is None:
            self._flags = [*FLAGS, *await self._proxy_flags(environ, may_connect)]
            self.nursery.start_soon(self._logins.keep_saving)
        headless = self.always_paints = self.settings.headless or not has_display(environ)
        self.has_window = not headless
        executable = self._executable()
        has_sandbox = self.settings.sandbox and os.geteuid() != 0
        # A launch that outlasted its call goes on and holds the profile, so the next call takes it over.
        is_taken_over = self._launch is not None
        if self._launch is None:
            memory_dir, temp_dir = self.attach.memory_dir, self.attach.temp_dir
            try:
                profile_flags = prepare_profile(self._logins.folder, Path(memory_dir) if memory_dir else None)
            except OSError as error:
                raise Refusal("TOOL_ERROR", f"The browser's profile could not be written: {error}.") from None
            if not headless:
                profile_flags += visible_flags(self._logins.folder, has_sandbox)
            self._launch = Sent(
                self.process.chromium.launch_persistent_context(
                    self._logins.folder,
                    args=[*self._flags, *profile_flags],
                    executable_path=executable,
                    headless=headless,
                    ignore_default_args=not headless,
                    chromium_sandbox=has_sandbox,
                    # Crash dumps would join those of the person's own browser, which may upload them.
                    env={**environ, "TMPDIR": temp_dir, "BREAKPAD_DUMP_LOCATION": memory_dir or temp_dir},
                    viewport={"width": 1280, "height": 720} if headless else None,
                    no_viewport=not headless,
                    artifacts_dir=Path(temp_dir, "artifacts"),
                    timeout=timing.LAUNCH_S * 1000,
                )
            )
        if not headless:
            await self._watch_windows(environ)
        try:
            context = await self._launch.result()
        except BrowserError as error:
            self._launch = None
            raise _launch_failure(executable, error.message) from None
        if context.is_closed():
            self._launch = None
            if is_taken_over:
                return await self.connect(call, may_connect)
        for process in psutil.Process().children(recursive=True):
            if _leads_group(process.pid):
                self.channel.tell(AdoptProcess(process.pid))
        if headless and not self.settings.headless:
            self.notices.add("no display was found, so the browser is headless")
        await self._logins.restore(context)
        if not headless and not context.pages:
            await self.new_page(context)
        return context

    async def _watch_windows(self, environ: dict[str, str]) -> None:
        if self._windows is None and environ.get("DISPLAY") and not IS_MAC:
            from .x11_windows import Windows  # slow to import, so the browser starts meanwhile

            owner = f"Reins: {self.attach.client or 'an agent'}, session {self.attach.session.id}"
            self._windows = Windows(environ, owner)
            self.nursery.start_soon(self._windows.watch)
        if self._windows:
            self._windows.user_data = self._logins.folder

    def give_input(self, to_person: bool) -> None:
        if self._windows:
            self._windows.give_input(to_person)

    async def _proxy_flags(self, environ: dict[str, str], may_connect: MayConnect) -> list[str]:
        """Send WebSockets and all but loopback through the proxy, and under origin lists every connection."""
        if await trio.to_thread.run_sync(uses_proxy, environ):
            if self.policy.has_lists:  # a browser has one proxy, and the person's must stay
                self.notices.add("this system uses a proxy, so the origin lists may miss some WebSockets")
            return []
        self.has_proxy = True
        server = f"socks5://127.0.0.1:{await self.nursery.start(proxy.serve, may_connect)}"
        if self.policy.has_lists:
            return [f"--proxy-server={server}", _LOOPBACK_TOO, "--webrtc-ip-handling-policy=disable_non_proxied_udp"]
        hosts = _LOOPBACK if self.policy.asks_for_site else _LOOPBACK + _NAMES
        direct = ";".join(f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts)
        return [f"--proxy-server={server}", f"{_LOOPBACK_TOO};{direct}"]

    async def disconnect(self, context: BrowserContext) -> None:
        await self._logins.save()
        await super().disconnect(context)

    async def save_logins(self) -> None:
        await self._logins.save()

    async def keep_login(self, profile: str) -> None:
        await self._logins.keep_as(profile)

    async def new_page(self, context: BrowserContext) -> Page:
        if self.always_paints:
            return await super().new_page(context)
        # Playwright's own way would give the window the focus.
        before = set(context.pages)
        assert context.browser
        session = await wait(context.browser.new_browser_cdp_session())
        await wait(session.send("Target.createTarget", {"url": BLANK, "background": True, "newWindow": not before}))
        await wait(session.detach())
        with trio.move_on_after(timing.NEW_PAGE_S if before else timing.LAUNCH_S):
            while True:
                for page in set(context.pages) - before:
                    if page.url == BLANK and not await wait(page.opener()):  # a popup may open at the same time
                        return page
                await trio.sleep(timing.PAGE_POLL_S)
        raise Refusal("TIMEOUT", "The browser did not open a tab. Try again.")

    def _executable(self) -> str:
        environ = self.attach.session.environ
        if chosen := self.settings.executable_path:
            if found := shutil.which(chosen, path=environ.get("PATH")):
                return found
            raise Refusal("TOOL_ERROR", f"executable_path {chosen} is not a program. Correct it, or leave it out.")
        found = find_browser(environ) or self.process.chromium.executable_path
        if not Path(found).exists():
            raise Refusal("TOOL_ERROR", "No Chrome, Chromium or Edge is installed. Run `reins doctor --fix`.")
        return found


def _leads_group(pid: int) -> bool:
    try:
        return os.getpgid(pid) == pid
    except ProcessLookupError:
        return False


def _launch_failure(executable: str, report: str) -> Refusal:
    if re.search(r"Timeout [\d.]+ms", report):
        return Refusal("TIMEOUT", f"{executable} did not start within {timing.LAUNCH_S} s. Try again.")
    printed = dict.fromkeys(re.findall(r"\[err\] (?:\[[^\]]*\] ?)?(.+)", report))
    cause = " ".join(line for line in printed if "dbus" not in line.lower()) or report.splitlines()[0]
    fix = next(fix for sign, fix in _FIXES.items() if re.search(sign, cause))
    return Refusal("TOOL_ERROR", f"{executable} did not start: {cause[:ERROR_CHARS_MAX]} {fix}")
