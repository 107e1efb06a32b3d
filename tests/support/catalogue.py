"""Look-alike records, and an editor for one of them. The server keeps what was opened and saved."""

import random

KINDS = ("Invoice", "Credit note", "Statement")
REGIONS = ("North", "South", "East", "West")

EDITOR = """<!doctype html><title>Customers</title><h1>Customers</h1>
<table>%s</table>
<dialog><h2></h2><p id="view">A customer since 2019. <button onclick="edit()">Edit</button></p>
<form hidden><label>Contact name <input name="contact" value="Old name"></label>
<label>Phone <input name="phone" value="000"></label>
<button type="button" onclick="review.hidden = false; this.hidden = true">Confirm</button>
<p id="review" hidden>These changes are ready. <button>Save</button></p></form>
<p id="stored" hidden>Stored. <button onclick="finish()">Close</button></p></dialog>
<p role="status"></p>
<script>
const $ = (selector) => document.querySelector(selector);
function show(name) { $("h2").textContent = name; $("dialog").showModal(); }
function edit() { view.hidden = true; $("form").hidden = false; }
function finish() { $("dialog").close(); $("[role=status]").textContent = "The customer is up to date"; }
$("form").onsubmit = async (event) => {
  event.preventDefault();
  const body = new URLSearchParams([["customer", $("h2").textContent], ...new FormData($("form"))]);
  await fetch("/save", {method: "POST", body});
  $("form").hidden = true;
  stored.hidden = false;
};
</script>"""


def records(site, count, seed):
    """A task to open one of `count` records, and the number that the server should then be asked for."""
    chance = random.Random(seed)
    names = [
        f"{KINDS[number % 3]} {40000 + number // 12}, {REGIONS[number // 3 % 4]} office" for number in range(count)
    ]
    chance.shuffle(names)
    buttons = "".join(
        f'<li><button name="n" value="{number}" aria-label="Open {name}">Open</button>'
        for number, name in enumerate(names)
    )
    page = f'<!doctype html><title>Records</title><input type="search" aria-label="Search"><form action="/record"><ul>{buttons}'  # noqa: E501
    site.routes["/record"] = lambda request: f"<h1>Details of {names[int(request.query['n'])]}</h1>"
    wanted = chance.randrange(count)
    task = {"goal": f'Click "Open {names[wanted]}".', "startUrl": site.page(page), "expectedText": "Details of"}
    return task, str(wanted)


def editor(site, seed):
    """A task to change two fields of a customer, and the form that the server should then be sent."""
    chance = random.Random(seed)
    names = [f"Customer {number}" for number in chance.sample(range(100, 1000), 8)]
    rows = "".join(f"""<tr><td>{name}<td><button onclick="show('{name}')">Open</button>""" for name in names)
    wanted = {"customer": chance.choice(names), "contact": f"Contact {seed} Ø", "phone": str(chance.randrange(10**7))}
    task = {
        "goal": f'Click "Open" for "{wanted["customer"]}". Click "Edit". Click "Confirm". Click "Save". Click "Close".',
        "startUrl": site.page(EDITOR % rows),
        "values": {"contact name": wanted["contact"], "phone": wanted["phone"]},
        "expectedText": "The customer is up to date",
    }
    return task, wanted
