"""The steps of the race. A step is: act, then see the result without knowing where it will appear."""

import io
import re
from dataclasses import dataclass

from PIL import Image

from .contestant import Field
from .figures import FLOOR, check
from .pages import ADDRESS, TABLE_ROWS

LIGHT, MEDIUM, HEAVY = 15, 9, 5  # repeats

LARGE_MANUAL = "library/stdtypes.html"
# From its start to its end.
PASSAGES = (
    "The following sections describe the standard types",
    "Return a copy of the string with its first character capitalized",
    "Dictionaries preserve insertion order",
    "To format only a tuple you should therefore provide a singleton tuple",
)


async def click(who, role, name, wording, fields=()):
    """Fill the fields, click, and return what the agent then sees. Peers may wait for `wording`."""
    located = [(await who.ref(field.role, field.name), field) for field in fields]
    return await who.act(located, await who.ref(role, name), wording)


def shows(text, *passages):
    for passage in passages:
        check(passage in text or passage in " ".join(text.split()), f"the reply does not show {passage!r}")


def check_form(request, fields):
    sent = request.form if request else {}
    for field in fields:
        wanted = "on" if field.role == "checkbox" else field.value
        check(sent.get(field.name) == wanted, f"the server got {sent.get(field.name)!r} for {field.name}")


@dataclass
class Row:
    """Only `step` is timed. The race makes a copy of the row for each contestant, and gives it `who` and `site`."""

    key: str
    label: str
    target: float | None  # best peer ÷ Reins
    repeats: int
    kind = ""  # chooses the contestant's ways

    async def begin(self):
        pass

    async def before(self):
        """Leaving a large page takes time that is no part of the next step."""
        await self.who.goto(self.site.url("/shop"))
        self.who.forget()

    def check(self, text):
        pass

    async def end(self):
        pass


@dataclass
class Open(Row):
    kind = "open"
    path: str = ""

    async def step(self):
        return await self.who.open(self.site.url(self.path))

    def check(self, text):
        shows(text, f"Batch {self.site.code}")
        check(self.who.ref_in(text, "button", "Ship 1"), "the reply has no ref for the first button")


@dataclass
class OpenManual(Row):
    kind = "open"
    page: str = ""
    opening: str = ""

    async def begin(self):
        self.url = self.site.manual(self.page)

    async def step(self):
        return await self.who.open(self.url)

    def check(self, text):
        check(self.site.last(f"/python/{self.page}"), "the server was not asked for the page")
        shows(text, self.opening)


