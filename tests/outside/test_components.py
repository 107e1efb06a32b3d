"""Flows through MUI and Shoelace. Each step takes its target from an earlier reply, and the server judges the end."""

import re

import pytest

from tests.outside import apps


@pytest.mark.slow
async def test_mui_menu(user, site):
    await user.navigate(url=apps.mui(site), expect="Actions")
    menu = await user.click(text="Actions")
    assert "disabled" in menu.first("menuitem", "Delete").states
    await user.click(menu.first("menuitem", "Archive"))
    assert await apps.saved(site) == [{"action": "Archive"}]


async def test_mui_dialog_with_autocomplete_and_date_picker(user, site):
    await user.navigate(url=apps.mui(site), expect="New trip")
    dialog = await user.click(text="New trip")
    assert "modal" in dialog.first("dialog", "Book a trip").states
    assert not dialog.all("clickable")

    offered = await user.type(dialog.first("combobox", "City"), text="Ber")
    assert [option.name for option in offered.all("option")] == ["Bergen", "Berlin", "Bern"]
    await user.click(offered.first("option", "Bern"))

    calendar = await user.click(dialog.first("button", "Choose date"))
    await user.click(calendar.first("button", "Next month"))
    await user.click(text="17")

    await user.select(dialog.first("combobox", re.compile("^Seat")), values=["Window"])
    await user.fill((dialog.first("slider", "Bags"), "2"), (dialog.first("checkbox", "Insurance"), "true"))
    await user.click(dialog.first("button", "BOOK"), expect="Trip booked")
    assert await apps.saved(site) == [
        {"city": "Bern", "day": "2030-06-17", "seat": "Window", "bags": 2, "insured": True}
    ]


@pytest.mark.slow
async def test_mui_date_typed_by_section_and_city_selected(user, site):
    await user.navigate(url=apps.mui(site), expect="New trip")
    dialog = await user.click(text="New trip")
    await user.select(dialog.first("combobox", "City"), values=["Zürich"])
    filled = await user.fill(*zip(dialog.all("spinbutton"), ["07", "04", "2031"], strict=True))
    assert "differs" not in filled.text
    await user.click(text="Book")
    assert await apps.saved(site) == [
        {"city": "Zürich", "day": "2031-07-04", "seat": "Aisle", "bags": 0, "insured": False}
    ]


@pytest.mark.slow
async def test_shoelace_menu_with_a_submenu(user, site):
    await user.navigate(url=apps.shoelace(site))
    menu = await user.click(text="Actions")
    assert [line.name for line in menu.all("menuitem")] == ["Rename", "Export", "Delete"]
    submenu = await user.hover(menu.first("menuitem", "Export"))
    await user.click(submenu.first("menuitem", "As CSV"))
    assert await apps.saved(site) == [{"action": "CSV"}]


async def test_shoelace_dialog_with_autocomplete_and_date(user, site):
    await user.navigate(url=apps.shoelace(site))
    dialog = await user.click(text="New trip")
    assert "modal" in dialog.first("dialog", "Book a trip").states
    await user.type(dialog.first("textbox", "City"), text="Ber")
    await user.click(text="Bern")
    await user.fill(
        (dialog.first("textbox", "Departure"), "2030-06-17"),
        (dialog.first("radio", "Flexible"), "true"),
        (dialog.first("slider", "Bags"), "2"),
        (dialog.first("switch", "Insurance"), "true"),
    )
    await user.select(dialog.first("combobox", "Seat"), values=["Window"])
    await user.click(dialog.first("button", "Book"), expect="Trip booked")
    assert await apps.saved(site) == [
        {"city": "Bern", "day": "2030-06-17", "seat": "Window", "fare": "Flexible", "bags": "2", "insured": "on"}
    ]
