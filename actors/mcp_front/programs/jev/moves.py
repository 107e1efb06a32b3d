"""From the model's decision to the one tool call that it stands for."""

from dataclasses import dataclass

from .....protocol.tools.base import BrowserTool
from .....protocol.tools.jev import NONE
from .....protocol.tools.page import FORM_FIELDS_MAX, Click, Dialog, FillForm, FormField, Scroll, Type, WaitFor
from ....runtime.rendering import ref_mark, shortened
from . import risk
from .decision import Decision
from .model import Ranking
from .page import TARGET_CHARS_MAX, PageLine, PageView, signatures
from .prompt import Fill, Prompt
from .task import End, Task, failure

SCROLL_PX = 550
WAIT_MS = 600
BLOCKED_PROBABILITY = 0.8
IRREVERSIBLE_PROBABILITY = 0.5
ALTERNATIVES_SHOWN = 3


@dataclass
class Move:
    action: str
    tool: BrowserTool
    page: PageView  # as it was when the move was chosen
    lines: tuple[PageLine, ...] = ()
    target: str = ""  # for the model, the person and the trace, so without typed values
    probability: float = 1
    commits: bool = False  # it pays, sends or deletes
    fills: tuple[Fill, ...] = ()
    is_approved: bool = False

    def __str__(self) -> str:
        return f"{self.action} {self.target}".strip()

    def still_fits(self, now: PageView) -> bool:
        """Whether what the choice rested on is unchanged. The rest of the page may move."""
        then = self.page
        if (now.url, now.dialog) != (then.url, then.dialog):
            return False
        for line in self.lines:
            current = now.line(line.ref)
            if current is None or current.signature != line.signature:
                return False
            needs_context = self.commits or then.has_duplicates(line) or now.has_duplicates(current)
            if needs_context and signatures(now.surroundings(current)) != signatures(then.surroundings(line)):
                return False
        return not self.commits or signatures(risk.approved_lines(now)) == signatures(risk.approved_lines(then))


def answer_to_dialog(page: PageView, dialog: PageLine) -> Move:
    """Code answers browser dialogs, so the model never sees one."""
    if dialog.role == "prompt":
        raise End("blocked", f"The page asks for text in {dialog.label}. Answer it with browser_dialog.")
    return Move("accept", Dialog(accept=True), page, target=dialog.label, commits=dialog.role != "alert")


def move_for(decision: Decision, prompt: Prompt, task: Task) -> Move:
    page = prompt.page
    action, probability = decision.actions[0]
    met = decision.nouls["goal_met"]
    if not task.expected_text and met >= task.done_probability:
        message = f"The decision model judges the goal met, at {met:.2f}. No code checked that; expectedText would."
        raise End("done", message, evidence="model_judgment")
    if (blocked := decision.nouls["blocked"]) >= BLOCKED_PROBABILITY:
        raise End("blocked", f"The decision model judges the way blocked, at {blocked:.2f}, as by a login or CAPTCHA.")
    if probability < task.min_probability:
        raise _uncertain("what to do", decision.actions, task)
    if action == "stop":
        unseen = " expectedText is not on the page." if task.expected_text else ""
        message = f"The decision model sees nothing more to do, and rates the goal met at {met:.2f}.{unseen}"
        raise End("blocked", message)
    if action == "type":
        return _fill_move(decision, page, task)
    seems_final = decision.nouls["irreversible"] >= IRREVERSIBLE_PROBABILITY
    if action == "click":
        line, certainty = _click_target(decision.targets, page, task)
        commits = seems_final or risk.click_commits(page, line)
        return Move(action, Click(ref=line.ref), page, (line,), page.describe(line), certainty, commits)
    if action == "enter" and (field := prompt.enter_target):
        press = Type(ref=field.ref, text="", submit=True)
        commits = seems_final or risk.enter_commits(field)
        return Move(action, press, page, (field,), f"in {page.describe(field)}", probability, commits)
    if action == "wait":
        return Move(action, WaitFor(timeout_ms=WAIT_MS), page, probability=probability)
    return Move(action, Scroll(dy=SCROLL_PX if action == "scroll_down" else -SCROLL_PX), page, probability=probability)


def _click_target(targets: Ranking, page: PageView, task: Task) -> tuple[PageLine, float]:
    ref, probability = targets[0]
    if probability < task.min_probability:
        best = [(page.line(ref), probability) for ref, probability in targets[:ALTERNATIVES_SHOWN]]
        named = [(f"{page.describe(line)} {ref_mark(line.ref)}" if line else NONE, each) for line, each in best]
        raise _uncertain("what to click", named, task)
    if not (line := page.line(ref)):
        raise failure("NO_CANDIDATE", "The decision model wants to click, but none of the page's controls.")
    return line, probability


def _fill_move(decision: Decision, page: PageView, task: Task) -> Move:
    """The sure fields are set now. The others are asked about again on the page that results."""
    sure = [each for each in decision.fills if each[1] >= task.min_probability][:FORM_FIELDS_MAX]
    if not sure and decision.fills:
        raise _uncertain("a field", [(_describe_fill(page, fill), each) for fill, each in decision.fills], task)
    if not sure:
        raise failure("NO_CANDIDATE", "The decision model wants to set a field, but has no value for any. Add values.")
    fills = tuple(fill for fill, _ in sure)
    return Move(
        "type",
        FillForm(fields=[FormField(fill.line.ref, fill.value) for fill in fills]),
        page,
        tuple(fill.line for fill in fills),
        shortened("; ".join(_describe_fill(page, fill) for fill in fills), 2 * TARGET_CHARS_MAX),
        min(probability for _, probability in sure),
        any(fill.shown and risk.choice_commits(fill.value) for fill in fills),
        fills,
    )


def _describe_fill(page: PageView, fill: Fill) -> str:
    what = f"values.{fill.source}" if fill.source else fill.shown or fill.value
    return f"{what} in {page.describe(fill.line)}"


def _uncertain(about: str, ranking: Ranking, task: Task) -> End:
    best = "; ".join(f"{option} at {probability:.2f}" for option, probability in ranking[:ALTERNATIVES_SHOWN])
    return failure("UNCERTAIN", f"The decision model is unsure about {about} (under {task.min_probability}): {best}.")
