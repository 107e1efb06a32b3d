"""Seeded episodes of MiniWoB++, scored by the task's own page."""

import json

from tests.support import packages, pins
from tests.support.service import eventually

REWARD_WAIT_S = 10

# All that is added to a task's page. The reward is the raw one, before the page's discount for time taken.
ADDED = """<script>
{
  const { startEpisodeReal, endEpisode } = core;
  core.startEpisodeReal = () => {
    Math.seedrandom(`episode ${core.QueryString.seed}`); // alone, "1" and "11" would be the same key
    if (core.QueryString.timed === "False") core.EPISODE_MAX_TIME = 3600 * 1000;
    startEpisodeReal();
  };
  core.endEpisode = (...outcome) => {
    endEpisode(...outcome);
    navigator.sendBeacon("/reward" + location.search, JSON.stringify([WOB_RAW_REWARD_GLOBAL, WOB_REWARD_REASON]));
  };
}
</script>"""


class Task:
    def __init__(self, site, name):
        html = packages.pypi(pins.MINIWOB) / "miniwob/html"
        site.folders["/"] = html
        self._site = site
        self._url = site.page((html / f"miniwob/{name}.html").read_text() + ADDED, f"/miniwob/{name}.html")

    async def play(self, user, solve, seed, *, timed):
        """The page's reward, from -1 to 1, and its reason for it if it gives one."""
        cover = await user.navigate(url=f"{self._url}?seed={seed}&timed={timed}")
        await user.click(cover.first("clickable", "START"))
        await solve(user, await user.snapshot())
        return json.loads((await eventually(lambda: self._reports(seed), REWARD_WAIT_S))[0].body)

    def _reports(self, seed):
        return [request for request in self._site.received("/reward") if request.query["seed"] == str(seed)]
