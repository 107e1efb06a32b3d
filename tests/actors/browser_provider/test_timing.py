import re
from pathlib import Path

from reins.actors.browser_provider import timing


def test_every_wait_is_in_the_table_and_read_when_it_is_used():
    sources = [path.read_text() for path in Path(timing.__file__).parent.rglob("*.py") if path.name != "timing.py"]
    assert re.findall(r"^\w+_M?S(?:_MIN)? = .*|.*timing import.*|^\w+ = .*\btiming\..*", "".join(sources), re.M) == []
    assert set(re.findall(r"\btiming\.(\w+)", "".join(sources))) == {name for name in vars(timing) if name.isupper()}


async def test_a_test_can_shorten_a_wait(own_reins, site):
    own_reins.set_timing(EXPECT_S=1)
    async with own_reins.connect("--headless") as agent:
        reply = await agent.ok("navigate", url=site.page("Here"), expect="Never")
    assert reply.text.endswith('! the expected text "Never" did not appear within 1 s')
