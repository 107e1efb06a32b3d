"""Replies must not mislead a reader who sees nothing else."""

import re

from .test_reading import follow, table, without_refs


def remarks(answer):
    return [line for line in answer.text.splitlines() if line.startswith("! ")]


async def test_an_action_remarks_on_the_failures_that_it_set_off(agent, pages, site):
    site.routes["/cart"] = (500, {}, "{}")
    await pages.open("""<button onclick="fetch('/cart?token=T0P').then((r) => r.json()).then((c) => c.sum.net)">Add
      </button><button onclick="for (const n of '12345') setTimeout(() => { throw Error(n + '\\n! x') })">Many</button>
      <button onclick="fetch('/slow', {signal: AbortSignal.abort()}).catch(() => {})">Calm</button>""")
    for _ in range(2):
        assert remarks(await agent.ok("click", text="Add")) == [
            "! nothing changed",
            f'! request failed: GET "{site.url("/cart")}?token=[hidden]" 500',
            """! uncaught error: "TypeError: Cannot read properties of undefined (reading 'net')\"""",
        ]
    assert remarks(await agent.ok("click", text="Many"))[1:] == [
        '! uncaught error: "Error: 1"',
        '! uncaught error: "Error: 2", and 3 more in browser_console',
    ]
    assert remarks(await agent.ok("click", text="Calm")) == ["! nothing changed"]


async def test_a_view_marks_collapsed_sections(agent, pages):
    await pages.open("""<details><summary>Shipping</summary>Free</details><details open><summary>Returns</summary>None
      </details><h2><button aria-expanded=false>Care</button></h2><button aria-expanded=false aria-haspopup=menu>Me""")
    lines = list(filter(None, (await agent.ok("view")).text.splitlines()[1:]))
    assert lines == ["Shipping (collapsed)", "Returns", "None", "## Care (collapsed)", "Me"]
