"""Snapshots, Markdown and search."""

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Remark, omitted
from ....protocol.tools.page import Find, Screenshot, Snapshot, View
from ...runtime.rendering import render
from ..engine.acting import catch_up
from ..engine.call import BrowserCall
from ..engine.cursors import Unread
from ..engine.document import Document, Question
from ..engine.reading import REPLY_BYTES, first_reading, read_parts, snapshot
from .handlers import handles
from .screenshots import take_screenshot


def _parts(call: BrowserCall, tool: Snapshot | View) -> list[Unread]:
    """Where a cursor or a ref says to read."""
    if tool.cursor:
        cursor = call.browser.cursors.get(tool.cursor)
        if not cursor or cursor.tab_id != call.tab.id or cursor.parts[0].document.is_gone:
            raise Refusal("STALE_REF", "That cursor is not one of this page's. Read again without one.")
        if cursor.markdown != isinstance(tool, View):
            raise Refusal(
                "INVALID_ARGUMENT", f"That cursor is for browser_{'view' if cursor.markdown else 'snapshot'}."
            )
        return list(cursor.parts)
    document, element_id = call.element(tool.ref or "")
    return [Unread(document, scope=element_id)]


@handles(Snapshot, "observes")
async def take_snapshot(call: BrowserCall, tool: Snapshot) -> list[Item]:
    if not (tool.cursor or tool.ref):
        return await snapshot(call, limit=tool.limit)
    parts = _parts(call, tool)
    await catch_up(call)
    return await read_parts(call, parts, limit=tool.limit)


@handles(View, "observes")
async def view(call: BrowserCall, tool: View) -> list[Item]:
    if tool.cursor or tool.ref:
        await catch_up(call)
        items = await read_parts(call, _parts(call, tool), markdown=True, limit=tool.limit)
    else:
        await catch_up(call, first_reading(markdown=True, limit=tool.limit))
        items = await call.tab.documents.read_main(
            lambda document: read_parts(call, [Unread(document)], markdown=True, limit=tool.limit)
        )
    if tool.image:
        await take_screenshot(call, Screenshot())
    return items


@handles(Find, "observes")
async def find(call: BrowserCall, tool: Find) -> list[Item]:
    request = {"text": tool.text or "", "role": (tool.role or "").lower(), "budget": REPLY_BYTES}

    async def search(main: Document) -> list[Item]:
        lines: list[Item] = []
        shown = total = 0
        async for document, answer in call.tab.documents.ask_everywhere("find", main, **request):
            total += answer["total"]
            found = [*map(document.line, answer["lines"])]
            if not lines or sum(len(render(line)) for line in (*lines, *found)) <= REPLY_BYTES:
                lines += found
                shown += answer["shown"]
            if document is main:
                call.tab.note_title(answer["title"])
        lines += omitted(total - shown, f"more of {total} matches; narrow the search")
        return lines or [Remark("nothing matches")]

    await catch_up(call, Question("find", request))
    return await call.tab.documents.read_main(search)
