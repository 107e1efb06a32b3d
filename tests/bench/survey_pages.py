"""Pages that the engine was not tuned on: Git's manual, and Swagger UI, which is a React application."""

import json
from pathlib import Path
from typing import NamedTuple

from tests.support.packages import apt, npm
from tests.support.site import Site

GIT_MANUAL = Path("/usr/share/doc/git-doc")

# These pages lack a form, a dialog, a drop target and so on, so each gets this panel. It tells the server of each use.
KIT_CONTROLS = 10
KIT = """<div style="position:fixed;right:0;top:0;width:170px;z-index:9;background:#eee;padding:8px">
<script>const tell = (name, value) => fetch("/kit", {method: "POST", body: `${name}=${value}`});
document.cookie = "kit=crumb"; console.log("kit is ready")</script>
<button onclick="tell('click', 1); this.nextSibling.textContent = 'Kit clicked'">Kit button</button><p></p>
<button onmouseenter="tell('hover', 1)">Kit hover</button>
<input aria-label="Kit field" size=12 onchange="tell('field', this.value)"
  onkeydown="event.key == 'F2' && tell('key', 1)">
<input aria-label="Kit note" size=12 oninput="tell('note', this.value)">
<select aria-label="Kit list" onchange="tell('list', this.value)"><option>One<option>Two</select>
<input aria-label="Kit file" type=file onchange="tell('file', this.files[0].name)">
<button draggable=true ondragstart="event.dataTransfer.setData('text/plain', 'kit')">Kit source</button>
<button ondragover="return false" ondrop="event.preventDefault(); tell('drop', 1)">Kit target</button>
<button onclick="tell('dialog', confirm('Kit question'))">Kit dialog</button>
<a href="/kit.txt" download>Kit download</a></div>"""

_SWAGGER = """<!doctype html><title>API</title><link rel=stylesheet href=/swagger/swagger-ui.css><div id=app></div>
<script src=/swagger/swagger-ui-bundle.js></script>
<script>SwaggerUIBundle({url: "/api%d.json", dom_id: "#app", validatorUrl: null})</script>"""


class Page(NamedTuple):
    name: str
    path: str
    opening: str  # text near the top
    far: str  # text near the end
    control: str  # the text of one of its own controls,
    effect: str  # and what a click on that shows


PAGES = (
    Page("small doc", "/git-gc.html", "Cleanup unnecessary files", "Part of the", "git-reflog(1)", "Manage reflog"),
    Page("large doc", "/git-config.html", "Get and set", "worktree.guessRemote", "git-mailsplit(1)", "mbox splitter"),
    Page("small app", "/app5", "Read item 1", "Read item 5", "Read item 2", "Try it out"),
    Page("large app", "/app140", "Read item 1", "Read item 140", "Read item 2", "Try it out"),
)


def _api(operations):
    def operation(n):
        parameter = {"name": "id", "in": "query", "schema": {"type": "integer"}}
        responses = {"200": {"description": "The item"}}
        return {
            "summary": f"Read item {n}",
            "tags": [f"Group {n // 20}"],
            "parameters": [parameter],
            "responses": responses,
        }

    paths = {f"/items/{n}": {"get": operation(n)} for n in range(1, operations + 1)}
    return json.dumps({"openapi": "3.0.0", "info": {"title": "Items", "version": "1"}, "paths": paths})


def survey_site():
    apt("git-doc")
    site = Site()
    site.folders = {"/swagger/": npm("swagger-ui-dist@5.36.0") / "swagger-ui-dist", "/": GIT_MANUAL}
    site.routes["/kit.txt"] = (200, {"Content-Type": "text/plain"}, "kit content")
    for page in PAGES:
        if page.path.endswith(".html"):
            site.routes[page.path] = (GIT_MANUAL / page.path[1:]).read_text().replace("</body>", f"{KIT}</body>")
        else:
            operations = int(page.path.removeprefix("/app"))
            site.routes[page.path] = _SWAGGER % operations + KIT
            site.routes[f"/api{operations}.json"] = (200, {"Content-Type": "application/json"}, _api(operations))
    return site
