"""A site whose visitors sign in at a second origin, with a password and a code. It trades a PDF for a receipt."""

from html import escape

from .site import Site

PASSWORD = 'c0rrect "horse"&é'
CODE = "492817"
FIELD = "<style>input{position:fixed;left:0;top:200px;width:300px;height:50px}</style>"


def _redirect(url, cookie=None):
    return 303, {"Location": url} | ({"Set-Cookie": f"{cookie}; HttpOnly; Path=/"} if cookie else {}), ""


class Portal:
    def __init__(self):
        self.site, self.identity = Site(), Site("127.0.0.3")
        self.url = self.site.url()
        self.site.routes = {
            "/": self._home,
            "/back": lambda request: _redirect("/", f"member={request.query['ticket']}"),
            "/out": _redirect("/bye", "member=; Max-Age=0"),
            "/bye": "Signed out",
            "/filed": "<a href=/receipt>Receipt</a>",
            "/receipt": (200, {"Content-Disposition": "attachment; filename=receipt.txt"}, "Filed as 7"),
            "/elsewhere": _redirect(self.identity.url("/account")),
        }
        self.identity.routes = {
            "/login": "<form method=post action=/check><input name=password type=password aria-label=Password></form>",
            "/check": self._check,
            "/code": lambda request: _redirect(
                self.site.url("/back?ticket=ann") if request.form["code"] == CODE else "/login"
            ),
            "/account": "Balance: 100",
        }

    def _home(self, request):
        if "member=ann" not in (request.headers["Cookie"] or ""):
            return _redirect(self.identity.url("/login"))
        return """<h1>Hello Ann</h1><form method=post action=/filed enctype=multipart/form-data>
            <input type=file name=form aria-label=Form><button>Submit</button></form><a href=/out>Sign out</a>
            <script>document.write(`Visit ${localStorage.visits = +(localStorage.visits ?? 0) + 1}`)</script>"""

    def _check(self, request):
        if request.form["password"] != PASSWORD:
            return "Wrong password"
        form = "<form method=post action=/code><input name=code aria-label=Code></form>"
        return f"{FIELD}<title>{escape(PASSWORD)}</title><p>You sent {escape(PASSWORD)}</p>{form}"

    def close(self):
        self.site.close()
        self.identity.close()
