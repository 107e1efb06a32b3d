"""Starting an installed application, and waiting for its window."""

from collections.abc import Sequence
from pathlib import Path

import trio

from ....protocol.errors import Refusal
from ....protocol.home.paths import Home
from ....protocol.observations import Observation, Text
from ....protocol.tools.desktop import Launch
from ...runtime.rendering import quoted
from ..calls import off_limits
from ..calls.call import REPLY_S, DesktopCall
from ..calls.replies import show_window
from ..common.backend import LINE_CHARS_MAX, Application, Frozen, Reading, Window
from ..common.settling import AppState, settle

WINDOW_MAX_S = 30
POLL_S = 0.03
# A running application may open a new window after it has retitled an old one, or do nothing at all.
RUNNING_MAX_S = 3
LISTED_MAX = 150


async def launch(call: DesktopCall, tool: Launch) -> Observation:
    application = call.application = _find(tool.app, await call.desktop.launcher.installed())
    off_limits.check_allowed(application, call.session.settings)
    if "ConsoleOnly" in application.categories:
        raise Refusal("INVALID_ARGUMENT", f"{application.name} has no window of its own, so it cannot be started.")
    file = _checked_file(tool.file, call.session.cwd) if tool.file else None
    await call.require("launch", application.name, detail=str(file or ""))
    await call.require("app", application.name)
    await call.await_no_prompt()
    before = await _windows_of(call, application)
    await call.exits.enter_async_context(call.guarded(before))
    async with call.sending_input():
        await call.desktop.launcher.start(application, file)

    with trio.move_on_after(min(RUNNING_MAX_S if before else WINDOW_MAX_S, call.remaining_s / 2)):
        titles = {(each.id, each.title) for each in before}
        while all((each.id, each.title) in titles for each in await _windows_of(call, application)):
            await trio.sleep(POLL_S)
    windows = await _windows_of(call, application)
    if not windows:
        return call.reply(Text(f"{application.name} was started, but shows no window yet. Call desktop_windows."))
    call.window = max(reversed(windows), key=lambda each: (each.id, each.title) not in titles)
    await call.exits.enter_async_context(call.guarded([call.window]))
    state = AppState(tuple(each for each in before if each.pid == call.window.pid), call.window, Reading(()))
    while True:
        try:
            now, pending = await settle(call.backend, state, trio.current_time(), None, call.remaining_s - REPLY_S)
            break
        except Frozen:  # it is still loading
            if call.remaining_s < WINDOW_MAX_S / 3:
                raise
    if not now.window:
        return call.reply(Text(f"{application.name} was started, and closed its window. Call desktop_windows."))
    call.window = now.window
    off_limits.check_allowed(await call.desktop.identify(now.window, now.windows), call.session.settings, now.window)
    return await show_window(call, now.reading, pending)


async def _windows_of(call: DesktopCall, application: Application) -> list[Window]:
    windows = await call.backend.windows()
    return [each for each in windows if (await call.desktop.identify(each, windows)).name == application.name]


def _find(name: str, installed: Sequence[Application]) -> Application:
    wanted = name.strip().casefold()
    for found in (
        [each for each in installed if each.name.casefold() == wanted],
        [each for each in installed if each.is_called(wanted)],
        [each for each in installed if f" {wanted} " in f" {each.name.casefold()} "],
    ):
        if len({each.name for each in found}) == 1:
            return found[0]
    names = sorted({each.name for each in found or installed})
    listed = ", ".join(names[:LISTED_MAX]) + f" and {len(names) - LISTED_MAX} more" * (len(names) > LISTED_MAX)
    problem = f"{quoted(name)} is not the name of one installed application, and command lines are not run."
    raise Refusal("INVALID_ARGUMENT", f"{problem} Choose from: {listed}.")


def _checked_file(name: str, cwd: str) -> Path:
    try:
        file = Path(cwd, Path(name).expanduser()).resolve(strict=True)  # absolute, so never taken for an option
    except (OSError, RuntimeError, ValueError):
        raise Refusal("INVALID_ARGUMENT", f"There is no file {quoted(name, LINE_CHARS_MAX)}.") from None
    if file.is_relative_to(Home().root.resolve()):
        raise Refusal("GRANT_DENIED", "Reins's own files are never opened for the agent.")
    return file
