"""Desktop notifications that lead to the console."""

import contextlib
from collections.abc import Awaitable, Callable, Mapping

import trio


async def notify(environ: Mapping[str, str], text: str, console_url: Callable[[], Awaitable[str]]) -> None:
    """Show `text` on the desktop that `environ` describes, until cancelled. Failing to is never an error."""
    with contextlib.suppress(OSError):
        command = ["notify-send", "--", "Reins", f"{text}\nAnswer in `reins console`."]
        await trio.run_process(command, env=dict(environ), check=False)
