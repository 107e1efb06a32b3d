"""The part of a run that one call performs: observe, choose, check, act."""

import dataclasses
from typing import NoReturn

import trio

from .....protocol.errors import Refusal
from .....protocol.tools.page import Dialog
from .....protocol.urls import without_query
from ....runtime.rendering import error_text, shortened
from ...client_call import ClientCall
from . import risk
from .decision import decide
from .model import Answers, Model, Request
from .moves import Move, answer_to_dialog, move_for
from .page import PageView
from .prompt import Prompt
from .run_state import RunState
from .task import End, failure, out_of_call_time

SAME_MOVES_MAX = 2
MISSES_MAX = 3  # times in a row that the page changed between choice and action
REQUESTS_AT_ONCE_MAX = 8
ACTION_RESERVE_S = 10  # of the call's time, or a third of it: with less, an action is left to the next call
AMOUNTS_SHOWN_MAX = 3
# The page refused the action in a known way, so the model can try another.
_RECOVERABLE = {"STALE_REF", "COVERED", "WRONG_ELEMENT_KIND", "INVALID_ARGUMENT", "DIALOG_OPEN", "OBSERVE_FIRST"}


class Loop:
    def __init__(self, call: ClientCall, run: RunState, model: Model) -> None:
        self._call = call
        self._run = run
        self._model = model
        self._task = run.task
        self._record = run.record
        self._tabs = run.tabs
        self._granted: set[str] = set()  # for this call only, which is what an approval for once covers
        self._reserve_s = min(ACTION_RESERVE_S, call.remaining_s / 3)

    async def drive(self) -> NoReturn:
        """Ends by raising End, or the Refusal of a submitted call."""
        run = self._run
        if not self._tabs.has_begun:
            labels = {name: label for name in ("scenario", "seed", "phase") if (label := getattr(run.first_call, name))}
            self._record.trace("start", url=without_query(self._task.start_url), mode=self._task.mode, **labels)
            self._check_time()
            self._call.announce("opening the start page")
            with self._record.timing("execute"):
                await self._tabs.open(self._task.start_url)
        page = await self._observe()
        if run.next_move and not run.next_move.still_fits(page):
            run.next_move = None
        misses = 0
        while True:
            self._check_time()
            move = run.next_move = run.next_move or await self._choose(page)
            if changed := await self._check_move(move):
                page, run.next_move = changed, None
                self._record.note(self._event(move) | {"outcome": "the page changed first"})
                if (misses := misses + 1) == MISSES_MAX:
                    code = "STALE_TARGET" if changed.url == move.page.url else "PAGE_CHANGED"
                    raise failure(code, f"The page changed between choice and action {misses} times in a row.")
                continue
            misses = 0
            await self._make(move)
            page = await self._observe()

    async def _observe(self) -> PageView:
        """The page without the frames that the model may not see. Ends the run if it shows the expected text."""
        with self._record.timing("observe"):
            page = await self._tabs.read()
        if self._task.expected_text and page.shows(self._task.expected_text):
            when = "" if self._record.steps else ", before any step was taken"
            raise End("done", f"The page shows {self._task.expected_text!r}{when}.", evidence="expected_text")
        self._run.start_origin = self._run.start_origin or page.origin
        return self._without_withheld(page)

    def _without_withheld(self, page: PageView) -> PageView:
        withheld = self._run.withheld - {page.origin}
        if not withheld:
            return page
        return dataclasses.replace(page, lines=[line for line in page.lines if line.origin not in withheld])

    async def _choose(self, page: PageView) -> Move:
        run = self._run
        if page.dialog:
            return answer_to_dialog(page, page.dialog)
        if not page.origin:
            raise failure("OBSERVATION", "The tab shows no web page; it is blank, or its page did not load.")
        if self._task.expected_text:  # otherwise a last look may find the goal met
            self._check_steps()
        await self._ask_to_send(page)
        prompt = Prompt(self._task, self._without_withheld(page), run.history, run.privacy, run.start_origin)
        return move_for(await decide(prompt, self._task.mode, self._ask), prompt, self._task)

    async def _ask_to_send(self, page: PageView) -> None:
        for origin in dict.fromkeys([page.origin, *(line.origin for line in page.lines)]):
            if origin in self._granted:
                continue
            try:
                with self._record.timing("grants"):
                    await self._call.require("decide", origin)
                self._granted.add(origin)
            except Refusal as refusal:
                if refusal.code != "GRANT_DENIED" or origin == page.origin:
                    raise
                self._run.withheld.add(origin)

    async def _ask(self, requests: list[Request]) -> list[Answers]:
        if not requests:
            return []
        record, budget = self._record, self._task.max_input_tokens
        needed = sum(request.estimated_tokens for request in requests)
        if record.charged_tokens + needed > budget:
            message = f"The next decision needs about {needed} tokens; {record.charged_tokens} of {budget} are spent."
            raise End("token_limit", message)
        self._call.activity = f"waiting for the decision model to choose step {record.steps + 1}"
        answers: dict[int, Answers] = {}
        turns = trio.Semaphore(REQUESTS_AT_ONCE_MAX)

        async def ask(number: int) -> None:
            async with turns:
                answers[number] = await self._model.ask(requests[number], record)
            if len(answers) == len(requests):
                nursery.cancel_scope.cancel()

        try:
            with record.timing("api"), trio.move_on_after(max(0, min(self._call.remaining_s, self._time_left_s))):
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._call.raise_when_held)
                    for number in range(len(requests)):
                        nursery.start_soon(ask, number)
        except ExceptionGroup as problems:
            raise problems.exceptions[0] from None
        if len(answers) < len(requests):
            self._check_time()
            raise out_of_call_time()
        return [answers[number] for number in range(len(requests))]

    async def _check_move(self, move: Move) -> PageView | None:
        """Also gets the person's approval. Returns the page if it no longer fits the move."""
        if self._task.dry_run:
            self._record.note(self._event(move) | {"outcome": "not made"})
            approval = ", with the person's approval" if move.commits else ""
            raise End("dry_run", f"The next step would be: {move}{approval}.")
        self._check_steps()
        if self._run.repeats[move.page.fingerprint, str(move)] >= SAME_MOVES_MAX:
            self._run.repeats.clear()
            raise End("stalled", f"The same step came up a third time on the same page: {move}.")
        changed = await self._if_changed(move)
        if not changed and move.commits and not move.is_approved:
            await self._seek_approval(move)
            changed = await self._if_changed(move)
        self._check_time()
        return changed

    async def _if_changed(self, move: Move) -> PageView | None:
        then = move.page
        if not (move.lines or then.dialog):
            return None
        if not move.commits and move.lines:
            with self._record.timing("observe"):
                if await self._tabs.is_untouched(then, move.lines[0]):
                    return None
        now = await self._observe()
        return None if move.still_fits(now) else now

    async def _seek_approval(self, move: Move) -> None:
        page = move.page
        amounts = "; ".join(shortened(line.label, 80) for line in risk.amounts(page)[-AMOUNTS_SHOWN_MAX:])
        detail = f"{move} at {self._run.url}" + (f", which shows {amounts}" if amounts else "")
        origin = move.lines[0].origin if move.lines else page.origin
        try:
            with self._record.timing("grants"):
                # The run and step are named so that an answer cannot serve another step that reads the same.
                detail += f" (run {self._record.id}, step {self._record.steps + 1})"
                await self._call.require("commit", origin, detail=detail, always_ask=True)
        except Refusal as refusal:
            refusal.message += f" The step: {move}."
            if refusal.code == "GRANT_DENIED" and page.dialog:
                await self._tabs.act(Dialog(accept=False))
            raise
        move.is_approved = True

    async def _make(self, move: Move) -> None:
        run, record = self._run, self._record
        event = self._event(move)
        record.note(event)
        run.next_move = None
        run.repeats[move.page.fingerprint, str(move)] += 1
        run.privacy.fields |= {fill.line.ref for fill in move.fills if fill.source in run.privacy.names}
        # A dialog can come from any frame, so its text is not the model's to see.
        run.history.append("accept the page's dialog" if move.page.dialog else str(move))
        record.steps += 1
        self._call.announce(f"step {record.steps}: {move}")
        run.is_unconfirmed = True
        try:
            with record.timing("wait" if move.action == "wait" else "execute"):
                await self._tabs.act(move.tool)
            run.has_acted |= move.tool.effect != "read"
        except Refusal as refusal:
            run.has_acted |= refusal.outcome == "delivered"
            run.is_unconfirmed = refusal.outcome == "uncertain"
            run.history[-1] += f" (failed: {refusal.code})"
            event |= {"outcome": refusal.outcome, "code": refusal.code}
            record.trace("failure", **event)
            event["message"] = run.privacy.mask(shortened(error_text(refusal), 300))
            if run.is_unconfirmed or refusal.code not in _RECOVERABLE:
                raise
        run.is_unconfirmed = False

    def _event(self, move: Move) -> dict[str, object]:
        event = {"step": self._record.steps + 1, "action": move.action, "target": move.target}
        return event | {"probability": round(move.probability, 2)} | ({"approved": True} if move.is_approved else {})

    @property
    def _time_left_s(self) -> float:
        return self._task.timeout_ms / 1000 - self._record.working_s

    def _check_time(self) -> None:
        if self._time_left_s <= 0:
            raise failure("TIME_LIMIT", f"The run has used its {self._task.timeout_ms} ms.")
        if self._call.remaining_s < self._reserve_s:
            raise out_of_call_time()

    def _check_steps(self) -> None:
        if self._record.steps >= self._task.max_steps:
            raise End("step_limit", f"The run has used its {self._task.max_steps} steps.")
