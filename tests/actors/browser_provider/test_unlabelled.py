"""Pages that do not declare what they mean. Each case is cut down from a widget library."""

import re
import threading

import pytest

ICON = "<style>.icon{display:inline-block;width:16px;height:16px;background:url(data:,)} .hand{cursor:pointer}</style>"
CASES = {
    "a list's handler is for its items": (
        "<ul onclick=''><li><div>-47</div><li><div>14</div></ul>"
        "<div class=hand><div class=card>A</div><div class=card>B</div><div class=card>C</div></div>",
        ['clickable "-47"', 'clickable "14"', 'clickable "A"', 'clickable "B"', 'clickable "C"'],
    ),
    "a card is one target": (
        "<div class=hand><div class=from>Ann</div><div class=subject>Tea</div><button>Delete</button></div>"
        "<div class=hand style=display:flex><p class=cell>1<p class=cell>2<p class=cell>3</div>",
        ['clickable "Ann Tea Delete"', 'button "Delete"', 'clickable "1 2 3"'],
    ),
    "a wrapper has no line": (
        "<div class=hand><div role=menuitem aria-haspopup=true>More</div></div>"
        "<div class=hand><span onclick=''>Reply</span> <span onclick=''>Forward</span></div>"
        "<div onclick=''><div role=alert>Saved</div></div>",
        ['menuitem "More" haspopup', 'clickable "Reply"', 'clickable "Forward"', 'alert ""', 'text "Saved"'],
    ),
    "a control is listed once": (
        "<div role=tab><span class=hand>Two</span></div><label id=l onclick=''>Seat</label><input aria-labelledby=l>",
        ['tab "Two"', 'text "Seat"', 'textbox "Seat"'],
    ),
    "focus alone does not make a panel clickable": (
        "<div role=tabpanel aria-label=One tabindex=0><pre tabindex=0>code</pre></div>"
        "<a href=#></a><textarea></textarea>",
        ['tabpanel "One"', 'text "code"', 'textbox "" multiline'],
    ),
    "an icon counts where it stands for a word": (
        "<p>Press <i class='icon disk'></i> to save</p><p><i class=icon></i> Decorated</p>",
        ['text "Press"', 'img "<i.icon.disk>"', 'text "to save"', 'text "Decorated"'],
    ),
    "a grid says what its icons, order and size are": (
        "<table role=grid aria-rowcount=900><tr><th aria-sort=descending>Part<th>Sent"
        "<i class='icon filter hand' aria-hidden=true onclick=''></i><tr><td>Bolt<td><i class='icon tick'></i></table>",
        [
            'grid "" rows=900',
            'row "Part (sorted descending) | Sent"',
            'clickable "<i.icon.filter.hand>"',
            'row "Bolt | <i.icon.tick>"',
        ],
    ),
    "a handler around a table or other targets has no line": (
        "<div onclick=''><table><tr><td>1<td>2</table></div><div onclick=''>May <span class=hand>3</span></div>",
        ['row "1 | 2"', 'text "May"', 'clickable "3"'],
    ),
    "a state that is only a class": (
        "<a href=# class='tab active'>All</a> <a href=# class=active aria-current=page>Home</a>",
        ['link "All" class=active', 'link "Home" current'],
    ),
    "a name is not said twice": (
        "<div role=menuitem aria-label=Bold><div>Bold</div><div>Ctrl+B</div></div>",
        ['menuitem "Bold"', 'text "Ctrl+B"'],
    ),
    "a nameless button is named by its icon or its place": (
        "<button class='btn small'><i class='fa fa-trash'></i></button><p class=copy><button></button></p>",
        ['button "<button.btn .fa.fa-trash>"', 'button "<button in .copy>"'],
    ),
}


@pytest.mark.parametrize("case", CASES)
async def test_lines(pages, case):
    html, lines = CASES[case]
    page = await pages.open(ICON + html)
    assert [re.sub(r" \[ref=\w+\]", "", line) for line in page.text.splitlines()[1:]] == lines


async def test_a_name_from_a_style_sheet_is_a_target(agent, pages):
    await pages.open("<style>b::before{content:'Normal'}</style><div><b role=button onclick='tell(1)'></b></div>")
    await agent.ok("click", text="Normal")
    await pages.were_told(1)


async def test_a_swapped_view_is_a_snapshot_when_that_is_shorter(agent, pages):
    rows = "".join(f"<p>Row {number}" for number in range(15))
    await pages.open(f"<button onclick=\"document.body.innerHTML = 'Done'\">Go</button>{rows}")
    assert (await agent.ok("click", text="Go")).text.splitlines()[-1] == 'text "Done"'


async def test_a_closed_list_that_shows_its_choice_is_opened(agent, pages):
    page = await pages.open("""<div role=combobox aria-expanded=false onclick="ariaExpanded = true; b.hidden = false">
      <div role=option aria-selected=true>Apple</div><div id=b role=option hidden onclick=tell(1)>Pear</div></div>""")
    await agent.ok("select", ref=page.ref("combobox"), values=["Pear"])
    await pages.were_told(1)


@pytest.mark.parametrize("handler", ["", "return false", "innerText = event.clipboardData.getData('text'); return !1"])
async def test_lines_reach_an_editor_once_whatever_it_does_with_a_paste(agent, pages, handler):
    page = await pages.open(f'<div contenteditable onpaste="{handler}"></div>')
    assert '= "one\\ntwo" focused' in (await agent.ok("type", ref=page.ref("textbox"), text="one\ntwo")).text


async def test_an_icon_is_listed_before_its_picture_has_loaded(agent, pages, site):
    listed = threading.Event()
    site.routes["/late.png"] = lambda _: listed.wait(20) and ""
    await pages.open("""<style>.star{content:url(/late.png);height:12px;float:right;cursor:pointer}</style><p></p>
      <button onclick="$('p').innerHTML = '<span class=star></span><img onclick=1 src=/late.png>'">Show</button>""")
    shown = await agent.ok("click", text="Show")
    listed.set()
    assert re.findall(r'clickable "(.*?)"', shown.text) == ["<span.star>", "<img late.png>"]


async def test_a_selection_is_reported(agent, pages):
    page = await pages.open("<div contenteditable>Some words</div>")
    await agent.ok("click", ref=page.ref("textbox"))
    assert '! selected: "Some words"' in (await agent.ok("press_key", key="a", modifiers=["ctrl"])).text


async def test_a_field_may_replace_its_content_with_what_is_typed(agent, pages):
    page = await pages.open("<input value=06 oninput='value = value.slice(-2)'>")
    typed = await agent.ok("type", ref=page.ref("textbox"), text="07")
    assert '= "07"' in typed.text
    assert "differs" not in typed.text


async def test_an_interval_that_is_only_set_anew_is_not_waited_for(agent, pages):
    await pages.open("""<button onclick="clearInterval(loop); poll()">Render</button><script>
      let loop;
      const poll = () => loop = setInterval(() => {}, 50);
      poll();
      const notice = (event) => event.detail && ($('button').textContent = 'Waited');
      onclick = () => addEventListener('reins:pending', notice);</script>""")
    await agent.ok("click", text="Render")
    assert 'button "Render"' in (await agent.ok("snapshot")).text
