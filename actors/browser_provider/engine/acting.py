"""Around every action: `begin` before its input, and `finish` after it, which settles and says what changed."""

from typing import Any

import trio

from ....protocol.observations import Change, Item, Line, Remark
from ...runtime.rendering import quoted, size_of
from .. import timing
from ..policy.shown_text import address
from .access import require_access
from .call import BrowserCall
from .cursors import Unread
from .document import Document, Element, Question
from .reading import REPLY_BYTES, SILENT_FRAME, read_parts, shows_text, snapshot
from .settling import ACTION_CHANGES, settle
from .tab import Tab

NO_CHANGE = Remark("nothing changed", "no_change")
TO_APPLICATION = (
    "the server redirected to another application; if the browser asks about that, "
    "the page takes no input until the person answers in a takeover or you navigate to about:blank"
)


async def catch_up(call: BrowserCall, *predicted: Question, method: str = "changes") -> None:
    """Keep what changed since the last call for the start of the reply. `predicted` go to the main document."""
    tab, documents = call.tab, call.tab.documents
    main = await documents.main()
    answers = {}
    if tab.shown.document is main or method != "changes":
        predicted = () if documents.has_frames else predicted
        answers = await documents.in_each(lambda document: document.ask_ahead(Question(method, {}), *predicted))
    if tab.shown.document is main and answers.get(main):
        changes = _lines_of(tab, answers)
        for document, frame_id in await tab.documents.take_unread_frames():
            text = f"the frame {document.ref(frame_id)} has new content; its snapshot shows it"
            changes.append(Remark(text, "frame"))
        tab.shown.note_earlier(changes)
    elif tab.shown.document:
        tab.shown.note_earlier(None)


async def begin(call: BrowserCall, *predicted: Question) -> None:
    """From here on, the timers and requests that start belong to this action."""
    await catch_up(call, *(() if call.tab.navigation.pending else predicted), method="begin")
    call.start_action()


async def report(call: BrowserCall, expect: str | None = None) -> list[Item]:
    """What the action changed, or a fresh snapshot where that says it better."""
    tab = call.tab
    if expect and not tab.navigation.pending:
        await _await_text(call, expect)
    if pending := tab.navigation.pending:
        return [Remark(f"still waiting for {address(pending.url)}; browser_wait_for can wait longer")]
    await require_access(call, tab.url)
    if tab.navigation.shows_error_page and tab.shown.document is not tab.documents.entered_main:
        error = call.browser.guard.true_error(tab.navigation.error, tab.url)
        call.remarks.add(f"the page did not load: {error.meaning}")
    if tab.navigation.take_left_for_application():
        call.remarks.add(TO_APPLICATION)
    lines = await _changes(call) if tab.shown.document and not tab.shown.document.is_gone else None
    if lines is None:
        return await snapshot(call)
    return lines or [NO_CHANGE]


async def finish(call: BrowserCall, expect: str | None = None, *, may_scroll: bool = False) -> list[Item]:
    await settle(call, may_scroll=may_scroll, predicted=None if expect else ())
    return await report(call, expect)


async def _await_text(call: BrowserCall, text: str) -> None:
    if await shows_text(call.tab, text):
        return
    wait_s = call.time_left(timing.EXPECT_S)
    with trio.move_on_after(wait_s):
        while not await shows_text(call.tab, text):
            await trio.sleep(timing.POLL_S)
        call.remarks.withdraw("pending")
        return
    call.remarks.add(f"the expected text {quoted(text)} did not appear within {wait_s:.0f} s")


async def _changes(call: BrowserCall) -> list[Item] | None:
    tab = call.tab
    answers = await tab.documents.in_each(lambda document: document.ask_ahead(ACTION_CHANGES))
    if tab.shown.document is None or not answers.get(tab.shown.document):
        return None
    tab.note_title(answers[tab.shown.document]["title"])
    lines = _lines_of(tab, answers)
    added = [Element(one, frame) for one, changes in answers.items() if changes for frame in changes["frames"]]
    for frame in dict.fromkeys([*added, *await tab.documents.take_unread_frames()]):
        if frame not in added:
            lines.append(Remark(f"the frame {frame.document.ref(frame.id)} now holds only this:", "frame"))
        child = await tab.documents.enter(frame)
        content = await read_parts(call, [Unread(child)], fresh=True) if child else [SILENT_FRAME]
        lines += [Change("added", item) if isinstance(item, Line) else item for item in content]
        if size_of(lines) > REPLY_BYTES * 1.1:
            return None
    return lines


def _lines_of(tab: Tab, answers: dict[Document, Any]) -> list[Item]:
    tab.documents.note_unread(one.frame for one, changes in answers.items() if one.frame and not changes)
    return [
        Remark(f"selected: {quoted(what)}") if kind == "selected" else Change(kind, document.line(what))
        for document, changes in answers.items()
        if changes
        for kind, what in changes["lines"]
    ]
