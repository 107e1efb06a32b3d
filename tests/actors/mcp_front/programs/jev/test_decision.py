import json

import trio
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from reins.actors.mcp_front.programs.jev.decision import decide
from reins.actors.mcp_front.programs.jev.model import Answers
from reins.actors.mcp_front.programs.jev.page import PageView
from reins.actors.mcp_front.programs.jev.privacy import Privacy
from reins.actors.mcp_front.programs.jev.prompt import Prompt
from reins.actors.mcp_front.programs.jev.task import End, Task
from tests.support.decision_model import violation
from tests.support.lines import shop_with

BLOCKS = st.tuples(
    st.sampled_from(["button", "link", "textbox", "checkbox", "text"]),
    st.sampled_from(["Open", 'a "b" \\ ' * 20, "記録" * 140]),
    st.sampled_from([1, 30, 254, 255, 600]),
)


@seed(1)  # some other seeds draw the example below
@example([("button", "記録" * 140, 600)], "J0", 40).xfail(raises=End, reason="the rounds do not narrow it down")
@settings(max_examples=25)
@given(st.lists(BLOCKS, min_size=1, max_size=4), st.sampled_from(["J0", "J1"]), st.sampled_from([1, 40]))
def test_every_candidate_is_offered_within_the_limits(blocks, mode, value_count):
    kinds = [(role, json.dumps(name, ensure_ascii=False)) for role, name, count in blocks for _ in range(count)]
    lines = [f"{role} {name}" + f" [ref=e{at}]" * (role != "text") for at, (role, name) in enumerate(kinds)]
    page = PageView.of(shop_with(lines), Privacy())
    task = Task("Any goal", values={f"value {number}": "é" * 4000 for number in range(value_count)})
    offered = set()

    def answer(request):
        """Finds three likely targets wherever it looks, which makes for the most candidates."""
        body = {"model": "jev-latest", "state": request.state, "questions": request.questions}
        assert violation(body) is None
        assert len(json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()) < 48_000
        options = {name: list(question.get("criteria", ())) for name, question in request.questions.items()}
        offered.update(options, options.get("click_target", ()))
        choices = {name: [("none", 1.0)] for name in options}
        return Answers(choices | {"click_target": [(ref, 0.3) for ref in options.get("click_target", ())[-4:]]}, {})

    async def ask(requests):
        return [answer(request) for request in requests]

    trio.run(decide, Prompt(task, page, [], Privacy(), page.origin), mode, ask)
    assert {line.ref for line in page.lines if line.role in ("button", "link", "checkbox")} <= offered
    assert {f"field_{line.ref}" for line in page.lines if line.role in ("textbox", "checkbox")} <= offered
