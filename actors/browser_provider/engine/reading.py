"""Reading a tab across its frames: bounded snapshots with cursors, and searches."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ....protocol.errors import Refusal
from ....protocol.observations import FrameOrigin, Item, Observation, Omission, Remark, Text, UnreadHeading, omitted
from ....protocol.urls import Origin, origin_of
from ...runtime.rendering import quoted, render, size_of
from .call import BrowserCall
from .cursors import Cursor, Unread
from .document import Document, Element, Question
from .documents import in_frame
from .tab import Tab

REPLY_BYTES = 10_000
LONG_REPLY_BYTES = 250_000  # for a caller that asks for more lines than SHORT_LIMIT_MAX
SHORT_LIMIT_MAX = 500
PART_BYTES_MIN = 200  # with less room than this left, a frame waits for the next cursor
CANDIDATES_LISTED_MAX = 10
SILENT_FRAME = Remark("this frame does not answer", "frame")


def _budget(limit: int | None) -> int:
    return LONG_REPLY_BYTES if limit and limit > SHORT_LIMIT_MAX else REPLY_BYTES


def _reading(budget: int, limit: int | None, markdown: bool, fresh: bool, part: Unread | None = None) -> Question:
    """Without a part, it is of the main document from its start."""
    reading, scope, in_a_frame = (part.reading, part.scope, part.document.frame) if part else (None, None, None)
    request = {"reading": reading, "scope": scope, "budget": budget, "limit": limit, "markdown": markdown}
    return Question("read", request | {"first": fresh and not in_a_frame, "fresh": fresh and not reading})


def first_reading(*, markdown: bool = False, fresh: bool = False, limit: int | None = None) -> Question:
    """What `read_parts` asks first of a whole page, for a caller that predicts it."""
    return _reading(_budget(limit), limit, markdown, fresh)


def fitting(items: Sequence[Item], more: str) -> list[Item]:
    """As many of the first as a reply holds. `more` follows the count of the rest."""
    size = 0
    shown = [item for item in items if (size := size + size_of([item])) <= REPLY_BYTES]
    return [*shown, *omitted(len(items) - len(shown), more)]


async def snapshot(call: BrowserCall, *, limit: int | None = None) -> list[Item]:
    async def read(document: Document) -> list[Item]:
        call.tab.shown.take_earlier()
        call.tab.documents.forget_unread_frames()
        unread = [Unread(document)]
        items = await read_parts(call, unread, fresh=True, limit=limit)
        call.tab.shown.note_snapshot(document, is_whole=not unread)
        call.took_snapshot = True
        return items

    return await call.tab.documents.read_main(read)


async def read_parts(
    call: BrowserCall, parts: list[Unread], *, markdown: bool = False, fresh: bool = False, limit: int | None = None
) -> list[Item]:
    """Takes one reply's worth off `parts`, and ends with a cursor if there is more. `fresh` restarts the diffs."""
    tab = call.tab
    items: list[Item] = []
    budget = _budget(limit)
    origin = origin_of(tab.url)
    answer: Any = {}
    while parts and budget >= PART_BYTES_MIN and limit != 0:
        part = parts.pop()
        document = part.document
        question = _reading(budget, limit, markdown, fresh, part)
        if document.frame:
            answer = await in_frame(partial(document.ask_ahead, question)) or {}
        else:
            answer = await document.ask_ahead(question)
            tab.note_title(answer["title"])
            if fresh and not part.reading and answer["status"] >= 400:
                call.remarks.add(f"the server answered HTTP {answer['status']}")
        if not answer:
            items.append(SILENT_FRAME)
            continue
        if any(answer["lines"]) and origin != (origin := _origin_of(document)):
            items.append(FrameOrigin(str(origin)))
        if not markdown:
            items += map(document.line, answer["lines"])
        elif text := "\n".join(answer["lines"]):
            items.append(Text(text if items else text.lstrip("\n")))
        budget -= answer["bytes"]
        limit = limit and limit - len(answer["lines"])
        if answer["rest"]:
            parts.append(Unread(document, answer["rest"]))
        if answer["frame"]:
            child = await tab.documents.enter(Element(document, answer["frame"]))
            parts.extend([Unread(child)] if child else [])
            items.extend([] if child else [SILENT_FRAME])
        elif answer["rest"]:
            items += (UnreadHeading(side, document.line(line)) for side, line in answer["outline"])
            break
    if parts:
        sides = ", then ".join(side for side in ("below", "above") if answer.get(side)) or "below"
        tool = "browser_view" if markdown else "browser_snapshot"
        cursor = call.browser.cursors.keep(Cursor(tab.id, tuple(parts), markdown))
        items.append(Omission(f"more {sides}: browser_find, or {tool}", cursor))
    elif items and isinstance(items[-1], Text):
        items[-1] = Text(items[-1].text.rstrip("\n"))
    return items or [Remark("there is nothing to read here")]


def _origin_of(document: Document) -> Origin | None:
    """A frame without an address of its own counts as its parent."""
    return next(filter(None, (origin_of(one.url) for one in document.with_parents())), None)


async def shows_text(tab: Tab, text: str) -> bool:
    async def look(document: Document) -> bool:
        answers = tab.documents.ask_everywhere("contains", document, text=text)
        return any([answer["found"] async for _, answer in answers])

    return await tab.documents.read_main(look)


async def element_with_text(tab: Tab, text: str) -> Element:
    request = {"text": text, "most": CANDIDATES_LISTED_MAX}
    answers = [found async for found in tab.documents.ask_everywhere("match", **request)]
    rank = min(answer["rank"] for _, answer in answers)
    best = [(document, answer) for document, answer in answers if answer["rank"] == rank]
    matches = [(document, match) for document, answer in best for match in answer["matches"]]
    if not matches:
        await tab.refresh_title()
        advice = "If that is the right page, use a ref or other words."
        raise Refusal("INVALID_ARGUMENT", f"Nothing reads {quoted(text)} in {render(tab.header)}\n{advice}")
    if len(matches) > 1:
        total = sum(answer["total"] for _, answer in best)
        lines: list[Item] = [
            Text(render(document.line(match["line"])) + (match["row"] and f" in row {quoted(match['row'])}"))
            for document, match in matches[:CANDIDATES_LISTED_MAX]
        ]
        message = f"{total} elements read {quoted(text)}. Use a ref:"
        raise Refusal("INVALID_ARGUMENT", message, observation=Observation(lines))
    return Element(matches[0][0], matches[0][1]["id"])
