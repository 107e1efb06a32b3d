"""Reading a tab across its frames: bounded snapshots with cursors, and searches."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any, NamedTuple, TypeVar

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import FrameOrigin, Item, Observation, Omission, Remark, Text, UnreadHeading, omitted
from ....protocol.urls import Origin, origin_of
from ...runtime.rendering import quoted, render, size_of
from ..step import Step
from .quoting import address
from .refs import Element
from .tab import DOCUMENT_TRIES_MAX, Tab
from .world import Gone, Question, World

REPLY_BYTES = 10_000
LONG_REPLY_BYTES = 250_000  # for a caller that asks for more lines than SHORT_LIMIT_MAX
SHORT_LIMIT_MAX = 500
PART_BYTES_MIN = 200  # with less room than this left, a frame waits for the next cursor
CURSORS_KEPT_MAX = 100
FRAME_ANSWER_S = 2
LOADING_WAIT_S = 5
CANDIDATES_LISTED_MAX = 10
SILENT_FRAME = Remark("this frame does not answer", "frame")

T = TypeVar("T")


class Part(NamedTuple):
    """Something still to be read: a document from its start, a scope in it, or the rest of an earlier reading."""

    world: World
    reading: int | None = None
    scope: int | None = None


class Cursor(NamedTuple):
    tab: Tab
    parts: tuple[Part, ...]  # the last comes first
    markdown: bool


def _budget(limit: int | None) -> int:
    return LONG_REPLY_BYTES if limit and limit > SHORT_LIMIT_MAX else REPLY_BYTES


def _reading(budget: int, limit: int | None, markdown: bool, fresh: bool, part: Part | None = None) -> Question:
    """Without a part, it is of the main document from its start."""
    reading, scope, in_a_frame = (part.reading, part.scope, part.world.owner) if part else (None, None, None)
    request = {"reading": reading, "scope": scope, "budget": budget, "limit": limit, "markdown": markdown}
    return Question("read", request | {"first": fresh and not in_a_frame, "fresh": fresh and not reading})


def first_reading(*, markdown: bool = False, fresh: bool = False, limit: int | None = None) -> Question:
    """What `read_parts` asks first of a whole page, for a caller that foretells it."""
    return _reading(_budget(limit), limit, markdown, fresh)


def fitting(items: Sequence[Item], more: str) -> list[Item]:
    """As many of the first as a reply holds. `more` follows the count of the rest."""
    size = 0
    shown = [item for item in items if (size := size + size_of([item])) <= REPLY_BYTES]
    return [*shown, *omitted(len(items) - len(shown), more)]


async def main_world(tab: Tab) -> World:
    """The main document, once the browser lets it be reached."""
    if tab.navigation:
        with trio.move_on_after(LOADING_WAIT_S):
            await tab.until(lambda: not tab.navigation)
    if pending := tab.navigation:
        raise Refusal(
            "TIMEOUT", f"Tab {tab.id} is still waiting for {address(pending.url)}. Try again, or navigate elsewhere."
        )
    return await tab.world()


async def on_main_world(tab: Tab, read: Callable[[World], Awaitable[T]]) -> T:
    """Read again if the page is replaced meanwhile."""
    for _ in range(DOCUMENT_TRIES_MAX - 1):
        try:
            return await read(await main_world(tab))
        except Gone:
            continue
    return await read(await main_world(tab))


async def in_frame(work: Callable[[], Awaitable[T]]) -> T | None:
    """None if the frame is gone or does not answer: one frame must not cost the whole page."""
    with trio.move_on_after(FRAME_ANSWER_S):
        for _ in range(2):
            try:
                return await work()
            except Gone:
                continue
            except Refusal:
                break
    return None


async def enter(parent: World, element_id: int) -> World | None:
    async def loaded() -> World:
        world = await parent.tab.child(parent, element_id)
        await world.call("arrived", ms=FRAME_ANSWER_S * 500)
        return world

    return await in_frame(loaded)


async def snapshot(step: Step, *, limit: int | None = None) -> list[Item]:
    async def read(world: World) -> list[Item]:
        step.tab.earlier.clear()
        step.tab.unread_frames.clear()
        items = await read_parts(step, [Part(world)], fresh=True, limit=limit)
        step.tab.told = world
        step.took_snapshot = True
        return items

    return await on_main_world(step.tab, read)


async def read_parts(
    step: Step, parts: list[Part], *, markdown: bool = False, fresh: bool = False, limit: int | None = None
) -> list[Item]:
    """One reply's worth of the parts, ending with a cursor if there is more. `fresh` restarts the diffs."""
    tab = step.tab
    items: list[Item] = []
    budget = _budget(limit)
    origin = origin_of(tab.url)
    answer: Any = {}
    is_whole_page = fresh and not parts[0].world.owner
    while parts and budget >= PART_BYTES_MIN and limit != 0:
        part = parts.pop()
        world = part.world
        question = _reading(budget, limit, markdown, fresh, part)
        if world.owner:
            answer = await in_frame(partial(world.ask, question)) or {}
        else:
            answer = await world.ask(question)
            tab.title = answer["title"]
            if fresh and not part.reading and answer["status"] >= 400:
                step.remarks.add(f"the server answered HTTP {answer['status']}")
        if not answer:
            items.append(SILENT_FRAME)
            continue
        if any(answer["lines"]) and origin != (origin := _origin_of(world)):
            items.append(FrameOrigin(str(origin)))
        if not markdown:
            items += map(world.line, answer["lines"])
        elif text := "\n".join(answer["lines"]).rstrip("\n"):
            items.append(Text(text if items else text.lstrip("\n")))
        budget -= answer["bytes"]
        limit = limit and limit - len(answer["lines"])
        if answer["rest"]:
            parts.append(Part(world, answer["rest"]))
        if answer["frame"]:
            child = await enter(world, answer["frame"])
            parts.extend([Part(child)] if child else [])
            items.extend([] if child else [SILENT_FRAME])
        elif answer["rest"]:
            items += (UnreadHeading(side, world.line(line)) for side, line in answer["outline"])
            break
    if is_whole_page:
        tab.told_whole = not parts
    if parts:
        sides = ", then ".join(side for side in ("below", "above") if answer.get(side)) or "below"
        tool = "browser_view" if markdown else "browser_snapshot"
        cursor = _keep(step, Cursor(tab, tuple(parts), markdown))
        items.append(Omission(f"more {sides}: browser_find, or {tool}", cursor))
    return items or [Remark("there is nothing to read here")]


