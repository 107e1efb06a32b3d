"""The race works on Reins alone, and a wrong result never becomes a figure."""

import re
from contextlib import closing

from tests.bench import race, report
from tests.bench.own import Reins
from tests.bench.pages import RaceSite
from tests.bench.rows import STEPS

ROWS = {row.key: row for row in STEPS}


class Faulty(Reins):
    fault = None

    async def act(self, fields, ref, wording):
        if self.fault == "skips a field":
            fields = fields[:-1]
        text = await super().act(fields, ref, wording)
        if self.fault == "clicks twice" and wording.startswith("Shipment"):
            self.saw(await self.call("browser_click", ref=ref))
        return re.sub("left as K", "left as ", text) if self.fault == "hides the result" else text


async def test_right_steps_give_figures_and_wrong_ones_do_not(reins, tmp_path):
    who = Faulty(tmp_path, reins)
    with closing(RaceSite()) as site:

        async def timed(key, fault=None):
            who.fault = fault
            return race.figures(ROWS[key], await race.race(ROWS[key], [who], site, repeats=1))

        async with who.session():
            for key in ("click", "form", "screenshot", "task-edit"):
                times, calls, sizes = await timed(key)
                assert times.wrong == {}
                assert times.values["reins"] > 0 and sizes.values["reins"] > 0
                assert calls.values["reins"] == 1 or key == "task-edit"

            for key, fault, problem in (
                ("form", "skips a field", "the server got '' for Company"),
                ("click", "clicks twice", "Wrong result"),
                ("click", "hides the result", "the reply does not show"),
            ):
                times, _, _ = await timed(key, fault)
                assert times.values == {} and times.met is None
                assert problem in report.markdown([times], {})


def test_reins_is_compared_with_the_best_right_way_of_the_best_peer():
    def trial(ms, wrong=""):
        return race.Trial("", ms, [1], [1000], wrong)

    trials = {
        "reins": [trial([9, 10, 50])],
        "tuned": [trial([40]), trial([15])],
        "devtools": [trial([1], "saw nothing"), trial([90])],
    }
    times, _, _ = race.figures(ROWS["click"], trials)
    assert times.values == {"reins": 10, "tuned": 15, "devtools": 90}
    assert (times.ratio, times.met, times.wrong) == (1.5, False, {})
