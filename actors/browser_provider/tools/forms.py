"""Typing, keys, choosing options, and whole forms."""

from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from ....protocol.errors import Refusal
from ....protocol.observations import Item, Line, Remark
from ....protocol.tools.page import FillForm, PressKey, Select, Type
from ...runtime.rendering import render
from ..driver.errors import DocumentGone
from ..driver.input import Point, chord_of
from ..engine.acting import begin, finish, report
from ..engine.call import BrowserCall
from ..engine.clipboard import clipboard_verb, press_clipboard_key, require_clipboard
from ..engine.document import Element, Question
from ..engine.keyboard import KEYSTROKES_MAX, press, type_text
from ..engine.mouse import click, find_target
from ..engine.secret_text import SecretText, with_secrets
from ..engine.settling import settle
from .handlers import handles

TEXT_KINDS = ("line", "lines", "editor", "keys")
# Remarks that stand from the first input until they stop being true, for a reply that a dialog or a failure cuts short.
NOT_TYPED = Remark("the text was not typed", "not_typed")
NOT_SUBMITTED = Remark("Enter was not pressed", "not_submitted")
_TRUTHS = {"true": True, "on": True, "yes": True, "1": True, "checked": True}
_TRUTHS |= {"false": False, "off": False, "no": False, "0": False, "unchecked": False, "": False}


class Field(NamedTuple):
    element: Element
    kind: str  # see kindOf in page/fields.js
    line: Line
    is_password: bool
    checked: bool
    locked: str
    suggests: bool  # it is an autocomplete
    is_watched: bool  # its page listens to typing or to the focus


def _question(method: str, elements: list[Element]) -> Question:
    return Question(method, {"ids": [element.id for element in elements]})


async def _fields(elements: list[Element]) -> list[Field]:
    found = {}
    for document in dict.fromkeys(element.document for element in elements):
        own = [element for element in elements if element.document is document]
        answer = await document.ask_ahead(_question("fields", own))
        for element, facts in zip(own, answer["fields"], strict=True):
            line = document.line(facts["line"])
            traits = (facts[name] for name in ("password", "checked", "locked", "suggests"))
            found[element] = Field._make(
                (Element(document, facts["id"]), facts["kind"], line, *traits, answer["watched"])
            )
    return [found[element] for element in elements]


def _require_writable(field: Field, kinds: tuple[str, ...]) -> None:
    if field.kind not in kinds:
        advice = {"select": "browser_select", "list": "browser_select"}.get(field.kind, "browser_click")
        if "type=file" in field.line.states:
            advice = "browser_upload_file"
        raise Refusal("WRONG_ELEMENT_KIND", f"{render(field.line)} takes no text. Use {advice}.")
    if field.locked:
        raise Refusal("WRONG_ELEMENT_KIND", f"{render(field.line)} is {field.locked}. Clicking it may open a picker.")


async def _write(
    call: BrowserCall, field: Field, text: str, *, clear: bool, clicked: bool, keystrokes: int
) -> Element | None:
    """Put text in a field. Returns the element to read back."""
    document, element_id = field.element
    call.acted_in = document
    if field.kind == "picked":
        call.remarks.withdraw(NOT_TYPED.kind)
        with call.sending():
            await document.ask("pick", id=element_id, value=text)
        return field.element
    focus = await document.ask("focusForTyping", id=element_id, clear=clear, clicked=clicked, text=text)
    if field.kind != "line" and (clear or field.kind == "editor") and not (focus["empty"] and field.kind != "keys"):
        # An editor renders only part of its text.
        await press(call, "ControlOrMeta+a" if clear else "ControlOrMeta+End")
    if clear and not focus["empty"] and (not text or field.kind == "editor"):
        await press(call, "Backspace")
    call.remarks.withdraw(NOT_TYPED.kind)
    if field.kind == "editor" and "\n" in text and not isinstance(text, SecretText):
        with call.sending():
            if await document.ask("paste", text=text):
                return Element(document, focus["id"])
    # An editor would complete brackets and indent what arrives as keys.
    whole = (field.kind == "editor" and not text.isalnum()) or not (focus["watched"] or field.kind == "keys")
    await type_text(call, text, 0 if whole else keystrokes)
    return Element(document, focus["id"]) if field.kind != "keys" else None


