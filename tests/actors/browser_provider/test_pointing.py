import re

import pytest

from tests.support.service import picture_of

GO = "<button onclick='tell(event.isTrusted)'>Go</button>"
TALL = "<div style='height:3000px'></div>"
PLACES = {
    "far below": f"<style>html{{scroll-behavior:smooth}}</style>{TALL}{GO}{TALL}",
    "nested scrollers": f"{TALL}<div style='height:200px;overflow:auto'>{TALL}"
    f"<div style='width:200px;overflow:auto'><div style='margin-left:2000px'>{GO}</div></div></div>",
    "under a sticky header": f"<div style='position:sticky;top:0;height:450px;background:red'></div>{GO}{TALL}"
    "<script>scrollTo(0, 100)</script>",
    "sliding in": f"<style>@keyframes a{{from{{margin-left:900px}}}}button{{animation:a .5s}}</style>{GO}",
    "half covered": f"{GO}<div style='position:fixed;left:0;top:0;width:32px;height:99px'></div>",
    "wrapped link": "<p style='width:9ch;font-family:monospace'>aaaaaa <a href=# onclick='tell(true)'>Go on</a> bbbbbb",
    "clickable div": "<div>Go</div><script>$('div').addEventListener('click', () => tell(true))</script>",
    "hidden checkbox": "<input id=c type=checkbox hidden onchange='tell(checked)'><label for=c>Go</label>",
    "clipped checkbox": "<label><input type=checkbox onchange='tell(checked)' "
    "style='position:absolute;clip:rect(0 0 0 0);width:1px;height:1px'>Go</label>",
    "transparent checkbox": "<input type=checkbox aria-label=Go style='opacity:0' onchange='tell(checked)'>",
}


@pytest.mark.parametrize("place", PLACES)
async def test_a_click_reaches_its_target(agent, pages, place):
    page = await pages.open(PLACES[place])
    await agent.ok("click", ref=page.ref('"Go'))
    await pages.were_told(True)


async def test_a_covered_target_is_refused_with_what_covers_it(agent, pages):
    page = await pages.open(
        f"{GO}<div role=dialog aria-label=Cookies style='position:fixed;inset:0' onclick='tell(0)'>"
    )
    error = await agent.fails("COVERED", "click", ref=page.ref('"Go"'))
    assert ('covered by dialog "Cookies"' in error["message"], error["outcome"]) == (True, "not_delivered")
    assert pages.told == []


async def test_a_press_never_lands_on_what_slips_under_the_mouse(agent, pages):
    page = await pages.open("""<button style="margin:200px" onpointerover="$('div').hidden = false">Go</button>
      <div hidden style="position:fixed;inset:0" onclick="tell('ad')">Advert</div>""")
    error = await agent.fails("COVERED", "click", ref=page.ref('"Go"'))
    assert ("Advert" in error["message"], error["outcome"], pages.told) == (True, "not_delivered", [])


async def test_buttons_double_clicks_and_modifiers(agent, pages):
    await pages.open("""<p oncontextmenu="tell('menu'); return false" ondblclick="tell('double')"
      onclick="event.shiftKey && tell('shift')">Here</p><button disabled>Off</button>""")
    await agent.ok("click", text="Here", button="right")
    await agent.ok("click", text="Here", double=True)
    await agent.ok("click", text="Here", modifiers=["shift"])
    await agent.fails("WRONG_ELEMENT_KIND", "click", text="Off")
    await pages.were_told("menu", "double", "shift")


async def test_text_targets(agent, pages):
    await pages.open("""<h1>Save</h1><button onclick="tell('save')">Save</button><button>Save as</button>
      <a href=#>More</a> <a href=#>More</a><p>Some <i onmousemove="tell('word'); onmousemove = null">word</i> here""")
    await agent.ok("click", text="Save")
    error = await agent.fails("INVALID_ARGUMENT", "click", text="more")
    assert len(re.findall(r'link "More" \[ref=', error["message"])) == 2
    await agent.fails("INVALID_ARGUMENT", "click", text="absent")
    await agent.ok("hover", text="word")
    await pages.were_told("save", "word")


