"""Frames and shadow roots, in combination."""

import html
import time

import pytest

INNER = """<p>Deep text</p><input aria-label=Deep onchange="tell(value)">
<button onclick="tell('pressed'); this.textContent = 'Pressed'">Press</button>"""
GAP = "<div style='height:900px'></div>"


def wrap(pages, kind, content, depth):
    size = f"style='width:{900 - 100 * depth}px;height:{500 - 100 * depth}px;border:7px solid;padding:5px'"
    if kind in ("same", "cross"):
        host = "localhost" if kind == "cross" and depth % 2 == 0 else None
        return f"{GAP}<iframe {size} src='{pages.serve(content, host)}'></iframe>"
    if kind == "declared":
        return f"<div><template shadowrootmode=closed>{content}</template></div>"
    attach = f"this.parentNode.attachShadow({{mode: '{kind}'}}).setHTMLUnsafe(this.dataset.html)"
    return f'<div><img src=data: data-html="{html.escape(content)}" onerror="{attach}"></div>'


@pytest.mark.parametrize(
    "nesting",
    ["same", "cross", "open", "closed", "declared", "cross cross same", "closed cross open", "open closed closed same"],
)
async def test_one_snapshot_with_working_refs(agent, pages, nesting):
    content = INNER
    for depth, kind in reversed(list(enumerate(nesting.split()))):
        content = wrap(pages, kind, content, depth)
    page = await pages.open(f"<p>Before</p>{content}<p>After</p><script>onload = () => {{}}</script>")
    assert page.text.index('"Before"') < page.text.index('"Deep text"') < page.text.index('"After"')
    await agent.ok("type", ref=page.ref('textbox "Deep"'), text="hi")
    clicked = await agent.ok("click", text="Press")
    assert f'~ button "Pressed" [ref={page.ref("button")}]' in clicked.text
    await pages.were_told("hi", "pressed")
    assert "Deep text" in (await agent.ok("view")).text
    assert (await agent.ok("find", text="pressed")).ref("button") == page.ref("button")


async def test_slots_read_in_rendered_order(agent, pages):
    page = await pages.open("""<x-card><b slot=end>Last</b>Send<i slot=nowhere>Unslotted</i></x-card><script>
      $("x-card").attachShadow({mode: "closed"}).innerHTML =
        "<button onclick='tell(1)'><slot></slot></button><p><slot name=end></slot></p>"</script>""")
    assert page.text.splitlines()[1:] == [f'button "Send" [ref={page.ref("button")}]', 'text "Last"']
    await agent.ok("click", text="Send")
    await pages.were_told(1)


@pytest.mark.parametrize("delay_s", [0, 0.3])
async def test_a_frame_that_navigates_or_appears_is_read(agent, pages, site, delay_s):
    second = pages.serve("<button onclick='tell(2)'>Second</button>", "localhost")
    site.routes["/first"] = lambda _: time.sleep(delay_s) or f"<a href='{second}'>Next</a>"
    page = await pages.open("""<button onclick="document.body.append(Object.assign(document.createElement('iframe'),
      {src: '/first'}))">Add</button>""")
    added = await agent.ok("click", ref=page.ref('"Add"'))
    moved = await agent.ok("click", ref=added.ref('+ link "Next"'))
    await agent.fails("STALE_REF", "click", ref=added.ref('"Next"'))
    await agent.ok("click", ref=moved.ref('"Second"'))
    await pages.were_told(2)


async def test_a_frames_effect_on_its_parent_is_reported(agent, pages):
    child = pages.serve("<button onclick='tell(1).then(() => parent.postMessage(1, `*`))'>Pay</button>", "localhost")
    page = await pages.open(f"""<p>Open</p><iframe src='{child}'></iframe>
      <script>onmessage = () => setTimeout(() => $("p").textContent = "Paid", 100)</script>""")
    assert '+ text "Paid"' in (await agent.ok("click", ref=page.ref('"Pay"'))).text


async def test_text_of_another_origin_is_marked(pages, site):
    child = pages.serve("Theirs<iframe srcdoc=Nested></iframe>", "localhost")
    page = await pages.open(f"<iframe src='{child}'></iframe>Ours")
    assert [line for line in page.text.splitlines()[1:] if not line.startswith("iframe")] == [
        f"! from {site.url('', 'localhost')}:",
        'text "Theirs"',
        'text "Nested"',
        f"! from {site.url('')}:",
        'text "Ours"',
    ]


async def test_a_frame_that_renders_late_or_changes_between_calls(agent, pages):
    second = pages.serve("<script>tell(1)</script>Second")
    first = pages.serve("""<button onclick='setTimeout(() => location = window.name, 600)'></button>
      <script>setTimeout(() => $("button").innerText = "Late", 100)</script>""")
    page = await pages.open(f"<iframe name='{second}' src='{first}'></iframe>")
    clicked = await agent.ok("click", ref=page.ref("button"), expect="Late")
    await pages.were_told(1)
    assert f"! the frame {page.ref('iframe')} " in clicked.text + (await agent.ok("press_key", key="x")).text


async def test_a_lazy_frame_is_read_once_it_has_loaded(agent, pages):
    await pages.open(f"<div style='height:9000px'></div><iframe loading=lazy src='{pages.serve('Late')}'></iframe>")
    scrolled = await agent.ok("scroll", y=9000)
    assert 'text "Late"' in scrolled.text + (await agent.ok("wait_for", text="Late")).text


async def test_a_frame_without_scripts(agent, pages):
    await pages.open("<iframe sandbox srcdoc='<details><summary>Go</summary>Inside</details>'></iframe>")
    assert '+ text "Inside"' in (await agent.ok("click", text="Go")).text


async def test_a_covered_frame_is_refused(agent, pages):
    child = pages.serve("<button onclick='tell(1)'>Pay</button>", "localhost")
    page = await pages.open(f"<iframe src='{child}'></iframe><div style='position:fixed;inset:0'>Wait</div>")
    assert "Wait" in (await agent.fails("COVERED", "click", ref=page.ref('"Pay"')))["message"]
    assert pages.told == []
