"""The site that the race runs on. Its server makes up every code, so a reply can show one only by reading the page."""

import json
import secrets
import time
from html import escape

from tests.support.packages import MANUAL
from tests.support.site import Site

from .contestant import Field

FETCH_S = 0.08
TABLE_ROWS = 2000
CITIES = ("Oslo", "Lima", "Accra", "Hanoi", "Perth", "Quito", "Turin")
PRODUCTS = ("Kettle", "Teapot", "Grinder", "Scale", "Carafe", "Filter")
ADDRESS = (
    Field("textbox", "First name", "Test"),
    Field("textbox", "Last name", "Customer"),
    Field("textbox", "Email", "customer@example.com"),
    Field("textbox", "Phone", "555 0100"),
    Field("textbox", "Street", "1 Example Street"),
    Field("textbox", "City", "Oslo"),
    Field("textbox", "Postcode", "0150"),
    Field("textbox", "Company", "Example Ltd"),
)

STYLE = (
    "body{font:15px sans-serif;margin:24px}label{display:block;margin:6px 0}td,th{padding:2px 10px;text-align:left}"
    "#result{height:28px}nav a{margin-right:12px}"
)

# A result names a code and brings a new button. That button sends the page's own record of the clicks to the server.
SHIPPING = """<script>
const shipped = [];
document.addEventListener("click", async ({target}) => {
  if (target.id === "confirm") {
    await fetch("/confirm", {method: "POST", body: JSON.stringify(shipped)});
    result.textContent = "All confirmed";
  } else if (target.dataset.order) {
    const code = %s;
    shipped.push([target.dataset.order, code]);
    const button = `<button id=confirm>Confirm ${code}</button>`;
    result.innerHTML = `<span>Shipment ${shipped.length} left as ${code}</span> ${button}`;
  }
});
</script>"""
LOCAL_CODE = "'%s' + shipped.length"
FETCHED_CODE = "await (await fetch('/code', {method: 'POST'})).text()"

SAVING = """<script>
document.forms[0].onsubmit = async (event) => {
  event.preventDefault();
  const reply = await fetch("/code", {method: "POST", body: new URLSearchParams(new FormData(event.target))});
  result.textContent = `Saved as ${await reply.text()}`;
};
</script>"""


def document(title, body):
    links = "".join(f'<a href="/{name.lower()}">{name}</a>' for name in ("Shop", "Orders", "Account", "Help"))
    return (
        f'<!doctype html><html lang=en><title>{title}</title><link rel=icon href="data:,"><style>{STYLE}</style>'
        f"<nav>{links}</nav><main><h1>{title}</h1><p id=result></p>{body}</main>"
    )


def form(fields, button, action="", method="post", more=""):
    inputs = "".join(f'<label>{field.name} <input name="{field.name}"></label>' for field in fields)
    return f'<form method={method} action="{action}">{inputs}{more}<button>{button}</button></form>'


def table(rows, control):
    lines = "".join(
        f"<tr><td>{n}<td>{PRODUCTS[n % 6]}<td>{CITIES[n % 7]}<td>{n * 37 % 900 + 10}.00<td>{control(n)}"
        for n in range(1, rows + 1)
    )
    return f"<table><tr><th>Order<th>Product<th>City<th>Total<th>Action{lines}</table>"


class RaceSite(Site):
    def __init__(self):
        super().__init__()
        self.code = ""
        self.routes |= {
            "/orders": self._orders,
            "/code": self._slow_code,
            "/colour": lambda request: self._orders(request) + f"<style>html{{background:#{self.code[1:]}}}</style>",
            "/address": document("Address", form(ADDRESS, "Save") + SAVING),
            "/shop": document("Shop", form([Field("textbox", "Product", "")], "Search", "/results", "get")),
            "/results": self._results,
            "/product": self._product,
            "/checkout": document("Checkout", "<p>Where should it go?</p>" + form(ADDRESS, "Place order", "/placed")),
            "/placed": lambda request: document("Thank you", f"<p>Ordered as {self._new_code()}</p>"),
            "/desk": document("Desk", form([Field("textbox", "Clerk", "")], "Start work", "/queue")),
            "/queue": document("Open orders", table(300, lambda n: f'<a href="/order?n={n}">Edit {n}</a>')),
            "/order": self._order,
        }

    def manual(self, page):
        """The URL of a page of Python's manual."""
        self.folders["/python/"] = MANUAL
        return self.url(f"/python/{page}")

    def last(self, path):
        return next((request for request in reversed(self.requests) if request.path == path), None)

    def confirmed(self):
        request = self.last("/confirm")
        return request and [tuple(entry) for entry in json.loads(request.body)]

    def _new_code(self):
        self.code = f"K{secrets.token_hex(3).upper()}"
        return self.code

    def _slow_code(self, request):
        time.sleep(FETCH_S)
        return self._new_code()

    def _orders(self, request):
        code = self._new_code()
        orders = table(int(request.query.get("rows", 10)), lambda n: f"<button data-order={n}>Ship {n}</button>")
        script = SHIPPING % (FETCHED_CODE if "fetch" in request.query else LOCAL_CODE % code)
        return document("Orders", f"<p>Batch {code}</p>{orders}{script}")

    def _results(self, request):
        product = escape(request.query["Product"])
        items = "".join(f'<li><a href="/product?n={n}">{product} {n}</a> {n * 7}.00' for n in range(1, 25))
        return document("Results", f"<p>24 products match</p><ul>{items}</ul>")

    def _product(self, request):
        add = "await fetch('/code', {method: 'POST', body: location.search})"
        show = "result.innerHTML = 'In your cart. <a href=/checkout>Check out</a>'"
        button = f'<button onclick="(async () => {{ {add}; {show} }})()">Add to cart</button>'
        return document(f"Model {int(request.query['n'])}", f"<p>In stock</p>{button}")

    def _order(self, request):
        number = int(request.query["n"])
        more = (
            f"<input type=hidden name=n value={number}>"
            "<label>Carrier <select name=Carrier><option>Post<option>Courier<option>Freight</select></label>"
            "<label><input type=checkbox name=Insured> Insured</label>"
        )
        fields = [Field("textbox", "Note", "")]
        return document(f"Order {number}", "<p>Choose a carrier</p>" + form(fields, "Save", more=more) + SAVING)