async def _read_back(call: BrowserCall, written: list[Element], method: str = "readBack") -> list[str]:
    remarks: list[str] = []
    for document in dict.fromkeys(element.document for element in written):
        if not document.is_gone and not call.tab.navigation.pending:
            with suppress(DocumentGone):
                remarks += map(
                    document.sentence,
                    await document.ask_ahead(_question(method, [e for e in written if e.document is document])),
                )
    return remarks


async def _submit(call: BrowserCall, written: list[Element], expect: str | None) -> list[Item]:
    advice = "Unless the page has taken the value itself, correct it, or press Enter with browser_press_key."
    differences = await _read_back(call, written, "beforeSubmit")
    call.remarks.withdraw(NOT_SUBMITTED.kind)
    if differences:
        raise Refusal("TOOL_ERROR", f"Stopped before submitting: {'; '.join(differences)}. {advice}")
    await press(call, "Enter")
    await settle(call, predicted=None if expect else ())
    if held := call.tab.events.unsubmitted:
        said = (
            "Stopped before submitting" if held.is_sure else "Enter's release was held back, so it may not be submitted"
        )
        changed = "; ".join(map(written[-1].document.sentence, held.differences))
        raise Refusal("TOOL_ERROR", f"{said}: the page changed a value at the last moment, and {changed}. {advice}")
    return await report(call, expect)


async def _conclude(call: BrowserCall, written: list[Element], submit: bool, expect: str | None) -> list[Item]:
    if submit:
        return await _submit(call, written, expect)
    await settle(call, predicted=None if expect else [_question("readBack", written)] * bool(written))
    call.remarks += map(Remark, await _read_back(call, written))
    return await report(call, expect)


@handles(Type, "acts")
async def type_into(call: BrowserCall, tool: Type) -> list[Item]:
    elements = [call.element(tool.ref)]
    await begin(call, _question("fields", elements))
    (field,) = await _fields(elements)
    _require_writable(field, (*TEXT_KINDS, "picked"))
    text = await with_secrets(call, tool.text, field.element, field.is_password)
    call.remarks += [NOT_TYPED, *[NOT_SUBMITTED] * tool.submit]
    if field.kind != "picked":
        await click(call, field.element, settles=False)
    keystrokes = len(text) if len(text) <= KEYSTROKES_MAX else 1
    written = await _write(call, field, text, clear=tool.clear, clicked=True, keystrokes=keystrokes)
    call.target = field.line
    return await _conclude(call, [written] if written else [], tool.submit, tool.expect)


@handles(FillForm, "acts")
async def fill_form(call: BrowserCall, tool: FillForm) -> list[Item]:
    elements = [call.element(entry.ref) for entry in tool.fields]
    await begin(call, _question("fields", elements))
    fields = await _fields(elements)
    values = []
    for field, entry in zip(fields, tool.fields, strict=True):
        _require_writable(field._replace(locked=""), (*TEXT_KINDS, "picked", "select", "list", "toggle"))
        if field.kind == "toggle" and entry.value.lower() not in _TRUTHS:
            raise Refusal("INVALID_ARGUMENT", f"{render(field.line)} takes true or false.")
        values.append(await with_secrets(call, entry.value, field.element, field.is_password))
    lines = [field for field in fields if field.kind == "line"]
    if tool.submit and not lines:
        raise Refusal("INVALID_ARGUMENT", "submit needs a one-line text field. Leave it out and click the button.")
    call.remarks += [NOT_SUBMITTED] * tool.submit
    written = []
    done = 0
    try:
        while done < len(fields):
            if count := await _insert_unwatched(call, fields[done:], values[done:]):
                written += [field.element for field in fields[done : done + count]]
            elif element := await _fill(call, fields[done], values[done], is_first=not done):
                written.append(element)
            done += count or 1
        await _retype_masked(call, fields, values, written)
    finally:
        if done < len(fields):
            call.remarks.add(f"set {done} of {len(fields)} fields, and stopped at {tool.fields[done].ref}")
    for field, entry in zip(fields, tool.fields, strict=True):
        gets_enter = tool.submit and field is lines[-1]  # which may choose an option, or search for the text
        if field.kind == "line" and field.suggests and entry.value and not gets_enter:
            call.remarks.add(f"{entry.ref} got the text, but no option was chosen; browser_select chooses one")
    if tool.submit:
        document, last = lines[-1].element
        predicted = [_question("beforeSubmit", written)] * all(one.document is document for one in written)
        await document.ask_ahead(
            Question("focusForTyping", {"id": last, "clear": False, "clicked": False, "text": None}), *predicted
        )
    call.target = fields[0].line
    return await _conclude(call, written, tool.submit, tool.expect)


