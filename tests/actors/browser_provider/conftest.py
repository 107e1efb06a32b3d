import json

import pytest

from tests.support.service import eventually

# `tell(value)` reports to the page's own server, which is what tests judge by.
PRELUDE = """<!doctype html><title>Test</title><script>
let told = 0;
const tell = (value) => fetch("/told", {method: "POST", body: JSON.stringify([performance.timeOrigin + performance.now(), told++, value])});
const $ = (selector) => document.querySelector(selector);
</script>"""  # noqa: E501


class Pages:
    def __init__(self, agent, site):
        self._agent = agent
        self._site = site

    def serve(self, html, host=None):
        return self._site.page(PRELUDE + html, host=host)

    async def open(self, html):
        return await self._agent.ok("navigate", url=self.serve(html))

    async def park_mouse(self):
        """For a page that reacts to the mouse's coming: an earlier test may have left it there."""
        await self.open("")
        await self._agent.ok("hover", x=900, y=600)

    @property
    def told(self):
        return [entry[2] for entry in sorted(json.loads(request.body) for request in self._site.received("/told"))]

    async def were_told(self, *values):
        await eventually(lambda: len(self.told) >= len(values), within_s=10)
        assert self.told == list(values)


@pytest.fixture
def pages(agent, site):
    return Pages(agent, site)
