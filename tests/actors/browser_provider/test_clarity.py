"""Replies must not mislead a reader who sees nothing else."""

import re

import pytest

from reins.protocol.tools import TOOLS, describe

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


async def test_the_console_keeps_earlier_pages_apart(agent, pages):
    await pages.open("<script>console.error('old'); throw Error('old')</script>")
    await pages.open("<script>console.error('new'); history.pushState(0, '', '#on'); throw Error('new')</script>")
    now = (await agent.ok("console")).text
    assert (now.count("new"), "old" in now, "from earlier pages; all=true" in now) == (2, False, True)
    lines = (await agent.ok("console", all=True)).text.splitlines()
    marked = [line.endswith("(earlier page)") for line in lines if re.search(r'( |")(old|new)\b', line)]
    assert marked == [True, True, False, False]


@pytest.mark.backends("playwright", "remote", "remote-cdp")  # with the person's logins, id asks
async def test_the_network_log_counts_what_it_hides_and_names_one_cause(agent, pages, site):
    site.routes["/code.js"] = (200, {"Content-Type": "text/javascript"}, "")
    site.routes["/moved"] = (302, {"Location": pages.serve("<script src=/code.js></script>")}, "")
    await agent.ok("navigate", url=site.url("/moved"))
    listed = (await agent.ok("network_log")).text
    assert re.search(r"^… \d+ assets? not listed; all=true adds them$", listed, re.MULTILINE)
    assert "not listed" not in (await agent.ok("network_log", all=True)).text
    number = int(re.search(r'#(\d+) GET "\S+/moved" 302', listed)[1])
    assert remarks(await agent.ok("network_log", id=number)) == ["! a redirect has no body"]


async def test_a_popup_or_a_chooser_is_not_called_no_change(agent, pages):
    await pages.open("<button onclick=window.open()>Open</button><input type=file aria-label=Attach>")
    (chooser,) = remarks(await agent.ok("click", text="Attach"))
    assert chooser.startswith("! a file chooser opened")
    (popup,) = remarks(await agent.ok("click", text="Open"))
    await agent.ok("tabs", action="close", tabId=int(re.match(r"! tab (\d+) opened", popup)[1]))


async def test_separators_between_links_are_left_out(agent, pages):
    page = await pages.open("""<p><a href=#>Ann</a>, <a href=#>Bob</a> | <a href=#>C</a> + <a href=#>D</a>.
      <p><code><a href=#>os</a>.<a href=#>path</a></code><p>.""")
    assert [line for line in without_refs(page) if line.startswith("text")] == ['text "+"', 'text "."', 'text "."']
    assert without_refs(await agent.ok("find", text="Ann, Bob")) == ['link "Ann"']


async def test_only_links_to_another_site_name_their_host(pages, site):
    page = await pages.open(f"""<a href=/a>A</a><a href={site.url("/b")}>B</a><a href=https://www.shop.test/c>C</a>
      <a href=mailto:ann@shop.test>D</a><iframe srcdoc="<a href=/e>E</a>"></iframe>""")
    links = [line for line in without_refs(page) if line.startswith("link")]
    assert links == ['link "A"', 'link "B"', 'link "C" to=shop.test', 'link "D"', 'link "E"']


async def test_a_missing_target_names_the_open_page(agent, pages):
    header = (await pages.open("<p>Hello")).text.splitlines()[0]
    assert header in (await agent.fails("INVALID_ARGUMENT", "click", text="People"))["message"]


def test_every_parameter_has_a_type():
    for tool in TOOLS.values():
        for name, schema in describe(tool)["inputSchema"].get("properties", {}).items():
            assert "type" in schema, (tool.tool, name)
