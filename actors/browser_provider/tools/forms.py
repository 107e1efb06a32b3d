"""Typing, keys, choosing options, and whole forms."""

from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from ....protocol.errors import Refusal
from ....protocol.observations import (
    Item,
    Line,
    Remark,
)
from ....protocol.tools.page import FillForm, PressKey, Select, Type
from ...runtime.rendering import render
from ..engine.acting import begin, finish, report
from ..engine.clipboard import clipboard_verb, press_clipboard_key, require_clipboard
from ..engine.keyboard import KEYSTROKES_MAX, chord_of, press, type_text
from ..engine.mouse import Point, click, find_target
from ..engine.reading import main_world
from ..engine.refs import Element
from ..engine.settling import settle
from ..engine.world import Gone, Question
from ..safety.filling import Filled, filled
from ..step import Step, handles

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


def _about(method: str, elements: list[Element]) -> Question:
    return Question(method, {"ids": [element.id for element in elements]})


async def _fields(elements: list[Element]) -> list[Field]:
    found = {}
    for world in dict.fromkeys(element.world for element in elements):
        own = [element for element in elements if element.world is world]
        answer = await world.ask(_about("fields", own))
        for element, facts in zip(own, answer["fields"], strict=True):
            line = world.line(facts["line"])
            traits = (facts[name] for name in ("password", "checked", "locked", "suggests"))
            found[element] = Field._make((Element(world, facts["id"]), facts["kind"], line, *traits, answer["watched"]))
    return [found[element] for element in elements]


def _require_writable(field: Field, kinds: tuple[str, ...]) -> None:
    if field.kind not in kinds:
        advice = {"select": "browser_select", "list": "browser_select"}.get(field.kind, "browser_click")
        if "type=file" in field.line.states:
            advice = "browser_upload_file"
        raise Refusal("WRONG_ELEMENT_KIND", f"{render(field.line)} takes no text. Use {advice}.")
    if field.locked:
        raise Refusal("WRONG_ELEMENT_KIND", f"{render(field.line)} is {field.locked}. Clicking it may open a picker.")


async def _write(step: Step, field: Field, text: str, *, clear: bool, clicked: bool, keystrokes: int) -> Element | None:
    """Put text in a field. Returns the element to read back."""
    world, element_id = field.element
    step.acted_in = world
    if field.kind == "picked":
        step.remarks.withdraw(NOT_TYPED.kind)
        with step.call.sending():
            await world.call("pick", id=element_id, value=text)
        return field.element
    focus = await world.call("focus", id=element_id, clear=clear, clicked=clicked, text=text)
    if field.kind != "line" and (clear or field.kind == "editor") and not (focus["empty"] and field.kind != "keys"):
        await press(
            step, "ControlOrMeta+a" if clear else "ControlOrMeta+End"
        )  # an editor renders only part of its text
    if clear and not focus["empty"] and (not text or field.kind == "editor"):
        await press(step, "Backspace")
    step.remarks.withdraw(NOT_TYPED.kind)
    if field.kind == "editor" and "\n" in text and not isinstance(text, Filled):
        with step.call.sending():
            if await world.call("paste", text=text):
                return Element(world, focus["id"])
    # An editor would complete brackets and indent what arrives as keys.
    whole = (field.kind == "editor" and not text.isalnum()) or not (focus["watched"] or field.kind == "keys")
    await type_text(step, text, 0 if whole else keystrokes)
    return Element(world, focus["id"]) if field.kind != "keys" else None


async def _read_back(step: Step, written: list[Element], method: str = "readBack") -> list[str]:
    remarks: list[str] = []
    for world in dict.fromkeys(element.world for element in written):
        if not world.gone and not step.tab.navigation:
            with suppress(Gone):
                remarks += map(
                    world.sentence, await world.ask(_about(method, [e for e in written if e.world is world]))
                )
    return remarks


