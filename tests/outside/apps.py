"""Outside libraries and apps, served on a test site. Each function returns the URL to open.

The files in `hosts/` only mount the library's components and post their values to `/saved`.
"""

import functools
import json
import subprocess
from pathlib import Path

from tests.support import packages
from tests.support.service import eventually

HOSTS = Path(__file__).parent / "hosts"
MUI = (
    "react@19.1.0",
    "react-dom@19.1.0",
    "@mui/material@7.1.0",
    "@mui/x-date-pickers@8.5.0",
    "@emotion/react@11.14.0",
    "@emotion/styled@11.14.0",
    "dayjs@1.11.13",
    "esbuild@0.25.5",
)
APPS = ("swagger-ui-dist@5.27.1", "quill@2.0.3", "ag-grid-community@34.1.0")


async def saved(site):
    """All that the page has posted, once it has posted anything."""
    return [json.loads(request.body) for request in await eventually(lambda: site.received("/saved"))]


@functools.cache
def _mui_bundle():
    modules = packages.npm(*MUI)
    esbuild = next(modules.glob("@esbuild/*/bin/esbuild"))
    command = [esbuild, HOSTS / "mui.jsx", "--bundle", "--minify", "--jsx=automatic", "--log-level=error"]
    return subprocess.run(command, env={"NODE_PATH": str(modules)}, check=True, stdout=subprocess.PIPE).stdout


def _host(site, name, *specs):
    site.folders["/npm/"] = packages.npm(*specs)
    return site.page((HOSTS / f"{name}.html").read_text(), f"/{name}")


def mui(site):
    site.routes["/mui.js"] = (200, {"Content-Type": "text/javascript"}, _mui_bundle())
    return site.page('<!doctype html><title>Trips</title><div id="root"></div><script src="/mui.js"></script>', "/mui")


def shoelace(site):
    return _host(site, "shoelace", "@shoelace-style/shoelace@2.20.1")


def swagger_ui(site):
    return _host(site, "swagger-ui", *APPS)


def quill(site):
    return _host(site, "quill", *APPS)


def ag_grid(site):
    return _host(site, "ag-grid", *APPS)
