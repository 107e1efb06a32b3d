import pytest

from tests.support.packages import browser_script


@pytest.mark.slow
@pytest.mark.backends("playwright")
async def test_a_launch_that_outlasts_its_call_is_taken_over_by_the_next(reins, tmp_path):
    slow = browser_script(tmp_path / "browser", before=f"echo >> {tmp_path}/starts; sleep 6")
    async with reins.connect("--headless", "--tool-call-timeout-ms=3000", f"--executable-path={slow}") as agent:
        while (answer := await agent.call("tabs", action="list")).error:
            assert answer.code == "TIMEOUT"
    assert (tmp_path / "starts").read_text() == "\n"