async def _submit(step: Step, written: list[Element], expect: str | None) -> list[Item]:
    advice = "Unless the page has taken the value itself, correct it, or press Enter with browser_press_key."
    differences = await _read_back(step, written, "beforeSubmit")
    step.remarks.withdraw(NOT_SUBMITTED.kind)
    if differences:
        raise Refusal("TOOL_ERROR", f"Stopped before submitting: {'; '.join(differences)}. {advice}")
    await press(step, "Enter")
    await settle(step, then=None if expect else ())
    if held := step.tab.unsubmitted:
        said = (
            "Stopped before submitting" if held.is_sure else "Enter's release was held back, so it may not be submitted"
        )
        changed = "; ".join(map(written[-1].world.sentence, held.differences))
        raise Refusal("TOOL_ERROR", f"{said}: the page changed a value at the last moment, and {changed}. {advice}")
    return await report(step, expect)


async def _conclude(step: Step, written: list[Element], submit: bool, expect: str | None) -> list[Item]:
    if submit:
        return await _submit(step, written, expect)
    await settle(step, then=None if expect else [_about("readBack", written)] * bool(written))
    step.remarks += map(Remark, await _read_back(step, written))
    return await report(step, expect)


@handles(Type, "acts")
async def type_into(step: Step, tool: Type) -> list[Item]:
    elements = [step.element(tool.ref)]
    await begin(step, _about("fields", elements))
    (field,) = await _fields(elements)
    _require_writable(field, (*TEXT_KINDS, "picked"))
    text = await filled(step, tool.text, field.element, field.is_password)
    step.remarks += [NOT_TYPED, *[NOT_SUBMITTED] * tool.submit]
    if field.kind != "picked":
        await click(step, field.element, settles=False)
    keystrokes = len(text) if len(text) <= KEYSTROKES_MAX else 1
    written = await _write(step, field, text, clear=tool.clear, clicked=True, keystrokes=keystrokes)
    step.target = field.line
    return await _conclude(step, [written] if written else [], tool.submit, tool.expect)


@handles(FillForm, "acts")
async def fill_form(step: Step, tool: FillForm) -> list[Item]:
    elements = [step.element(entry.ref) for entry in tool.fields]
    await begin(step, _about("fields", elements))
    fields = await _fields(elements)
    values = []
    for field, entry in zip(fields, tool.fields, strict=True):
        _require_writable(field._replace(locked=""), (*TEXT_KINDS, "picked", "select", "list", "toggle"))
        if field.kind == "toggle" and entry.value.lower() not in _TRUTHS:
            raise Refusal("INVALID_ARGUMENT", f"{render(field.line)} takes true or false.")
        values.append(await filled(step, entry.value, field.element, field.is_password))
    lines = [field for field in fields if field.kind == "line"]
    if tool.submit and not lines:
        raise Refusal("INVALID_ARGUMENT", "submit needs a one-line text field. Leave it out and click the button.")
    step.remarks += [NOT_SUBMITTED] * tool.submit
    written = []
    done = 0
    try:
        while done < len(fields):
            if count := await _insert_unwatched(step, fields[done:], values[done:]):
                written += [field.element for field in fields[done : done + count]]
            elif element := await _fill(step, fields[done], values[done], is_first=not done):
                written.append(element)
            done += count or 1
        await _retype_masked(step, fields, values, written)
    finally:
        if done < len(fields):
            step.remarks.add(f"set {done} of {len(fields)} fields, and stopped at {tool.fields[done].ref}")
    for field, entry in zip(fields, tool.fields, strict=True):
        gets_enter = tool.submit and field is lines[-1]  # which may choose an option, or search for the text
        if field.kind == "line" and field.suggests and entry.value and not gets_enter:
            step.remarks.add(f"{entry.ref} got the text, but no option was chosen; browser_select chooses one")
    if tool.submit:
        world, last = lines[-1].element
        then = [_about("beforeSubmit", written)] * all(one.world is world for one in written)
        await world.ask(Question("focus", {"id": last, "clear": False, "clicked": False, "text": None}), *then)
    return await _conclude(step, written, tool.submit, tool.expect)