async def _insert_unwatched(call: BrowserCall, fields: list[Field], values: list[str]) -> int:
    """Set the leading text fields in one round trip, if their page would not notice. Returns how many."""
    document = fields[0].element.document

    def is_plain(entry: tuple[Field, str]) -> bool:
        field, value = entry
        fits = field.kind == "lines" or (field.kind == "line" and value.isprintable())
        needs_care = field.is_watched or field.locked or isinstance(value, SecretText)
        return fits and field.element.document is document and not needs_care

    entries = [(field.element.id, value) for field, value in takewhile(is_plain, zip(fields, values, strict=True))]
    if not entries:
        return 0
    call.acted_in = document
    outcome = call.outcome
    with call.sending():
        count: int = await document.ask("insertUnwatched", entries=entries)
    if not count:
        call.outcome = outcome
    return count


async def _retype_masked(call: BrowserCall, fields: list[Field], values: list[str], written: list[Element]) -> None:
    """A mask that listens for keys drops inserted text."""
    short = {
        field.element: (field, value)
        for field, value in zip(fields, values, strict=True)
        if field.kind == "line" and field.is_watched and field.element in written and len(value) <= KEYSTROKES_MAX
    }
    for document in dict.fromkeys(element.document for element in short):
        if not document.is_gone and not call.tab.navigation.pending:
            for lost in await document.ask(
                "lost", ids=[element.id for element in short if element.document is document]
            ):
                field, value = short[Element(document, lost)]
                await _write(call, field, value, clear=True, clicked=False, keystrokes=len(value))


async def _fill(call: BrowserCall, field: Field, value: str, *, is_first: bool) -> Element | None:
    document = field.element.document
    if not is_first and (field.locked or field.kind in ("toggle", "select")):
        # An earlier field may enable this one, tick it, or load its options.
        if field.locked or (
            field.kind == "select" and not await document.ask("offers", id=field.element.id, value=value)
        ):
            await settle(call)
        (field,) = await _fields([field.element])
    if field.kind in ("select", "list"):
        await _choose(call, field, [value])
    elif field.kind == "toggle":
        wanted = _TRUTHS[value.lower()]
        if field.checked != wanted:
            await click(call, field.element, settles=False)
            await document.ask("expectChecked", id=field.element.id, checked=wanted)
            return field.element
    else:
        _require_writable(field, (*TEXT_KINDS, "picked"))
        return await _write(call, field, value, clear=True, clicked=False, keystrokes=1)
    return None


async def _choose(call: BrowserCall, field: Field, values: list[str]) -> None:
    document, element_id = field.element
    call.acted_in = document
    if field.kind == "select":
        with call.sending():
            await document.ask("choose", id=element_id, values=values)
        return
    for value in values:
        option = await document.ask("option", id=element_id, value=value)
        if option is None:
            await click(call, field.element)
            option = await document.ask("option", id=element_id, value=value)
        if option is None:
            raise Refusal(
                "WRONG_ELEMENT_KIND", f"{render(field.line)} showed no options when clicked. Try typing in it."
            )
        if not (option["selected"] and option["several"]):
            await click(call, Element(document, option["id"]))


@handles(Select, "acts")
async def select(call: BrowserCall, tool: Select) -> list[Item]:
    await begin(call)
    target = await find_target(call, tool.ref, tool.text, tool.x, tool.y)
    if isinstance(target, Point):
        main = await call.tab.documents.main()
        target = Element(main, await main.ask("at", x=target.x, y=target.y))
    (field,) = await _fields([target])
    if field.kind not in ("select", "list") and field.line.role != "combobox":
        raise Refusal(
            "WRONG_ELEMENT_KIND", f"{render(field.line)} is not a select or a list. Click it, then an option."
        )
    await _choose(call, field, tool.values)
    call.target = field.line
    return await finish(call, tool.expect)


@handles(PressKey, "acts")
async def press_key(call: BrowserCall, tool: PressKey) -> list[Item]:
    chord = chord_of(tool.key, tool.modifiers)
    verb = clipboard_verb(chord)
    if tool.system_clipboard:
        if not verb:
            raise Refusal("INVALID_ARGUMENT", "systemClipboard goes with the keys for copy, cut and paste.")
        await require_clipboard(call, verb)
    await begin(call)
    if verb:
        await press_clipboard_key(call, chord, verb, uses_system=tool.system_clipboard)
    else:
        await press(call, chord)
    return await finish(call, tool.expect, may_scroll=True)
