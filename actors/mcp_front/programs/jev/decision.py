"""One decision: a single request if the page fits in one, or else batches, and then one with their best candidates."""

from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from .....protocol.tools.jev import NONE
from .model import Answers, Ranking, Request
from .prompt import OPTIONS_MAX, Fill, Prompt, PromptLine, field_questions
from .task import failure

REQUEST_BYTES_MAX = 47_800  # with the envelope, under 48,000: within the model's 32k tokens
FINAL_QUESTIONS_BYTES = 1500
ROUNDS_MAX = 4
CANDIDATES_PER_BATCH = 3
CANDIDATE_PROBABILITY_MIN = 0.01
OVERLAP_LINES = 3  # a batch starts with the end of the one before, so that no button is parted from its row
OPENING_CHARS = 6000  # of a large page, this much is sent whole, and is in the last request too
TEXT_REACH_LINES = 6

Ask = Callable[[list[Request]], Awaitable[list[Answers]]]


class Decision(NamedTuple):
    actions: Ranking
    targets: Ranking
    fills: list[tuple[Fill, float]]
    nouls: dict[str, float]


async def decide(prompt: Prompt, mode: str, ask: Ask) -> Decision:
    items = prompt.items()
    fills: list[tuple[Fill, float]] = []
    if not (final := _single_request(prompt, items, mode, False)):
        opening = _opening(items)
        items[len(opening) :] = _with_less_prose(prompt, items[len(opening) :])
        rounds = 0
        while not (final := _single_request(prompt, items, mode, bool(fills))):
            if (rounds := rounds + 1) > ROUNDS_MAX:
                raise failure("PAGE_TOO_LARGE", f"{ROUNDS_MAX} rounds did not narrow the page down to one request.")
            items = await _ask_in_batches(prompt, items, opening, fills, ask)
    (answers,) = await ask([final])
    fills += _chosen_fills(items, answers)
    return Decision(answers.choices["action"], answers.choices.get("click_target", []), fills, answers.nouls)


def _single_request(prompt: Prompt, items: list[PromptLine], mode: str, has_fills: bool) -> Request | None:
    if sum(item.is_target for item in items) > OPTIONS_MAX or any(item.part for item in items):
        return None
    # J0 describes each option; J1 gives just its ref, and is also used when J0 is too large.
    for described in (True, False) if mode == "J0" else (False,):
        request = prompt.final_request(items, described, has_fills)
        if request.size <= REQUEST_BYTES_MAX:
            return request
    return None


def _opening(items: list[PromptLine]) -> list[PromptLine]:
    room = OPENING_CHARS
    for count, item in enumerate(items):
        if (room := room - len(item.text)) < 0:
            return items[:count]
    return items[:]


def _with_less_prose(prompt: Prompt, items: list[PromptLine]) -> Iterator[PromptLine]:
    """Text is there to tell candidates apart, so only the start of what stands near one is worth its tokens."""
    places = [place for place, item in enumerate(items) if item.is_target or item.fills]
    near = {other for place in places for other in range(place - TEXT_REACH_LINES, place + TEXT_REACH_LINES + 1)}
    for place, item in enumerate(items):
        if item.line.role != "text":
            yield item
        elif place in near:
            yield item._replace(text=prompt.abridged(item.line))


def _split(prompt: Prompt, items: list[PromptLine]) -> Iterator[list[PromptLine]]:
    whole_room = REQUEST_BYTES_MAX - FINAL_QUESTIONS_BYTES - prompt.batch_request([]).size
    batch: list[PromptLine] = []
    room, targets = whole_room, 0
    for item in items:
        cost = prompt.cost(item)
        if cost > room or targets + item.is_target > OPTIONS_MAX:
            yield batch
            batch = [PromptLine(earlier.line, earlier.text) for earlier in batch[-OVERLAP_LINES:]]
            room, targets = whole_room - sum(map(prompt.cost, batch)), 0
            if cost > room:
                message = f"The goal, the values and {item.line.label} do not fit in one request together."
                raise failure("PAGE_TOO_LARGE", message)
        batch.append(item)
        room -= cost
        targets += item.is_target
    yield batch


async def _ask_in_batches(
    prompt: Prompt, items: list[PromptLine], opening: list[PromptLine], fills: list[tuple[Fill, float]], ask: Ask
) -> list[PromptLine]:
    """Offer every candidate once. Adds the fields that this settles to `fills`, and returns the next round's items."""
    batches = [batch for batch in _split(prompt, items) if any(item.is_target or item.fills for item in batch)]
    targets: set[str] = set()
    shortlists: dict[str, dict[str, Fill]] = {}
    for batch, answers in zip(batches, await ask([prompt.batch_request(batch) for batch in batches]), strict=True):
        targets.update(_best_options(answers.choices.get("click_target", [])))
        fills += _chosen_fills(batch, answers)
        for item in batch:
            if item.part and item.fills:
                best = {option: item.fills[option] for option in _best_options(answers.choices[item.question_name])}
                shortlists.setdefault(item.line.ref, {}).update(best)

    page = prompt.page
    candidates = [line for ref in targets | shortlists.keys() if (line := page.line(ref))]
    kept = {id(near) for line in candidates for near in page.surroundings(line)}
    kept |= {id(item.line) for item in opening} | {id(fill.line) for fill, _ in fills} | {id(prompt.enter_target)}
    next_items: list[PromptLine] = []
    for item in items:
        line = item.line
        if id(line) in kept and item.part <= 1:
            questions = field_questions(line, shortlists.get(line.ref, {}))
            next_items += questions or [PromptLine(line, item.text, is_target=line.ref in targets)]
    return next_items


def _best_options(ranking: Ranking) -> list[str]:
    likely = [option for option, probability in ranking if option != NONE and probability >= CANDIDATE_PROBABILITY_MIN]
    return likely[:CANDIDATES_PER_BATCH]


def _chosen_fills(items: list[PromptLine], answers: Answers) -> Iterator[tuple[Fill, float]]:
    for item in items:
        if item.fills and not item.part:
            option, probability = answers.choices[item.question_name][0]
            if option != NONE and item.fills[option].value != item.line.value:
                yield item.fills[option], probability
