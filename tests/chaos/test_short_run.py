from tests.chaos.faults import storm, sweep


async def test_a_few_kills_at_chosen_messages():
    faults = []
    assert (
        await sweep(faults, ["browser-provider"], ["kill"], stride=17) != "0 faults over 0 pairs of process and signal"
    )
    assert faults == []


async def test_a_short_storm():
    faults = []
    await storm(faults, seed=1, count=8, freeze_share=0)
    assert faults == []
