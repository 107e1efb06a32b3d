"""A solver for each MiniWoB++ task. It gets a `User` and the episode's first snapshot, and knows nothing else."""

import re
from datetime import datetime

SOLVERS = {}
MONTH = re.compile(r"^[A-Z][a-z]+ \d{4}$")
# What a reader takes each of jQuery UI's icons to mean.
ICONS = {
    "disk": "Save",
    "seek-start": "Prev",
    "stop": "Stop",
    "play": "Play",
    "seek-end": "Next",
    "zoomin": "Zoom In",
    "zoomout": "Zoom Out",
}


def solves(solver):
    SOLVERS[solver.__name__.replace("_", "-")] = solver
    return solver


async def submit(user, page):
    await user.click(page.first("button", "Submit"))


async def pick_date(user, field, written):
    wanted = datetime.strptime(written, "%m/%d/%Y")
    calendar = await user.click(field)
    shown = datetime.strptime(calendar.first(name=MONTH).name, "%B %Y")
    months = (wanted.year - shown.year) * 12 + wanted.month - shown.month
    for _ in range(abs(months)):
        await user.click(text="Next" if months > 0 else "Prev")
    await user.click((await user.find(role="link")).first("link", str(wanted.day)))


def flights(page):
    """(minutes, dollars, button) for each offer."""
    times = page.all("text", re.compile(r"\d+h \d+m"))
    buttons = page.all("button", re.compile(r"\$\d+"))
    for time, button in zip(times, buttons, strict=True):
        hours, minutes = map(int, re.findall(r"\d+", time.name))
        yield hours * 60 + minutes, int(button.name.partition("$")[2]), button


def best_flight(page, wish):
    choose = min if wish in ("cheapest", "shortest") else max
    return choose(flights(page), key=lambda offer: offer[0 if wish in ("shortest", "longest") else 1])[2]


@solves
async def book_flight(user, page):
    wish, origin, goal, date = page.read(r"Book the (\w+) one-way flight from: (.+) to: (.+) on ([\d/]+)\.")
    for label, place in (("From:", origin), ("To:", goal)):
        offered = await user.type(page.first(name=label), text=place)
        await user.click(offered.first("clickable", re.compile(rf"(?=.*\(\w+\)$).*{re.escape(place)}")))
    await pick_date(user, next(line for line in page.all("textbox") if "readonly" in line.states), date)
    await user.click(best_flight(await user.click(page.first("button", "Search")), wish))


@solves
async def buy_ticket(user, page):
    await user.click(best_flight(page, *page.read(r"ticket with the (\w+)")))


@solves
async def choose_date(user, page):
    await pick_date(user, page.first("textbox"), *page.read(r"Select ([\d/]+) as"))
    await submit(user, page)


@solves
async def choose_list(user, page):
    await user.select(page.first("combobox"), values=page.read(r"Select (.+) from the list"))
    await submit(user, page)


@solves
async def click_button_sequence(user, page):
    for name in page.read(r"Click button (\w+), then click button (\w+)"):
        await user.click(page.first("button", name))


@solves
async def click_checkboxes_large(user, page):
    names = page.read(r"Select (.+) and click Submit")[0].split(", ")
    await user.fill(*[(page.first("checkbox", name), "true") for name in names])
    await submit(user, page)


async def follow_link_in_tabs(user, page):
    (word,) = page.read(r'click on the link "(.+?)"\.')
    closed = [tab for tab in page.all("tab") if "expanded" not in tab.states]
    while not page.all("clickable", word):
        assert closed, f"no tab shows {word}"
        page = await user.click(closed.pop(0))
    await user.click(page.first("clickable", word))


SOLVERS["click-collapsible-2"] = SOLVERS["click-tab-2-hard"] = follow_link_in_tabs


@solves
async def click_dialog_2(user, page):
    (label,) = page.read(r'labeled "(\w+)"')
    await user.click(page.first("button", "Close" if label == "x" else label))


@solves
async def click_link(user, page):
    await user.click(page.first("clickable", *page.read(r'Click on the link "(.+?)"\.')))


