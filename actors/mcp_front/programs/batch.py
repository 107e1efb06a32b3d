"""browser_batch: each item is an ordinary call, so it needs the same grants."""

import msgspec

from ....protocol.errors import Outcome, Refusal
from ....protocol.observations import Observation, Omission, Remark, Text
from ....protocol.tools import TOOLS, parse
from ....protocol.tools.base import BrowserTool, Tool
from ....protocol.tools.session import BATCH_ITEMS_MAX, Batch, BatchItem
from ...runtime.rendering import error_text, reply_text
from ..client_call import ClientCall

REPLY_BYTES_MAX = 20_000
SHORT_CHANGES_CHARS = 500  # these stay even once their page is left: "Saved" may be the only sign that a step worked
# After these, no later item could start either.
_FINAL_CODES = {"STOPPED", "TAKEN_OVER", "ACTOR_CRASHED", "GRANT_PENDING"}


def validate(batch: Batch) -> list[Tool]:
    if not batch.actions:
        raise Refusal("BATCH_EMPTY", "The batch has no actions. Give at least one.")
    if len(batch.actions) > BATCH_ITEMS_MAX:
        raise Refusal("BATCH_TOO_LARGE", f"The batch has {len(batch.actions)} actions; send at most {BATCH_ITEMS_MAX}.")
    tools = [_validate_item(batch, number, item) for number, item in enumerate(batch.actions, 1)]
    if sum(tool.tool == "browser_screenshot" for tool in tools) > 1:
        raise Refusal("BATCH_INVALID_ITEM", "Nothing was started: a batch can take one screenshot.")
    return tools


def _validate_item(batch: Batch, number: int, item: BatchItem) -> Tool:
    name = item.name if item.name in TOOLS else f"browser_{item.name.removeprefix('browser_')}"
    if name == Batch.tool:
        raise Refusal("BATCH_NESTED", f"Nothing was started: item {number} is a batch. Put its actions in this one.")
    try:
        tool = parse(name, item.input)
    except Refusal as refusal:
        raise Refusal("BATCH_INVALID_ITEM", f"Nothing was started: item {number}: {refusal.message}") from None
    if tool.performer != "browser-provider":
        raise Refusal("BATCH_INVALID_ITEM", f"Nothing was started: item {number} is not a browser tool.")
    if isinstance(tool, BrowserTool) and tool.tab_id is None and name != "browser_tabs":
        return msgspec.structs.replace(tool, tab_id=batch.tab_id)
    return tool


async def run_batch(call: ClientCall, batch: Batch) -> Observation:
    tools = validate(batch)
    results: list[Observation | Refusal] = []
    for number, tool in enumerate(tools, 1):
        call.activity = f"item {number} of {len(tools)}"
        try:
            results.append(await call.submit(tool))
        except Refusal as refusal:
            results.append(refusal)
            if batch.stop_on_error or refusal.code in _FINAL_CODES or not call.remaining_s:
                break
    report = _report(tools, results)
    screenshot = next((result for result in results if isinstance(result, Observation) and result.image), Observation())
    if failures := [result for result in results if isinstance(result, Refusal)]:
        failure = failures[-1] if failures[-1].code in _FINAL_CODES else failures[0]
        if screenshot.image:
            report += "\n! the screenshot is left out, because an error carries no image"
        ran = len(results) - 1
        if results[-1] is failure and _outcome(tools, results[:ran]) != "not_delivered":
            items = f"items 1-{ran}" if ran > 1 else "item 1"
            report += f"\n! {items} ran; send only the rest, not the whole batch"
        raise Refusal(failure.code, report, _outcome(tools, results))
    return Observation([Text(report)], image=screenshot.image, image_type=screenshot.image_type)


def _outcome(tools: list[Tool], results: list[Observation | Refusal]) -> Outcome:
    outcomes = {
        result.outcome if isinstance(result, Refusal) else "not_delivered" if tool.effect == "read" else "delivered"
        for tool, result in zip(tools, results, strict=False)
    }
    return "uncertain" if "uncertain" in outcomes else "delivered" if "delivered" in outcomes else "not_delivered"


def _is_outdated(tool: Tool, reply: Observation, later: list[Observation | Refusal]) -> bool:
    """Whether it only shows a page that a later item left. Readings, scripts and requests are run for their text."""
    if tool.effect == "read" or tool.grant != "browse" or not (reply.header and reply.document):
        return False
    body = Observation(reply.items, earlier=reply.earlier)
    if not reply.is_snapshot and len(reply_text(body)) <= SHORT_CHANGES_CHARS:
        return False
    snapshots = [one for one in later if isinstance(one, Observation) and one.is_snapshot]
    return any(one.header and one.header.id == reply.header.id and one.document != reply.document for one in snapshots)


def _without_page(reply: Observation) -> Observation:
    remarks = [one for one in (*reply.earlier, *reply.items) if isinstance(one, Remark) and one.kind != "frame"]
    return Observation([Omission("page left out: a later item left it"), *remarks], reply.header, preface=reply.preface)


def _report(tools: list[Tool], results: list[Observation | Refusal]) -> str:
    """The newest replies matter most, so they get the room first."""
    room = REPLY_BYTES_MAX
    lines = []
    for index, tool in reversed(list(enumerate(tools))):
        label = f"{index + 1}. {tool.tool.removeprefix('browser_')}"
        result = results[index] if index < len(results) else None
        if result is None:
            lines.append(f"{label}: not started")
            continue
        if isinstance(result, Refusal):
            head, body = f"{label}: failed, {result.code}, {result.outcome}", error_text(result)
        else:
            is_outdated = _is_outdated(tool, result, results[index + 1 :])
            head, body = f"{label}: done", reply_text(_without_page(result) if is_outdated else result)
        size = len(body.encode())
        if size <= room or index == len(results) - 1:
            room -= size
        else:
            body = f"({size} bytes left out for room; browser_snapshot shows the page as it is now)"
        lines.append(f"{head}\n{body}")
    done = sum(isinstance(result, Observation) for result in results)
    counts = f"{done} done, {len(results) - done} failed, {len(tools) - len(results)} not started"
    return "\n".join([f"batch: {counts}", *reversed(lines)])
