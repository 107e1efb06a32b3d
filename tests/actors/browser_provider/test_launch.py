import os

import pytest

from reins.protocol.system import find_browser


@pytest.mark.slow
@pytest.mark.backends("playwright")
async def test_a_launch_that_outlasts_its_call_is_taken_over_by_the_next(reins, tmp_path):
    slow = tmp_path / "browser"
    slow.write_text(f'#!/bin/sh\necho >> {tmp_path}/starts\nsleep 6\nexec "{find_browser(os.environ)}" "$@"\n')
    slow.chmod(0o700)
    async with reins.connect("--headless", "--tool-call-timeout-ms=3000", f"--executable-path={slow}") as agent:
        while (answer := await agent.call("tabs", action="list")).error:
            assert answer.code == "TIMEOUT"
    assert (tmp_path / "starts").read_text() == "\n"