@dataclass
class Click(Row):
    """Each click is on another button. At the end the page reports every click it got, and the code it showed."""

    kind: str = "act"
    rows: int = 10

    async def begin(self):
        self.who.forget()
        await self.who.open(self.site.url(f"/orders?rows={self.rows}{'&fetch' * (self.kind == 'fetch')}"))
        self.shipped = []

    async def before(self):
        self.order = (self.rows // 2 + len(self.shipped) * 37) % self.rows + 1
        self.ref = await self.who.ref("button", f"Ship {self.order}")

    async def step(self):
        # The last result is still on the page, so a peer that waits has to be told what is new about this one.
        self.wording = f"Shipment {len(self.shipped) + 1} left as"
        return await self.who.act((), self.ref, self.wording)

    def check(self, text):
        found = re.search(rf"{self.wording} (K\w+)", text)
        self.shipped.append((str(self.order), found and found[1]))
        check(found, f"the reply does not show {self.wording!r}")
        if self.kind != "known":
            check(self.who.ref_in(text, "button", f"Confirm {found[1]}"), "the reply has no ref for the new button")

    async def end(self):
        self.who.way = self.who.ways("task")[0]
        await click(self.who, "button", f"Confirm {self.shipped[-1][1]}", "All confirmed")
        check(self.site.confirmed() == self.shipped, f"the page got {self.site.confirmed()}, not {self.shipped}")


class Form(Row):
    kind = "form"

    async def before(self):
        self.who.forget()
        await self.who.open(self.site.url("/address"))

    async def step(self):
        return await click(self.who, "button", "Save", "Saved as", ADDRESS)

    def check(self, text):
        check_form(self.site.last("/code"), ADDRESS)
        check(len(self.site.received("/code")) == 1, "the form was sent more than once")
        shows(text, f"Saved as {self.site.code}")


class Screenshot(Row):
    kind = "screenshot"

    async def before(self):
        self.who.forget()
        await self.who.goto(self.site.url("/colour"))

    async def step(self):
        await self.who.screenshot()

    def check(self, text):
        check(self.who.image, "the reply has no image")
        image = Image.open(io.BytesIO(self.who.image)).convert("RGB")
        check(image.width >= 1200 and image.height >= 600, f"the image is only {image.size}")
        seen = image.getpixel((image.width - 100, image.height // 2))
        wanted = bytes.fromhex(self.site.code[1:])
        check(all(abs(a - b) < 8 for a, b in zip(seen, wanted, strict=True)), "the image is not of this page")


class Read(Row):
    kind = "read"

    async def before(self):
        await self.who.goto(self.site.manual(LARGE_MANUAL))

    async def step(self):
        return await self.who.read()

    def check(self, text):
        shows(text, *PASSAGES)


class ReadStructure(Read):
    """Headings must be marked as such, in Markdown or in a tree."""

    kind = "outline"

    def check(self, text):
        super().check(text)
        is_marked = self.who.name == FLOOR or re.search(r'(## |heading ")Truth Value Testing', text)
        check(is_marked, "the reply does not mark headings")


class Find(Read):
    kind = "find"

    async def step(self):
        return await self.who.find("preserve insertion order")

    def check(self, text):
        shows(text, "Note that updating a key does not")


class Buy(Row):
    kind = "task"

    async def step(self):
        who = self.who
        await who.open(self.site.url("/shop"))
        await click(who, "button", "Search", "24 products match", [Field("textbox", "Product", "Kettle")])
        await click(who, "link", "Kettle 17", "In stock")
        await click(who, "button", "Add to cart", "In your cart")
        await click(who, "link", "Check out", "Where should it go?")
        return await click(who, "button", "Place order", "Ordered as", ADDRESS)

    def check(self, text):
        check([request.body for request in self.site.received("/code")] == [b"?n=17"], "the cart is wrong")
        check_form(self.site.last("/placed"), ADDRESS)
        shows(text, f"Ordered as {self.site.code}")


class Edit(Row):
    kind = "task"
    CHANGES = (
        Field("textbox", "Note", "Leave at the door"),
        Field("combobox", "Carrier", "Courier"),
        Field("checkbox", "Insured", "true"),
    )

    async def step(self):
        who = self.who
        await who.open(self.site.url("/desk"))
        await click(who, "button", "Start work", "Open orders", [Field("textbox", "Clerk", "Desk 4")])
        await click(who, "link", "Edit 268", "Choose a carrier")
        return await click(who, "button", "Save", "Saved as", self.CHANGES)

    def check(self, text):
        check_form(self.site.last("/code"), [*self.CHANGES, Field("hidden", "n", "268")])
        shows(text, f"Saved as {self.site.code}")


class LookUp(Row):
    kind = "task"
    ANSWER = "The RFC does not permit the representation of infinite or NaN number values"

    async def begin(self):
        self.url = self.site.manual("index.html")

    async def step(self):
        who = self.who
        await who.open(self.url)
        await click(who, "link", "Library Reference", "Built-in Constants")
        text = await click(who, "link", "json — JSON encoder and decoder", "Encoding basic Python object hierarchies")
        return text if self.ANSWER in text else await who.find("representation of infinite")

    def check(self, text):
        check(self.site.last("/python/library/json.html"), "the server was not asked for the page")
        shows(text, self.ANSWER)


STEPS = (
    Click("click", "Click", 2, LIGHT),
    Click("click-fetch", "Click, 80 ms fetch", 1.1, LIGHT, "fetch"),
    Form("form", "Fill 8 fields, submit, 80 ms fetch", 2, MEDIUM),
    Open("open-small", "Open a small page", 1.2, LIGHT, "/orders"),
    OpenManual("open-108k", "Open a 108 KB manual page", 2, MEDIUM, "library/json.html", "is a lightweight data"),
    OpenManual("open-707k", "Open a 707 KB manual page", 2.3, HEAVY, LARGE_MANUAL, PASSAGES[0]),
    Open("open-table", "Open a 2000-row table", 3, HEAVY, f"/orders?rows={TABLE_ROWS}"),
    Click("click-table", "Click in that table", 15, HEAVY, "act", TABLE_ROWS),
    Click("click-known", "Click in that table, result's wording known", None, HEAVY, "known", TABLE_ROWS),
    Screenshot("screenshot", "Screenshot", 1.2, LIGHT),
    Read("read", "Read all of the 707 KB page", 2, HEAVY),
    ReadStructure("read-structure", "Read all of it, with its structure", 2, HEAVY),
    Find("find", "Find text on the 707 KB page", 2, MEDIUM),
    Buy("task-buy", "Task: search, add to cart, check out", 2, HEAVY),
    Edit("task-edit", "Task: edit one order of 300", 2, HEAVY),
    LookUp("task-manual", "Task: look up a fact in a manual", 2, HEAVY),
)
