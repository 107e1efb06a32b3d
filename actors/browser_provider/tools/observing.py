"""Snapshots, Markdown and search."""

from ....protocol.errors import Refusal
from ....protocol.observations import (
    Item,
    Remark,
    omitted,
)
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
async def take_snapshot(step: Step, tool: Snapshot) -> list[Item]:
    if not (tool.cursor or tool.ref):
        return await snapshot(step, limit=tool.limit)
    parts = _parts(step, tool)
    await catch_up(step)
    return await read_parts(step, parts, limit=tool.limit)


@handles(View, "observes")
async def view(step: Step, tool: View) -> list[Item]:
    if tool.cursor or tool.ref:
        await catch_up(step)
        items = await read_parts(step, _parts(step, tool), markdown=True, limit=tool.limit)
    else:
        await catch_up(step, first_reading(markdown=True, limit=tool.limit))
        items = await on_main_world(
            step.tab, lambda world: read_parts(step, [Part(world)], markdown=True, limit=tool.limit)
        )
    if tool.image:
        await take_screenshot(step, Screenshot())
    return items


@handles(Find, "observes")
async def find(step: Step, tool: Find) -> list[Item]:
    request = {"text": tool.text or "", "role": (tool.role or "").lower(), "budget": REPLY_BYTES}

    async def search(main: World) -> list[Item]:
        lines: list[Item] = []
        shown = total = size = 0
        async for world, answer in ask_everywhere(main, "find", **request):
            total += answer["total"]
            if size + answer["bytes"] <= REPLY_BYTES:
                lines += map(world.line, answer["lines"])
                shown += answer["shown"]
                size += answer["bytes"]
            if world is main:
                step.tab.title = answer["title"]
        lines += omitted(total - shown, f"more of {total} matches; narrow the search")
        return lines or [Remark("nothing matches")]

    await catch_up(step, Question("find", request))
    return await on_main_world(step.tab, search)