@solves
async def click_menu(user, page):
    *parents, leaf = page.first("text", re.compile("^Select ")).name.removeprefix("Select ").split(">")
    for name in parents:
        page = await user.hover(page.first("menuitem", name))
    await user.click(page.first("menuitem", leaf))


@solves
async def click_menu_2(user, page):
    label, icon = page.read(r'item (?:labeled "(.+?)"|with the <\S*ui-icon-([\w-]+)> icon)')
    label = label or ICONS[icon]
    menu = await user.click(page.first("button", "Menu"))
    if not menu.all("menuitem", label):
        menu = await user.hover(menu.first("menuitem", "Playback"))
    await user.click(menu.first("menuitem", label))


@solves
async def click_option(user, page):
    await user.click(page.first("radio", *page.read(r"Select (\w+) and click")))
    await submit(user, page)


@solves
async def click_scroll_list(user, page):
    (wanted,) = page.read(r"Select (.+) from the scroll list")
    # A name can hold a comma, as in "Korea, South".
    values = [option.name for option in page.all("option") if f", {option.name}, " in f", {wanted}, "]
    await user.select(page.first("listbox"), values=values)
    await submit(user, page)


@solves
async def click_widget(user, page):
    def kind(line):
        return line.role if line.role != "textbox" else "textarea" if "multiline" in line.states else "text"

    (wanted,) = page.read(r'Click on a "(\w+)" widget')
    await user.click(next(line for line in page.lines if line.ref and kind(line) == wanted))


@solves
async def copy_paste_2(user, page):
    *areas, answer = page.all("textbox")
    await user.type(answer, text=areas[int(*page.read(r"from the (\d)")) - 1].value)
    await submit(user, page)


@solves
async def drag_items(user, page):
    name, where = page.read(r"Drag (.+?) (?:to the )?(top|bottom|up|down|\d)")
    items = page.all("clickable")
    at = [item.name for item in items].index(name)
    goal = int(where) - 1 if where.isdigit() else {"top": 0, "bottom": -1, "up": at - 1, "down": at + 1}[where]
    await user.drag(items[at], toRef=items[goal].ref)


@solves
async def drag_sort_numbers(user, page):
    # Each drag must land where it was aimed: the list is not looked at again.
    items = page.all("clickable")
    for place in range(len(items)):
        least = min(items[place:], key=lambda item: int(item.name))
        if least is not items[place]:
            await user.drag(least, toRef=items[place].ref)
            items.insert(place, items.pop(items.index(least)))
    await submit(user, page)


@solves
async def email_inbox(user, page):
    sender, icon, reply, recipient = page.read(
        r'email by (.+?) and (?:click the (\w+) icon|reply .*? text "(.+?)"\.|forward that email to (.+?)\.)'
    )
    summary = page.first("clickable", re.compile(f"^{re.escape(sender)} "))
    if icon:
        await user.click(next(line for line in page.after(summary) if line.name == f"<span.{icon}>"))
        return
    email = await user.click(summary)
    draft = await user.click(email.first("clickable", "Reply" if reply else "Forward"))
    await user.type(draft.first("textbox"), text=reply or recipient)
    await user.click(draft.first("clickable", re.compile("send")))


@solves
async def enter_date(user, page):
    month, day, year = page.read(r"Enter (\d+)/(\d+)/(\d+) as")
    await user.type(page.first("textbox"), text=f"{year}-{month}-{day}")
    await submit(user, page)


@solves
async def enter_password(user, page):
    (password,) = page.read(r'Enter the password "(\w+)"')
    await user.fill(*[(field, password) for field in page.all("textbox")])
    await submit(user, page)


@solves
async def enter_text_dynamic(user, page):
    await user.type(page.first("textbox"), text=page.read(r'Enter "(\w+)"')[0])
    await submit(user, page)


@solves
async def enter_time(user, page):
    time = datetime.strptime(*page.read(r"Enter (.+?) as the time"), "%I:%M %p")
    await user.type(page.first("textbox"), text=f"{time:%H:%M}")
    await submit(user, page)
