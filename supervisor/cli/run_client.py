"""`reins run`: an ordinary MCP client that calls jev_run until the run is over."""

import json
import os
import sys
import termios
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mcp.types as types
import trio
from mcp import Client, StdioServerParameters

from ...protocol.errors import Refusal
from ...protocol.tools import parse
from ...protocol.tools.jev import JevRun, missing_setup
from ...protocol.version import VERSION
from .terminal import printable

TASK_BYTES_MAX = 8 * 2**20
ANSWER_WAIT_S = 600
SUCCESSES = ("done", "dry_run")
EXIT_UNFINISHED = 1
EXIT_NOT_STARTED = 2


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"{name!r} is given twice")
        fields[name] = value
    return fields


def read_task(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(TASK_BYTES_MAX + 1)
        if len(content) > TASK_BYTES_MAX:
            raise ValueError(f"it is larger than {TASK_BYTES_MAX // 2**20} MiB")
        # A number to be typed stays as it was written: 1.50 is not 1.5.
        task = json.loads(content, parse_float=str, object_pairs_hook=_without_repeats)
        json.dumps(task, ensure_ascii=False).encode()
    except OSError as error:
        raise Refusal("INVALID_ARGUMENT", f"{path}: {error.strerror}.") from None
    except UnicodeError:
        raise Refusal("INVALID_ARGUMENT", f"{path} is not valid Unicode text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise Refusal("INVALID_ARGUMENT", f"{path} is not a JSON task: {error}.") from None
    if not isinstance(task, dict) or not {"goal", "startUrl"} <= task.keys():
        raise Refusal("INVALID_ARGUMENT", f'{path} must hold one object with "goal" and "startUrl", spelled so.')
    try:
        parse(JevRun.tool, task)
    except Refusal as refusal:
        raise Refusal(refusal.code, f"{path}: {refusal.message.removeprefix(f'{JevRun.tool}: ')}") from None
    return task


async def ask_person(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
    """Cancelled when the request is answered elsewhere."""
    choices = getattr(params, "requested_schema", {})["properties"]["answer"]["enum"]
    by_number = {str(number): choice for number, choice in enumerate(choices, 1)}
    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the question is no answer to it
    for line in params.message.split("\n"):
        say(line)
    while True:
        say("Type a number: " + ", ".join(f"{number} {choice}" for number, choice in by_number.items()))
        await trio.lowlevel.wait_readable(sys.stdin)
        typed = os.read(sys.stdin.fileno(), 1024).decode(errors="replace")
        if not typed:
            return types.ElicitResult(action="cancel")
        if typed.strip() in by_number:
            return types.ElicitResult(action="accept", content={"answer": by_number[typed.strip()]})


def _result_in(reply: types.CallToolResult) -> dict[str, Any]:
    text = "".join(block.text for block in reply.content if isinstance(block, types.TextContent))
    result: dict[str, Any] = json.loads(text)
    if not reply.is_error:
        return result
    last_line = result["message"].rpartition("\n")[2]
    return dict(json.loads(last_line)) if last_line.startswith('{"status"') else {"status": "error", **result}


async def carry_out(task: dict[str, Any], flags: list[str]) -> dict[str, Any]:
    relay = ["-P", "-c", "from reins.supervisor.cli.main import main; main()", "mcp", *flags]
    server = StdioServerParameters(command=sys.executable, args=relay, env=dict(os.environ))
    shown = ""

    async def show_progress(progress: float, total: float | None, message: str | None) -> None:
        nonlocal shown
        if message and message != shown:
            shown = message
            say(f"{message} (see `reins grants`)" if message.startswith("waiting for the person") else message)

    async with Client(
        server,
        mode="legacy",  # there the server can withdraw its question
        client_info=types.Implementation(name="reins run", version=VERSION),
        elicitation_callback=ask_person if sys.stdin.isatty() else None,
    ) as client:
        events = []
        moved_at = trio.current_time()
        while True:
            result = _result_in(await client.call_tool(JevRun.tool, task, progress_callback=show_progress))
            events += result.get("events", [])
            is_pending = result.get("code") == "GRANT_PENDING"
            if not is_pending or result["events"]:
                moved_at = trio.current_time()
            if result["status"] != "running" and not (is_pending and trio.current_time() < moved_at + ANSWER_WAIT_S):
                return result | {"events": events}
            task = {"runId": result["runId"], "dryRun": task.get("dryRun", False)}


def run_task(path: Path, is_dry_run: bool, flags: list[str]) -> int:
    """Returns the exit status."""
    try:
        task = read_task(path) | ({"dryRun": True} if is_dry_run else {})
        if missing := missing_setup(os.environ, has_sdk=bool(find_spec("typesafe_sdk"))):
            raise Refusal("INVALID_ARGUMENT", " ".join(missing.values()))
        result = trio.run(carry_out, task, flags)
    except BaseException as error:
        cause = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, KeyboardInterrupt):
            return 130
        say(f"reins: {cause}")
        return EXIT_NOT_STARTED
    if "handoff" in result:  # the session is over, and its run with it
        result["handoff"] = result["handoff"].partition(" Call jev_run with runId=")[0]
    say(f"{result.get('code', result['status'])}: {result['message']}")
    print(json.dumps(result, indent=2))
    return 0 if result["status"] in SUCCESSES else EXIT_UNFINISHED