async def test_a_css_hover_menu(agent, pages):
    await pages.open("""<style>ul{display:none;margin:0}nav:hover ul{display:block}</style>
      <p style="height:300px">Away</p>
      <nav>Products<ul><li><a href=# onclick="tell('tea')">Tea</a></ul></nav>""")
    await agent.ok("hover", text="Away")
    opened = await agent.ok("hover", text="Products")
    await agent.ok("click", ref=opened.ref('+ link "Tea"'))
    assert '- link "Tea"' in (await agent.ok("hover", text="Away")).text
    await pages.were_told("tea")


@pytest.mark.parametrize("gap", ["", TALL], ids=["near", "far"])
async def test_html5_drag(agent, pages, gap):
    await pages.open(f"""<div draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</div>{gap}
      <div style="height:80px" ondragover="return false"
        ondrop="tell(event.dataTransfer.getData('text'))">Done</div>""")
    await agent.ok("drag", text="Card", toText="Done")
    await pages.were_told("card")


async def test_pointer_drag(agent, pages):
    await pages.open("""<canvas style="position:fixed;left:0;top:0" onpointerdown="tell([event.x, event.y])"
      onpointermove="window.held = event.buttons" onpointerup="tell([event.x, event.y, held])"></canvas>""")
    await agent.ok("drag", x=10, y=20, toX=200, toY=100)
    await pages.were_told([10, 20], [200, 100, 1])


def red_spot(image):
    box = image.getchannel("G").point(lambda green: 255 * (green < 60)).getbbox()
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


@pytest.mark.parametrize("kind", ["viewport", "full page", "element"])
async def test_a_screenshots_pixels_can_be_clicked(agent, pages, kind):
    page = await pages.open(f"""{TALL}<section aria-label=Box role=region style="padding:100px 300px">
      <div onclick="tell('red')" style="width:30px;height:30px;background:red"></div></section>""")
    if kind == "viewport":
        await agent.ok("scroll", y=9999)
    options = {"viewport": {}, "full page": {"fullPage": True}, "element": {"ref": page.ref('"Box"')}}[kind]
    image = picture_of(await agent.ok("screenshot", **options))
    assert max(image.size) <= 1568
    x, y = red_spot(image)
    await agent.ok("click", x=x, y=y)
    await pages.were_told("red")


async def test_labels_are_drawn_and_leave_no_trace(agent, pages):
    page = await pages.open(
        f"<div style='margin:50px'>{GO}</div>{TALL}"
        "<p><button>Far</button><button style='position:fixed;top:0'>Pinned</button>"
    )
    plain = picture_of(await agent.ok("screenshot"))
    labelled = await agent.ok("screenshot", labels=True)
    assert (labelled.ref('"Go"'), "Far" in labelled.text) == (page.ref('"Go"'), False)
    assert "Pinned" in labelled.text
    assert picture_of(labelled).tobytes() != plain.tobytes()
    after = await agent.ok("screenshot")
    assert (picture_of(after).tobytes(), "since the last call" in after.text) == (plain.tobytes(), False)


async def test_infinite_scroll(agent, pages):
    await pages.open("""<main></main><hr><script>let count = 0;
      const more = () => { for (const end = count + 10; count < end; )
        $("main").insertAdjacentHTML("beforeend",
        `<p style="height:90px">Post ${++count}</p>`) };
      new IntersectionObserver(([seen]) => seen.isIntersecting && count < 40 && tell(count).then(more))
        .observe($("hr"));
      more()</script>""")
    swept = await agent.ok("scroll", until="page_end", step_wait_ms=0)
    assert '"Post 40"' in swept.text
    assert "stopped at the end" in swept.text
    await pages.were_told(10, 20, 30)


async def test_a_virtual_list(agent, pages):
    page = await pages.open("""<div id=list style="height:200px;overflow:auto">
      <div id=rows style="height:200000px;position:relative"></div></div><script>
      const draw = () => { const first = Math.floor($("#list").scrollTop / 20);
        $("#rows").innerHTML = Array.from({length: 10}, (_, i) => `<button onclick="tell(${first + i})"
          style="position:absolute;top:${(first + i) * 20}px">Row ${first + i}</button>`).join("") };
      $("#list").onscroll = draw; draw()</script>""")
    assert "scrollable" in page.text
    scrolled = await agent.ok("scroll", y=100_000)
    await agent.ok("click", ref=scrolled.ref('"Row 5003"'))
    await pages.were_told(5003)
