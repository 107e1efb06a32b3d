"""Snapshots, Markdown and search."""

import msgspec

from ....protocol.errors import Refusal
from ....protocol.messages.worker import Reply
from ....protocol.tools.page import Find, Screenshot, Snapshot, View
from ..engine.acting import catch_up
from ..engine.reading import REPLY_BYTES, Part, ask_everywhere, first_reading, on_main_world, read_parts, snapshot
from ..engine.world import Question, World
from ..step import Step, handles
from .screenshots import take_screenshot


def _parts(step: Step, tool: Snapshot | View) -> list[Part]:
    """Where a cursor or a ref says to read."""
    if tool.cursor:
        cursor = step.browser.cursors.get(tool.cursor)
        if not cursor or cursor.tab is not step.tab or cursor.parts[0].world.gone:
            raise Refusal("STALE_REF", "That cursor is not one of this page's. Read again without one.")
        if cursor.markdown != isinstance(tool, View):
            raise Refusal(
                "INVALID_ARGUMENT", f"That cursor is for browser_{'view' if cursor.markdown else 'snapshot'}."
            )
        return list(cursor.parts)
    world, element_id = step.element(tool.ref or "")
    return [Part(world, scope=element_id)]


@handles(Snapshot, "observes")
async def take_snapshot(step: Step, tool: Snapshot) -> str:
    if not (tool.cursor or tool.ref):
        return await snapshot(step, limit=tool.limit)
    parts = _parts(step, tool)
    await catch_up(step)
    return await read_parts(step, parts, limit=tool.limit)


@handles(View, "observes")
async def view(step: Step, tool: View) -> str | Reply:
    if tool.cursor or tool.ref:
        await catch_up(step)
        text = await read_parts(step, _parts(step, tool), markdown=True, limit=tool.limit)
    else:
        await catch_up(step, first_reading(markdown=True, limit=tool.limit))
        text = await on_main_world(
            step.tab, lambda world: read_parts(step, [Part(world)], markdown=True, limit=tool.limit)
        )
    return msgspec.structs.replace(await take_screenshot(step, Screenshot()), text=text) if tool.image else text


@handles(Find, "observes")
async def find(step: Step, tool: Find) -> str:
    request = {"text": tool.text or "", "role": (tool.role or "").lower(), "budget": REPLY_BYTES}

    async def search(main: World) -> str:
        lines: list[str] = []
        shown = total = 0
        async for world, answer in ask_everywhere(main, "find", **request):
            total += answer["total"]
            if sum(map(len, lines + answer["lines"])) <= REPLY_BYTES:
                lines += [world.named(line) for line in answer["lines"]]
                shown += answer["shown"]
            if world is main:
                step.tab.title = answer["title"]
        if shown < total:
            lines.append(f"… {total - shown} more of {total} matches; narrow the search")
        return "\n".join(lines) or "! nothing matches"

    await catch_up(step, Question("find", request))
    return await on_main_world(step.tab, search)
