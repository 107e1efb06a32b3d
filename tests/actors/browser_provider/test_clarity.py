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


async def test_the_outline_says_where_each_heading_is(agent, pages):
    await pages.open("".join(f"<h2>Part {n}</h2>" + "<p>Some words to fill the part." * 400 for n in range(5)))
    await agent.ok("scroll", ref=(await agent.ok("find", text="Part 2")).ref("heading"))
    text = (await agent.ok("snapshot")).text
    outline = re.findall(r'^… (\w+): heading "Part (\d)"', text, re.MULTILINE)
    assert outline == [("below", "3"), ("below", "4"), ("above", "1"), ("above", "0")]
    assert "\n… more below, then above: browser_find, or browser_snapshot cursor=" in text


async def test_a_row_is_not_parted_from_its_controls(agent, pages):
    await pages.open(table(5))
    parts = await follow(agent, await agent.ok("snapshot", limit=4), limit=3)
    lines = [without_refs(part) for part in parts]
    assert not any(part[-1].startswith("row") for part in lines)
    assert sum(map(len, lines)) == 12
