"""What the front gets from the provider, before it renders it."""

import msgspec

from reins.protocol.observations import Change, Line, Observation

RECORD = """
import sys
if "reins.actors.mcp_front" in sys.orig_argv:
    import msgspec
    from reins.actors.runtime import rendering

    def record(observation, render=rendering.reply_text):
        open({path!r}, "wb").write(msgspec.msgpack.encode(observation))
        return render(observation)

    rendering.reply_text = record
"""
PAGE = """<button onclick="this.after(Object.assign(document.createElement('h1'), {innerText: 'Paid'}))">Pay</button>
<input aria-label=City><a href=/next>Next</a>"""


async def test_an_action_gives_its_target_and_its_changes_as_data(own_reins, site, tmp_path):
    own_reins.run_at_start(RECORD.format(path=str(tmp_path / "last")))
    async with own_reins.connect("--headless") as agent:

        async def observe(tool, **arguments):
            await agent.ok(tool, **arguments)
            return msgspec.msgpack.decode((tmp_path / "last").read_bytes(), type=Observation)

        opened = await observe("navigate", url=site.page(PAGE))
        button, city, link = opened.items
        assert (opened.target, opened.is_snapshot, opened.header.id) == (None, True, 1)
        paid = await observe("click", text="Pay")
        assert (paid.target, paid.items) == (button, [Change("added", Line("heading", "Paid", states=("level=1",)))])
        assert (await observe("type", ref=city.ref, text="Oslo")).target == city
        assert (await observe("drag", ref=button.ref, toRef=link.ref)).target == button
        assert (await observe("click", ref=link.ref)).target == link
