"""A page whose server counts the clicks that really arrive."""

import threading

PAGE = """<title>Counter</title><p id=seen>0 clicks</p>
<button onclick="fetch('/count' + location.search, {method: 'POST', keepalive: true})
  .then(r => r.text()).then(n => seen.textContent = n + ' clicks')">Count</button>"""


class Counter:
    def __init__(self, site):
        self.site = site
        self.answering = threading.Event()  # clear it to keep a click in flight
        self.answering.set()
        site.routes["/counter"] = PAGE
        site.routes["/count"] = self._answer

    def _answer(self, request):
        self.answering.wait(20)
        return str(self.count(request.query["who"]))

    def count(self, who="me"):
        return sum(request.query["who"] == who for request in self.site.received("/count"))

    def url(self, who="me"):
        return self.site.url(f"/counter?who={who}")

    async def open(self, agent, who="me"):
        """The button's ref."""
        return (await agent.ok("navigate", url=self.url(who))).ref('button "Count"')
