"""Starting an installed application, and waiting for its window."""

from collections.abc import Sequence
from pathlib import Path

import trio

from ....protocol.errors import Refusal
from ....protocol.home.paths import Home
from ....protocol.observations import Observation
from ....protocol.tools.desktop import Launch
from ..calls import off_limits
from ..calls.call import REPLY_S, Step
from ..calls.shown import plain_reply, quote
from ..common.applications import Application
from ..common.backend import Frozen, Reading, Window
from ..common.settling import AppState, settle

WINDOW_MAX_S = 30
POLL_S = 0.03
# A running application may open a new window after it has retitled an old one, or do nothing at all.
RUNNING_MAX_S = 3
LISTED_MAX = 150


async def launch(step: Step, tool: Launch) -> Observation:
    application = step.application = _find(tool.app, await step.desktop.launcher.installed())
    off_limits.check_allowed(application, step.session.settings)
    if "ConsoleOnly" in application.categories:
        raise Refusal("INVALID_ARGUMENT", f"{application.name} has no window of its own, so it cannot be started.")
    file = _checked_file(tool.file, step.session.cwd) if tool.file else None
    await step.call.require("launch", application.name, detail=str(file or ""))
    await step.call.require("app", application.name)
    await step.await_quiet()
    before = await _windows_of(step, application)
    await step.exits.enter_async_context(step.guarded(before))
    async with step.sending():
        await step.desktop.launcher.start(application, file)

    with trio.move_on_after(min(RUNNING_MAX_S if before else WINDOW_MAX_S, step.call.remaining_s / 2)):
        titles = {(each.id, each.title) for each in before}
        while all((each.id, each.title) in titles for each in await _windows_of(step, application)):
            await trio.sleep(POLL_S)
    windows = await _windows_of(step, application)
    if not windows:
        return plain_reply(
            f"{application.name} was started, but shows no window yet. Call desktop_windows.", place=application.name
        )
    step.window = max(reversed(windows), key=lambda each: (each.id, each.title) not in titles)
    await step.exits.enter_async_context(step.guarded([step.window]))
    old = tuple(each for each in before if each.pid == step.window.pid)
    while True:
        try:
            now, pending = await settle(
                step.driver,
                AppState(old, step.window, Reading(())),
                trio.current_time(),
                None,
                step.call.remaining_s - REPLY_S,
            )
            break
        except Frozen:  # it is still loading
            if step.call.remaining_s < WINDOW_MAX_S / 3:
                raise
    if not now.window:
        return plain_reply(
            f"{application.name} was started, and closed its window. Call desktop_windows.", place=application.name
        )
    step.window = now.window
    off_limits.check_allowed(await step.identify(now.window, now.windows), step.session.settings, now.window)
    return await step.show(now.reading, False, [pending] if pending else [])


async def _windows_of(step: Step, application: Application) -> list[Window]:
    windows = await step.driver.windows()
    return [each for each in windows if (await step.identify(each, windows)).name == application.name]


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
    problem = f"{quote(name)} is not the name of one installed application, and command lines are not run."
    raise Refusal("INVALID_ARGUMENT", f"{problem} Choose from: {listed}.")


def _checked_file(name: str, cwd: str) -> Path:
    try:
        file = Path(cwd, Path(name).expanduser()).resolve(strict=True)  # absolute, so never taken for an option
    except (OSError, RuntimeError, ValueError):
        raise Refusal("INVALID_ARGUMENT", f"There is no file {quote(name)}.") from None
    if file.is_relative_to(Home().root.resolve()):
        raise Refusal("GRANT_DENIED", "Reins's own files are never opened for the agent.")
    return file
