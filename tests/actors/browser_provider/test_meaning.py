"""A ref is refused once its element or row no longer says what the agent was told."""

import json
import queue
import re

import pytest

from tests.support.shared import SharedSession

# As a framework does with index keys: the elements stay, and get other data.
LIST = """<div id=list></div><script>
const ROW = {table: "<tr><td>CELLS</td><td><button>Delete</button></td></tr>", items: "<li><span>CELLS</span> "
  + "<ul><li><button>Edit</button></li><li><button>Delete</button></li></ul></li>", divs: "<div><b>CELLS</b>"
  + "<div><button>Delete</button></div></div>"}[SHAPE];
let data = DATA;
list.innerHTML = (SHAPE == "table" ? "<table>" : "<div>") + data.map((cells) => ROW.replace("CELLS",
  cells.map(() => "<i></i>").join(" "))).join("");
const rows = [...list.querySelectorAll(":scope > div > *, tr")];
function show(next) {
  data = next;
  rows.forEach((row, index) => data[index] ? row.querySelectorAll("i").forEach((cell, at) => {
    if (cell.textContent != data[index][at]) cell.textContent = data[index][at] }) : row.remove());
}
rows.forEach((row, index) => [...row.querySelectorAll("button")].at(-1).onclick = () => {
  tell(data[index].join()); show(data.toSpliced(index, 1)) });
show(data);
new EventSource("/next").onmessage = (event) => { event.target.close(); show(JSON.parse(event.data)); tell("changed") };
</script>"""
PEOPLE = [["Ada", "Admin"], ["Bo", "Guest"], ["Cy", "Guest"]]


@pytest.fixture(scope="module")
def agent(reins):
    with SharedSession(reins.connect("--headless", "--grants.script=allow")) as shared:
        yield shared


class People:
    def __init__(self, pages, site):
        self._pages, self._next = pages, queue.Queue()
        site.routes["/next"] = lambda _: (200, {"Content-Type": "text/event-stream"}, f"data: {self._next.get()}\n\n")

    async def open(self, data, shape="table"):
        page = await self._pages.open(LIST.replace("SHAPE", repr(shape)).replace("DATA", json.dumps(data)))
        return re.findall(r'button "Delete" \[ref=(\w+)', page.text)

    async def change(self, data):
        """Between two calls."""
        self.release(data)
        await self._pages.were_told("changed")

    def release(self, data=()):
        self._next.put(json.dumps(data))


@pytest.fixture
def people(pages, site):
    listed = People(pages, site)
    yield listed
    listed.release()


@pytest.mark.parametrize("shape", ["table", "items", "divs"])
async def test_a_ref_does_not_follow_its_row_to_another_person(agent, pages, people, shape):
    ada, bo, _ = await people.open(PEOPLE, shape)
    reply = await agent.ok("click", ref=ada)
    assert (await agent.fails("STALE_REF", "click", ref=bo))["outcome"] == "not_delivered"
    assert bo not in (await agent.ok("snapshot")).text
    await agent.fails("STALE_REF", "click", ref=bo)
    await agent.ok("click", ref=re.findall(r'^(?:\+ )?button "Delete" \[ref=(\w+)', reply.text, re.M)[0])
    await pages.were_told("Ada,Admin", "Bo,Guest")


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ([["Ada"], ["Bo"]], [["Ada Lee"], ["Bo"]]),
        ([["User 12", "Admin"], ["User 13", "Guest"]], [["User 47", "Admin"], ["User 48", "Guest"]]),
        ([["1001", "Tea"], ["1002", "Jam"]], [["1003", "Tea"], ["1004", "Jam"]]),
        ([["7"], ["8"]], [["9"], ["10"]]),
        ([["Ada", "#12"], ["Bo", "#13"]], [["Ada", "#14"], ["Bo", "#13"]]),
        ([["Ada", "Bo"], ["Cy", "Di"]], [["Bo", "Ada"], ["Cy", "Di"]]),
        ([["Invoice 12"]], [["Invoice 13"]]),
        ([["101", "Open"], ["102", "Paid"]], [["111", "Open"], ["112", "Paid"]]),
        ([["4821", "Open"], ["977", "Paid"]], [["9313", "Open"], ["12", "Paid"]]),
        ([["1", "User 12"], ["2", "User 13"]], [["1", "User 13"], ["2", "User 14"]]),
        ([["2030-01-02", "Tea", "$4"], ["2030-01-03", "Jam", "$5"]], [["2030-02-11", "Tea", "$6"], ["", "Jam", "$5"]]),
        ([["Database", "10.0.0.2"], ["Web", "10.0.0.3"]], [["Database", "10.0.1.8"], ["Web", "10.0.0.3"]]),
    ],
)
async def test_a_row_that_changed_between_calls_is_refused(agent, pages, people, was, now):
    first, *_ = await people.open(was)
    await people.change(now)
    await agent.fails("STALE_REF", "click", ref=first)
    assert pages.told == ["changed"]


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ([["Ada", "5"], ["Bo", "7"]], [["Ada", "6"], ["Bo", "8"]]),
        ([["Ada", "59 seconds ago"], ["Bo", "just now"]], [["Ada", "1 minute ago"], ["Bo", "3 s ago"]]),
        ([["00:59", "User 12"], ["00:59", "User 13"]], [["01:00", "User 12"], ["01:00", "User 13"]]),
        ([["User 12 · 1 like"], ["User 13 · 1 like"]], [["User 12 · 2 likes"], ["User 13 · 1 like"]]),
        ([["Ada", "Views 1041"], ["Bo", "Views 2"]], [["Ada", "Views 1042"], ["Bo", "Views 2"]]),
        ([["1200", "points", "Ada"], ["900", "points", "Bo"]], [["1203", "points", "Ada"], ["901", "points", "Bo"]]),
        ([["Votes 5", "Ada"], ["Votes 9", "Bo"]], [["Votes 6", "Ada"], ["Votes 9", "Bo"]]),
        ([["Job", "1", "5", "%"], ["Job", "2", "5", "%"]], [["Job", "1", "60", "%"], ["Job", "2", "7", "%"]]),
        ([["Ada", "5"]], [["Ada", "99"]]),
        ([["Ada", ""], ["Bo", ""]], [["Ada", "New"], ["Bo", ""]]),
    ],
)
async def test_a_counter_that_ticks_does_not_block_its_row(agent, pages, people, was, now):
    first, *_ = await people.open(was)
    await people.change(now)
    await agent.ok("click", ref=first)
    await pages.were_told("changed", ",".join(now[0]))


