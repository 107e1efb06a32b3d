"""One decision: a single request if the page fits in one, otherwise heats whose best candidates meet in a final."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import NamedTuple

from .....protocol.tools.jev import NONE
from .model import Answers, Ranking, Request
from .questions import OPTIONS_MAX, Fill, Item, Questionnaire, shares, shortened
from .task import failure

REQUEST_BYTES_MAX = 47_800  # with the envelope, under 48,000: within the model's 32k tokens
FINAL_QUESTIONS_BYTES = 1500
ROUNDS_MAX = 4
FINALISTS_PER_HEAT = 3
FINALIST_PROBABILITY_MIN = 0.01
OVERLAP_LINES = 3  # a heat starts with the end of the one before, so that no button is parted from its row
OPENING_CHARS = 6000  # of a large page, this much is sent whole, and is in the final too
LATER_TEXT_CHARS_MAX = 160
TEXT_REACH_LINES = 6

Ask = Callable[[Sequence[Request]], Awaitable[list[Answers]]]


class Verdict(NamedTuple):
    actions: Ranking
    targets: Ranking
    fills: list[tuple[Fill, float]]
    nouls: dict[str, float]


async def decide(form: Questionnaire, mode: str, ask: Ask) -> Verdict:
    items = form.items()
    fills: list[tuple[Fill, float]] = []
    final = _as_one(form, items, mode, fills)
    if final is None:
        opening = _opening(items)
        items[len(opening) :] = _with_less_prose(items[len(opening) :])
        rounds = 0
        while not (final := _as_one(form, items, mode, fills)):
            if (rounds := rounds + 1) > ROUNDS_MAX:
                raise failure("PAGE_TOO_LARGE", f"{ROUNDS_MAX} rounds did not narrow the page down to one request.")
            items = await _run_heats(form, items, opening, fills, ask)
    (answers,) = await ask([final])
    fills += _chosen_fills(items, answers)
    return Verdict(answers.choices["action"], answers.choices.get("click_target", []), fills, answers.nouls)


def _as_one(form: Questionnaire, items: list[Item], mode: str, fills: list[tuple[Fill, float]]) -> Request | None:
    if sum(item.is_target for item in items) > OPTIONS_MAX or any(item.share for item in items):
        return None
    # J0 describes each option; J1 gives just its ref, and is the way out when J0 is too large.
    for described in (True, False) if mode == "J0" else (False,):
        request = form.final(items, described, bool(fills))
        if request.size <= REQUEST_BYTES_MAX:
            return request
    return None


def _opening(items: list[Item]) -> list[Item]:
    room = OPENING_CHARS
    for count, item in enumerate(items):
        if (room := room - len(item.text)) < 0:
            return items[:count]
    return items[:]


def _with_less_prose(items: list[Item]) -> Iterator[Item]:
    """Text is there to tell candidates apart, so only the start of what stands near one is worth its tokens."""
    places = [place for place, item in enumerate(items) if item.is_target or item.fills]
    near = {other for place in places for other in range(place - TEXT_REACH_LINES, place + TEXT_REACH_LINES + 1)}
    for place, item in enumerate(items):
        if item.line.role != "text":
            yield item
        elif place in near:
            yield item._replace(text=shortened(item.text[:-1], LATER_TEXT_CHARS_MAX) + '"')


def _split(form: Questionnaire, items: list[Item]) -> Iterator[list[Item]]:
    whole_room = REQUEST_BYTES_MAX - FINAL_QUESTIONS_BYTES - form.heat([]).size
    heat: list[Item] = []
    room, targets = whole_room, 0
    for item in items:
        cost = form.cost(item)
        if cost > room or targets + item.is_target > OPTIONS_MAX:
            yield heat
            heat = [earlier.as_context() for earlier in heat[-OVERLAP_LINES:]]
            room, targets = whole_room - sum(map(form.cost, heat)), 0
            if cost > room:
                message = f"The goal, the values and {item.line.label} do not fit in one request together."
                raise failure("PAGE_TOO_LARGE", message)
        heat.append(item)
        room -= cost
        targets += item.is_target
    yield heat


async def _run_heats(
    form: Questionnaire, items: list[Item], opening: list[Item], fills: list[tuple[Fill, float]], ask: Ask
) -> list[Item]:
    """Offer every candidate once. Adds the fields that this settles to `fills`, and returns the next round's items."""
    heats = [heat for heat in _split(form, items) if any(item.is_target or item.fills for item in heat)]
    targets: set[str] = set()
    shortlists: dict[str, dict[str, Fill]] = {}
    for heat, answers in zip(heats, await ask([form.heat(heat) for heat in heats]), strict=True):
        targets.update(_finalists(answers.choices.get("click_target", [])))
        fills += _chosen_fills(heat, answers)
        for item in heat:
            if item.share and item.fills:
                best = {option: item.fills[option] for option in _finalists(answers.choices[item.question_name])}
                shortlists.setdefault(item.line.ref, {}).update(best)

    page = form.page
    matter = [line for ref in targets | shortlists.keys() if (line := page.line(ref))]
    kept = {id(near) for line in matter for near in page.surroundings(line)}
    kept |= {id(item.line) for item in opening} | {id(fill.line) for fill, _ in fills} | {id(form.enter_target)}
    survivors: list[Item] = []
    for item in items:
        line = item.line
        if id(line) in kept and item.share <= 1:
            survivors += list(shares(line, shortlists.get(line.ref, {}))) or [
                Item(line, item.text, is_target=line.ref in targets)
            ]
    return survivors


def _finalists(ranking: Ranking) -> list[str]:
    likely = [option for option, probability in ranking if option != NONE and probability >= FINALIST_PROBABILITY_MIN]
    return likely[:FINALISTS_PER_HEAT]


def _chosen_fills(items: list[Item], answers: Answers) -> Iterator[tuple[Fill, float]]:
    for item in items:
        if item.fills and not item.share:
            option, probability = answers.choices[item.question_name][0]
            if option != NONE and item.fills[option].value != item.line.value:
                yield item.fills[option], probability