async def _insert_unwatched(step: Step, fields: list[Field], values: list[str]) -> int:
    """Set the leading text fields in one round trip, if their page would not notice. Returns how many."""
    world = fields[0].element.world

    def is_plain(entry: tuple[Field, str]) -> bool:
        field, value = entry
        fits = field.kind == "lines" or (field.kind == "line" and value.isprintable())
        needs_care = field.is_watched or field.locked or isinstance(value, Filled)
        return fits and field.element.world is world and not needs_care

    entries = [(field.element.id, value) for field, value in takewhile(is_plain, zip(fields, values, strict=True))]
    if not entries:
        return 0
    step.acted_in = world
    outcome = step.call.outcome
    with step.call.sending():
        count: int = await world.call("insertUnwatched", entries=entries)
    if not count:
        step.call.outcome = outcome
    return count


async def _retype_masked(step: Step, fields: list[Field], values: list[str], written: list[Element]) -> None:
    """A mask that listens for keys drops inserted text."""
    short = {
        field.element: (field, value)
        for field, value in zip(fields, values, strict=True)
        if field.kind == "line" and field.is_watched and field.element in written and len(value) <= KEYSTROKES_MAX
    }
    for world in dict.fromkeys(element.world for element in short):
        if not world.gone and not step.tab.navigation:
            for lost in await world.call("lost", ids=[element.id for element in short if element.world is world]):
                field, value = short[Element(world, lost)]
                await _write(step, field, value, clear=True, clicked=False, keystrokes=len(value))


async def _fill(step: Step, field: Field, value: str, *, is_first: bool) -> Element | None:
    world = field.element.world
    if not is_first and (field.locked or field.kind in ("toggle", "select")):
        # An earlier field may enable this one, tick it, or load its options.
        if field.locked or (
            field.kind == "select" and not await world.call("offers", id=field.element.id, value=value)
        ):
            await settle(step)
        (field,) = await _fields([field.element])
    if field.kind in ("select", "list"):
        await _choose(step, field, [value])
    elif field.kind == "toggle":
        wanted = _TRUTHS[value.lower()]
        if field.checked != wanted:
            await click(step, field.element, settles=False)
            await world.call("expectChecked", id=field.element.id, checked=wanted)
            return field.element
    else:
        _require_writable(field, (*TEXT_KINDS, "picked"))
        return await _write(step, field, value, clear=True, clicked=False, keystrokes=1)
    return None


async def _choose(step: Step, field: Field, values: list[str]) -> None:
    world, element_id = field.element
    step.acted_in = world
    if field.kind == "select":
        with step.call.sending():
            await world.call("choose", id=element_id, values=values)
        return
    for value in values:
        option = await world.call("option", id=element_id, value=value)
        if option is None:
            await click(step, field.element)
            option = await world.call("option", id=element_id, value=value)
        if option is None:
            raise Refusal(
                "WRONG_ELEMENT_KIND", f"{render(field.line)} showed no options when clicked. Try typing in it."
            )
        if not (option["selected"] and option["several"]):
            await click(step, Element(world, option["id"]))


@handles(Select, "acts")
async def select(step: Step, tool: Select) -> list[Item]:
    await begin(step)
    target = await find_target(step, tool.ref, tool.text, tool.x, tool.y)
    if isinstance(target, Point):
        main = await main_world(step.tab)
        target = Element(main, await main.call("at", x=target.x, y=target.y))
    (field,) = await _fields([target])
    if field.kind not in ("select", "list") and field.line.role != "combobox":
        raise Refusal(
            "WRONG_ELEMENT_KIND", f"{render(field.line)} is not a select or a list. Click it, then an option."
        )
    await _choose(step, field, tool.values)
    step.target = field.line
    return await finish(step, tool.expect)


@handles(PressKey, "acts")
async def press_key(step: Step, tool: PressKey) -> list[Item]:
    chord = chord_of(tool.key, tool.modifiers)
    verb = clipboard_verb(chord)
    if tool.system_clipboard:
        if not verb:
            raise Refusal("INVALID_ARGUMENT", "systemClipboard goes with the keys for copy, cut and paste.")
        await require_clipboard(step, verb)
    await begin(step)
    step.may_scroll = True
    if verb:
        await press_clipboard_key(step, chord, verb, uses_system=tool.system_clipboard)
    else:
        await press(step, chord)
    return await finish(step, tool.expect)
