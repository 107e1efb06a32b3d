"""A tab's documents: the main one, and those of the frames that have been entered."""

import math
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, TypeVar

import trio

from ....protocol.errors import Refusal
from .. import timing
from ..driver.errors import DocumentGone
from ..driver.page import Page
from ..driver.world import IsolatedWorld
from ..policy.shown_text import address
from .document import Document, Element, Refs

DOCUMENT_TRIES_MAX = 5

T = TypeVar("T")


async def in_frame(work: Callable[[], Awaitable[T]]) -> T | None:
    """None if the frame is gone or does not answer: one frame must not cost the whole page."""
    with trio.move_on_after(timing.FRAME_ANSWER_S):
        for _ in range(2):
            try:
                return await work()
            except DocumentGone:
                continue
            except Refusal:
                break
    return None


class Documents:
    def __init__(self, page: Page, refs: Refs, tab_id: Callable[[], int]) -> None:
        self._unread_frames: set[Element] = set()  # what was shown of them is out of date
        self._page = page
        self._refs = refs
        self._tab_id = tab_id
        self._by_frame: dict[str, Document] = {}
        self._frames: dict[str, Element] = {}  # that have been asked for, by the browser's id
        page.navigation.on_document_left.append(self._on_left)
        page.navigation.on_replaced.append(self._frames.clear)

    def __iter__(self) -> Iterator[Document]:
        return iter([*self._by_frame.values()])

    @property
    def has_frames(self) -> bool:
        return len(self._by_frame) > 1

    @property
    def entered_main(self) -> Document | None:
        return self._by_frame.get(self._page.navigation.frame_id)

    async def main(self) -> Document:
        """Waits while a navigation keeps it from being reached."""
        navigation = self._page.navigation
        if navigation.pending:
            with trio.move_on_after(timing.LOADING_S):
                await self._page.until(lambda: not navigation.pending)
        if pending := navigation.pending:
            waiting = f"Tab {self._tab_id()} is still waiting for {address(pending.url)}"
            raise Refusal("TIMEOUT", f"{waiting}. Try again, or navigate elsewhere.")
        return await self.enter_main()

    async def enter_main(self) -> Document:
        for _ in range(DOCUMENT_TRIES_MAX):
            try:
                return self.entered_main or await self._enter(self._page.main_world(), None)
            except DocumentGone:
                await trio.lowlevel.checkpoint()
        raise DocumentGone

    async def read_main(self, read: Callable[[Document], Awaitable[T]]) -> T:
        """Reads again if the page is replaced meanwhile."""
        for _ in range(DOCUMENT_TRIES_MAX - 1):
            try:
                return await read(await self.main())
            except DocumentGone:
                continue
        return await read(await self.main())

    async def enter(self, frame: Element) -> Document | None:
        """The document in a frame element, once it has loaded."""

        async def loaded() -> Document:
            document = next((one for one in self if one.frame == frame), None) or await self._enter_frame(frame)
            await document.ask("arrived", ms=timing.FRAME_ANSWER_S * 500)
            return document

        return await in_frame(loaded)

    async def ask_everywhere(
        self, method: str, start: Document | None = None, /, **request: Any
    ) -> AsyncGenerator[tuple[Document, Any], None]:
        """Ask the main document and, in turn, each frame that an answer lists."""
        document = start or await self.main()
        ask = partial(document.ask, method, **request)
        if answer := await (in_frame(ask) if document.frame else ask()):
            yield document, answer
            for frame_id in answer["frames"]:
                if child := await self.enter(Element(document, frame_id)):
                    async with aclosing(self.ask_everywhere(method, child, **request)) as answers:
                        async for inner in answers:
                            yield inner

    async def in_each(self, work: Callable[[Document], Awaitable[Any]], extra_s: float = 0) -> dict[Document, Any]:
        """Work in all of them at once. Those that are gone, or are frames that do not answer, are left out."""
        answers: dict[Document, Any] = dict.fromkeys(self, DocumentGone)

        async def ask(document: Document) -> None:
            with trio.move_on_after(timing.FRAME_ANSWER_S + extra_s if document.frame else math.inf) as waiting:
                with suppress(DocumentGone):
                    answers[document] = await work(document)
            if waiting.cancelled_caught:
                self._drop(document)

        navigating = self._page.navigation.pending_by_frame
        reachable = [one for one in answers if not one.frame or one.world.frame_id not in navigating]
        if len(reachable) == 1:
            await ask(reachable[0])
        else:
            async with trio.open_nursery() as nursery:
                for document in reachable:
                    nursery.start_soon(ask, document)
        return {document: answer for document, answer in answers.items() if answer is not DocumentGone}

    @property
    def is_navigating(self) -> bool:
        """Whether one of them is about to be replaced."""
        pending, now = self._page.navigation.pending_by_frame, trio.current_time()
        return any(frame_id in self._by_frame and going.lapses_at > now for frame_id, going in pending.items())

    def note_unread(self, frames: Iterable[Element]) -> None:
        self._unread_frames.update(frames)

    def forget_unread_frames(self) -> None:
        self._unread_frames.clear()

    async def take_unread_frames(self) -> list[Element]:
        """Those that are still shown."""
        shown = []
        while self._unread_frames:
            frame = self._unread_frames.pop()
            if await in_frame(partial(frame.document.ask, "isShown", id=frame.id)):
                shown.append(frame)
        return shown

    def void_refs(self) -> None:
        for document in self:
            document.refs.clear()

    def drop_all(self) -> None:
        for document in self:
            self._drop(document)

    async def _enter_frame(self, frame: Element) -> Document:
        parent = frame.document
        await parent.ask("isShown", id=frame.id)  # refuses one that has left the page
        frame_id = await parent.world.frame_id_of(frame.id)
        if frame_id is None:
            raise DocumentGone
        self._frames[frame_id] = frame  # in case this wait is given up
        await self._page.until(lambda: frame_id not in self._page.navigation.pending_by_frame)
        try:
            return await self._enter(parent.world.in_same_process(frame_id), frame)
        except DocumentGone:
            return await self._enter(await self._page.world_in_own_process(frame_id), frame)

    async def _enter(self, world: IsolatedWorld, frame: Element | None) -> Document:
        document = self._by_frame[world.frame_id] = Document(self._page, world, frame, self._refs)
        world.on_gone.append(partial(self._drop, document))
        if frame:
            self._frames[world.frame_id] = frame
            self._unread_frames.discard(frame)
        try:
            await document.install()
        except BaseException:
            self._drop(document)
            raise
        if document.is_gone:
            raise DocumentGone
        return document

    def _drop(self, document: Document | None) -> None:
        """With the documents inside it."""
        for other in self:
            if document and document in other.with_parents():
                del self._by_frame[other.world.frame_id]
                other.world.close()
                self._refs.drop(other)

    def _on_left(self, frame_id: str) -> None:
        self._drop(self._by_frame.get(frame_id))
        if frame := self._frames.pop(frame_id, None):
            self._unread_frames.add(frame)
