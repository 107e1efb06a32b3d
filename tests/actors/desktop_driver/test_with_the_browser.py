"""Tasks that cross between the desktop and the browser in one session."""

import re

import pytest
import trio

from tests.actors.desktop_driver.applications import ALLOWED, UNICODE, pages, quoted, window_of
from tests.actors.desktop_driver.person import Person
from tests.support.service import eventually


@pytest.mark.slow
async def test_without_a_display_the_refusal_says_so_and_the_browser_works(agent, site):
    assert "no display" in (await agent.fails("TOOL_ERROR", "desktop_windows"))["message"]
    assert 'heading "Alive"' in (await agent.ok("navigate", url=site.page("<h1>Alive</h1>"))).text


async def test_a_download_opens_in_the_editor(own_reins, desktop, applications, site, tmp_path):
    site.routes["/notes"] = lambda _: (200, {"Content-Disposition": "attachment; filename=notes.txt"}, UNICODE)
    saved = tmp_path / "downloads" / "notes.txt"
    saved.parent.mkdir()
    async with own_reins.connect(
        "--headless", f"--download_dir={saved.parent}", *ALLOWED, env=desktop.environ
    ) as agent:
        page = await agent.ok("navigate", url=site.page('<a href="/notes">Notes</a>'))
        await agent.ok("click", ref=page.ref("Notes"))
        assert str(saved) in (await agent.ok("download")).text
        shown = await applications.launch(agent, app="Mousepad", file=str(saved))
        assert f'= "{UNICODE}"' in shown.text


# It reports every key that it hears. The agents type only digits, and the person none.
BUSY_PAGE = """<input aria-label=Code autofocus>
  <button onclick="window.open(location, '', 'width=400,height=300')">Window
  </button><a href="" target=_blank>Tab</a> <a href="?next">Link</a> <button onclick="confirm('Sure?')">Ask</button>
  <select aria-label=List><option>One</select><button onclick=print()>Print</button>
  <script>onkeydown = (event) => fetch("/key", {method: "POST", body: event.key})</script>"""


async def browse(reins, desktop, url):
    async with reins.connect(env=desktop.environ) as agent:
        page = await agent.ok("navigate", url=url)
        await agent.ok("type", ref=page.ref('"Code"'), text="12")
        for label, options in (("Window", {}), ("Tab", {}), ("Link", {"modifiers": ["shift"]})):
            opened = await agent.ok("click", ref=page.ref(f'"{label}"'), **options)
            number = re.search(r"! tab (\d+) opened", opened.text)[1]
            await agent.ok("wait_for", text="Print", tabId=number)
            popup = await agent.ok("snapshot", tabId=number)
            await agent.ok("type", ref=popup.ref('"Code"'), text="34")
            await agent.ok("tabs", action="close", tabId=number)
        await agent.ok("click", ref=page.ref('"Ask"'))
        await agent.ok("dialog", accept=True)
        for label, button in (("List", "left"), ("Print", "left"), ("Code", "right")):
            await agent.ok("click", ref=page.ref(f'"{label}"'), button=button)
        await agent.ok("tabs", action="new", url=url)


async def test_no_key_goes_astray_between_a_person_browsers_and_the_desktop(
    own_reins, desktop, applications, site, tmp_path
):
    url, file = site.page(BUSY_PAGE), tmp_path / "agent.txt"
    file.touch()
    person = Person(desktop, applications)
    async with person.typing(at_least=1000):
        await browse(own_reins, desktop, url)  # alone first, because the desktop's guard would cover for it
        assert person.editor.got("blur") == []
        async with trio.open_nursery() as nursery, own_reins.connect(*ALLOWED, env=desktop.environ) as agent:
            nursery.start_soon(browse, own_reins, desktop, url)
            editor = await applications.launch(agent, app="Mousepad", file=str(file))
            await agent.ok("desktop_type", ref=editor.ref("textbox"), text="567")
            await agent.ok("desktop_menu", window=window_of(editor), path=["File", "Save"])
    await person.check()
    assert sorted(request.body.decode() for request in site.received("/key")) == sorted("12343434" * 2)
    assert file.read_text() == "567"


async def _sheet_window(agent, desktop):
    """A first start also shows a tip of the day."""
    tip = await agent.ok("desktop_observe", window=desktop.window("Tip of the Day"))
    await agent.ok("desktop_click", ref=tip.ref('"OK"'))
    return await agent.ok("desktop_observe", window=desktop.window("customers.fods"))


@pytest.mark.slow
async def test_rows_of_a_spreadsheet_go_into_a_web_form(own_reins, desktop, applications, site, tmp_path):
    rows = [[f"Customer é{number}", f"city-{number * 37 % 101}", str(number * 13)] for number in range(1, 201)]
    table = "".join(
        "<t:table-row>" + "".join(f"<t:table-cell><x:p>{cell}</x:p></t:table-cell>" for cell in row) + "</t:table-row>"
        for row in rows
    )
    names = {"o": "office", "t": "table", "x": "text"}
    spaces = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for short, name in names.items()
    )
    sheet = tmp_path / "customers.fods"
    sheet.write_text(
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {spaces} '
        'xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0" '
        'office:mimetype="application/vnd.oasis.opendocument.spreadsheet">'
        f"<o:body><o:spreadsheet><t:table>{table}</t:table></o:spreadsheet></o:body></office:document>"
    )
    form = '<form method=post action="/add"><input name=who aria-label=Who><input name=sum aria-label=Sum><button>Add'
    async with own_reins.connect("--headless", *ALLOWED, env=desktop.environ | {"SAL_USE_VCLPLUGIN": "gtk3"}) as agent:
        await applications.launch(agent, app="LibreOffice Calc", file=str(sheet))
        shown = await _sheet_window(agent, desktop)
        assert 'row "Customer é1 | city-37 | 13"' in shown.text
        read = await pages(agent, ref=shown.ref("table"))
        assert len(read) > 1
        assert [line.split(" | ") for line in quoted("row", read)] == rows
        assert "rows 201 to 225 are empty" in read[-1].text

        chosen = [line.split(" | ") for line in quoted("row", read)[::99]]
        for who, _, amount in chosen:
            page = await agent.ok("navigate", url=site.page(form))
            await agent.ok("type", ref=page.ref('"Who"'), text=who)
            await agent.ok("type", ref=page.ref('"Sum"'), text=amount, submit=True)
        await eventually(lambda: len(site.received("/add")) == 3)
        assert [each.form for each in site.received("/add")] == [{"who": row[0], "sum": row[2]} for row in rows[::99]]

        cells = await agent.ok("desktop_observe", ref=shown.ref("Customer é2 "))
        typed = await agent.ok("desktop_type", ref=cells.ref('"D2"'), text="paid", submit=True, foreground=True)
        assert '~ row "Customer é2 | city-74 | 26 | paid"' in typed.text
