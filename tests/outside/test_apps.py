"""Tasks in whole apps from npm, judged by what their server receives."""

import re

import pytest

from tests.outside import apps


@pytest.mark.slow
async def test_swagger_ui_sends_an_authorised_request(user, site):
    await user.navigate(url=apps.swagger_ui(site), expect="Add a book")
    asked = await user.click(text="Authorize")
    await user.type(asked.first("textbox", "Value:"), text="k1", submit=True)
    await user.click(text="Close")
    await user.click(text="Add a book", expect="Try it out")
    await user.click(text="Try it out")
    form = await user.snapshot()
    body = next(field for field in form.all("textbox") if "multiline" in field.states)
    shelf = next(field for field in form.all("combobox") if field.value == "fiction")
    await user.fill((shelf, "travel"), (form.first("textbox", "copies"), "3"), (body, '{"title": "Kim",\n"pages": 9}'))
    await user.click(text="Execute")
    assert await apps.saved(site) == [{"title": "Kim", "pages": 9}]
    (request,) = site.received("/saved")
    assert (request.query, request.headers["X-Key"]) == ({"shelf": "travel", "copies": "3"}, "k1")


async def test_quill_keeps_every_line_and_its_format(user, site):
    page = await user.navigate(url=apps.quill(site))
    await user.click(text="Normal")
    await user.click(text="Heading 1")
    await user.type(page.first("textbox"), text="Plan\nBuy tea")
    selected = await user.press_key(key="Home", modifiers=["shift"])
    assert '! selected: "Buy tea"' in selected.text
    await user.click(text="italic")
    await user.click(text="Save")
    (changes,) = await apps.saved(site)
    assert "".join(change["insert"] for change in changes) == "Plan\nBuy tea\n"
    assert {"insert": "Buy tea", "attributes": {"italic": True}} in changes
    assert changes[-1]["attributes"] == {"header": 1}


@pytest.mark.slow
async def test_ag_grid_filters_sorts_and_edits_a_row_that_was_not_drawn(user, site):
    grid = await user.navigate(url=apps.ag_grid(site), expect="Part 0")
    assert "rows=1001" in grid.first("grid").states
    popup = await user.click(grid.first("clickable", re.compile("filter")))
    await user.type(popup.first("textbox", "Filter Value"), text="Part 50", expect="Part 509")
    await user.press_key(key="Escape")
    await user.click(grid.first("clickable", "Count"))
    assert (await user.find(role="row")).first("row", re.compile(r"Count \(sorted ascending\)"))
    editing = await user.click(text="537", double=True)
    await user.type(editing.first("spinbutton"), text="12", clear=True, submit=True)
    assert await apps.saved(site) == [{"part": "Part 501", "count": 12, "ordered": True}]
