"""Outside libraries and apps, served on a test site. Each function returns the URL to open.

The files in `hosts/` only mount the library's components and post their values to `/saved`.
"""

import functools
import json
import subprocess
from pathlib import Path

from tests.support import packages, pins
from tests.support.service import eventually

HOSTS = Path(__file__).parent / "hosts"


async def saved(site):
    """All that the page has posted, once it has posted anything."""
    return [json.loads(request.body) for request in await eventually(lambda: site.received("/saved"))]


@functools.cache
def _mui_bundle():
    modules = packages.npm(*pins.MUI)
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
    return _host(site, "shoelace", *pins.SHOELACE)


def swagger_ui(site):
    return _host(site, "swagger-ui", *pins.APPS)


def quill(site):
    return _host(site, "quill", *pins.APPS)


def ag_grid(site):
    return _host(site, "ag-grid", *pins.APPS)