def _origin_of(world: World) -> Origin | None:
    """A frame without an address of its own counts as its parent."""
    return next(filter(None, (origin_of(one.url if one.owner else one.tab.url) for one in world.lineage())), None)


def _keep(step: Step, cursor: Cursor) -> str:
    browser = step.browser
    browser.cursor_count += 1
    browser.cursors.pop(f"c{browser.cursor_count - CURSORS_KEPT_MAX}", None)
    browser.cursors[name := f"c{browser.cursor_count}"] = cursor
    return name


async def ask_everywhere(world: World, method: str, **request: Any) -> AsyncGenerator[tuple[World, Any], None]:
    """Run a search in a document and, in turn, in each frame that its answer lists."""
    answer = await (in_frame(lambda: world.call(method, **request)) if world.owner else world.call(method, **request))
    if answer:
        yield world, answer
        for frame in answer["frames"]:
            if child := await enter(world, frame):
                async with aclosing(ask_everywhere(child, method, **request)) as answers:
                    async for inner in answers:
                        yield inner


async def shows_text(tab: Tab, text: str) -> bool:
    async def look(world: World) -> bool:
        return any([answer["found"] async for _, answer in ask_everywhere(world, "contains", text=text)])

    return await on_main_world(tab, look)


async def element_with_text(tab: Tab, text: str) -> Element:
    request = {"text": text, "most": CANDIDATES_LISTED_MAX}
    answers = [found async for found in ask_everywhere(await main_world(tab), "match", **request)]
    rank = min(answer["rank"] for _, answer in answers)
    best = [(world, answer) for world, answer in answers if answer["rank"] == rank]
    matches = [(world, match) for world, answer in best for match in answer["matches"]]
    if not matches:
        await tab.refresh_title()
        advice = "If that is the right page, use a ref or other words."
        raise Refusal("INVALID_ARGUMENT", f"Nothing reads {quoted(text)} in {render(tab.header)}\n{advice}")
    if len(matches) > 1:
        total = sum(answer["total"] for _, answer in best)
        lines: list[Item] = [
            Text(render(world.line(match["line"])) + (match["row"] and f" in row {quoted(match['row'])}"))
            for world, match in matches[:CANDIDATES_LISTED_MAX]
        ]
        message = f"{total} elements read {quoted(text)}. Use a ref:"
        raise Refusal("INVALID_ARGUMENT", message, observation=Observation(lines))
    return Element(matches[0][0], matches[0][1]["id"])
