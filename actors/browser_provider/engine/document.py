"""One document of a tab or frame: questions to the page script in it, and the refs of its elements."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import trio

from ....protocol.errors import Refusal
from ....protocol.observations import Line
from ...runtime.rendering import quoted, ref_mark, render
from .. import timing
from ..driver.page import Page
from ..driver.world import IsolatedWorld

REFS_MAX = 200_000  # past this the oldest go stale
SHADOW_ROUNDS_MAX = 12  # closed shadow roots inside one another


class Question(NamedTuple):
    """A call of one of the methods of page/api.js."""

    method: str
    request: dict[str, Any]


class Element(NamedTuple):
    document: "Document"
    id: int  # the page script's number for it


class _EarlyAnswer(NamedTuple):
    question: Question
    value: Any
    number: int
    lapses_at: float


class Refs:
    """The session's refs. A document numbers its own elements; here each gets a number that is never used again."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._count = 0
        self._elements: dict[str, Element] = {}

    def name(self, document: "Document", element_id: int) -> str:
        if element_id not in document.refs:
            self._count += 1
            ref = document.refs[element_id] = f"{self._prefix}{self._count}"
            self._elements[ref] = Element(document, element_id)
            if oldest := self._elements.pop(f"{self._prefix}{self._count - REFS_MAX}", None):
                oldest.document.refs.pop(oldest.id, None)
        return document.refs[element_id]

    def document_of(self, ref: str) -> "Document | None":
        """Where a ref was given out, even if it has been voided since."""
        return self._elements[ref].document if ref in self._elements else None

    def element(self, ref: str) -> Element:
        element = self._elements.get(ref)
        if element is None or element.document.refs.get(element.id) != ref:
            raise stale(ref)
        return element

    def drop(self, document: "Document") -> None:
        for ref in document.refs.values():
            self._elements.pop(ref, None)
        document.refs.clear()


def stale(ref: str) -> Refusal:
    return Refusal("STALE_REF", f"{ref!r} is not a ref on any open page. Take a new snapshot and use a ref from it.")


class Document:
    def __init__(self, page: Page, world: IsolatedWorld, frame: Element | None, refs: Refs) -> None:
        self.page = page
        self.world = world
        self.frame = frame  # the element that holds it, in its parent
        self.refs: dict[int, str] = {}  # those that are in force, by element
        self.ref = partial(refs.name, self)
        self._frame_url = ""
        self._early: list[_EarlyAnswer] = []
        self._last_used = 0  # the page keeps an early diff until it hears that this number has reached it

    async def install(self) -> None:
        await self.world.install()
        if self.frame:
            self._frame_url = await self.world.frame_url()

    @property
    def url(self) -> str:
        return self._frame_url if self.frame else self.page.url

    @property
    def is_gone(self) -> bool:
        return self.world.is_gone

    def with_parents(self) -> Iterator["Document"]:
        yield self
        if self.frame:
            yield from self.frame.document.with_parents()

    async def ask(self, method: str, /, **request: Any) -> Any:
        """Run one of the methods of page/api.js."""
        return await self.ask_ahead(Question(method, request))

    async def ask_ahead(self, question: Question, *predicted: Question) -> Any:
        """`predicted` are the next questions. The page answers those that it can along with this one, and each then
        costs no round trip. An answer that is not asked for next, and at once, is dropped."""
        early, self._early = self._early, []
        if early and early[0].question == question and trio.current_time() < early[0].lapses_at and not self.is_gone:
            self._early, self._last_used = early[1:], early[0].number
            return early[0].value
        for rounds_left in range(SHADOW_ROUNDS_MAX, -1, -1):
            answer = await self.world.call([question, predicted, self._last_used])
            if "code" in answer:
                raise Refusal(answer["code"], self.sentence(answer["said"]))
            found = "hosts" in answer and await self.world.adopt_closed_roots()
            if answer.get("hosts") == "before" or (answer.get("hosts") == "after" and found and rounds_left):
                continue
            lapses_at = trio.current_time() + timing.EARLY_ANSWER_KEPT_S
            for later, (number, value) in zip(predicted, () if found else answer["early"], strict=False):
                self._early.append(_EarlyAnswer(later, value, number, lapses_at))
            return answer.get("value")
        raise Refusal("TIMEOUT", "The page keeps adding shadow roots. Try again.")

    def drop_early_answers(self) -> None:
        self._early.clear()

    def line(self, fields: list[Any]) -> Line:
        """From a `Line` of page/answers.js."""
        role, name, element_id, value, states = fields
        return Line(role, name, self.ref(element_id) if element_id else "", value, tuple(states))

    def sentence(self, parts: list[Any]) -> str:
        """From what `say` in page/answers.js makes."""
        return "".join(map(self._words, parts))

    def _words(self, part: Any) -> str:
        match part:
            case list():
                return render(self.line(part))
            case {"quote": text}:
                return quoted(text, None)
            case {"ref": element_id}:
                return ref_mark(self.ref(element_id))
        return str(part)