async def test_an_edited_row_keeps_its_refs_once_the_agent_has_heard(agent, pages, people):
    ada, *_ = await people.open(PEOPLE)
    await people.change([["Ada", "Owner"], *PEOPLE[1:]])
    await agent.fails("STALE_REF", "click", ref=ada)
    assert "Owner" in (await agent.ok("find", text="Ada")).text
    await agent.ok("click", ref=ada)
    await pages.were_told("changed", "Ada,Owner")


async def test_a_row_keeps_its_refs_when_the_agent_changes_its_status(agent, pages):
    row = "<li><i>{}</i> <b>{}</b> <button onclick=\"parentNode.firstChild.innerText = 'Busy'\">Start</button> <a {}"
    link = "href=# onclick=\"tell('logs')\">Logs</a>"
    page = await pages.open(row.format("Stopped", "web", link) + row.format("Running", "mail", link))
    assert "Logs" not in (await agent.ok("click", ref=page.ref('"Start"'))).text
    await agent.ok("click", ref=page.ref('"Logs"'))
    await pages.were_told("logs")


async def test_shared_first_words_do_not_make_another_row_an_edit(agent, people):
    bo, _ = await people.open([["Customer", "Bo"], ["Customer", "Cy"]])
    await people.change([["Customer", "Di"], ["Customer", "Cy"]])
    await agent.ok("snapshot")
    await agent.fails("STALE_REF", "click", ref=bo)


async def test_a_row_that_is_recycled_as_the_mouse_comes_is_not_pressed(agent, pages, people):
    await pages.park_mouse()
    ada, *_ = await people.open(PEOPLE)
    await agent.ok("eval_js", expression="list.onmouseover = () => show([['Di', 'Guest'], ['Ed', 'Guest']])")
    assert (await agent.fails("STALE_REF", "click", ref=ada))["outcome"] == "not_delivered"
    await agent.ok("eval_js", expression="await tell('end')")
    assert pages.told == ["end"]


@pytest.mark.parametrize(
    ("was", "now", "is_same"),
    [
        ("Delete", "Delete all", False),
        ("Pay $10", "Pay $100", False),
        ("Delete invoice 12", "Delete invoice 47", False),
        ("Cart (2)", "Cart (3)", True),
        ("Skip in 5 s", "Skip in 4 s", True),
    ],
)
async def test_a_renamed_element_is_refused_until_the_agent_has_heard(agent, pages, people, was, now, is_same):
    page = await pages.open(f"""<button id=b onclick="tell(innerText)">{was}</button><script>
      new EventSource("/next").onmessage = (e) => {{ e.target.close(); b.innerText = "{now}"; tell("changed") }}
      </script>""")
    await people.change([])
    if not is_same:
        assert now in (await agent.fails("STALE_REF", "click", ref=page.ref("button")))["message"]
        await agent.ok("snapshot")
    await agent.ok("click", ref=page.ref("button"))
    await pages.were_told("changed", now)
