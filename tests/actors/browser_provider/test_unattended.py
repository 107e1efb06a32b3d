"""The unattended run of docs/install.md, with its own config.toml, as a user who is not root."""

import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.support.service import REINS, Agent

ROOT = Path(__file__).parents[3]


@pytest.fixture
def user():
    """A folder of that user's, and the start of a command that runs `reins` as them."""
    with tempfile.TemporaryDirectory(prefix="reins-job-") as name:
        folder = Path(name)
        if os.geteuid():
            yield folder, [REINS]
            return
        # An id that no account has, so nothing is added to the machine; and an install that it can read.
        taken = {entry.pw_uid for entry in pwd.getpwall()}
        uid = next(number for number in range(61_000, 62_000) if number not in taken)
        for part in ("protocol", "supervisor", "actors"):
            shutil.copytree(ROOT / part, folder / "lib" / "reins" / part)
        packages = Path(psutil.__file__).parents[1]
        subprocess.run(["cp", "-r", "--no-clobber", f"{packages}/.", folder / "lib"], check=True)
        subprocess.run(["chown", "-R", f"{uid}:{uid}", folder], check=True)
        as_user = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
        for python in (os.path.realpath(sys.executable), f"/usr/bin/python3.{sys.version_info.minor}"):
            if not subprocess.run([*as_user, "env", python, "-c", ""], capture_output=True).returncode:
                break
        else:
            pytest.skip("only root can run this version of Python")
        main = "from reins.supervisor.cli.main import main; main()"
        yield folder, [*as_user, "env", f"PYTHONPATH={folder}/lib", python, "-P", "-c", main]


@pytest.mark.slow
async def test_the_documented_unattended_run(user, site):
    folder, command = user
    config = re.search(r"```toml\n(unattended.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)[1]
    for name in ("in", ".reins"):
        (folder / name).mkdir(mode=0o700)
        os.chown(folder / name, folder.stat().st_uid, folder.stat().st_gid)
    config = config.replace("https://portal.example.com", site.url("")).replace("/srv/job", str(folder))
    (folder / ".reins" / "config.toml").write_text(config)
    (folder / "in" / "form.txt").write_text("my form")
    site.routes["/"] = """<form method=post action=/file enctype=multipart/form-data>
        <input type=password name=p aria-label=Password><input type=file name=f><button>Send</button></form>"""
    site.routes["/file"] = (200, {"Content-Disposition": "attachment; filename=receipt.txt"}, "Filed")
    env = {"HOME": str(folder), "PATH": "/usr/bin:/bin", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
    env |= {"REINS_SECRET_PORTAL": "Zebra-pony-7731", "REINS_SECRET_PORTAL_ORIGINS": site.url("")}
    server = StdioServerParameters(command=command[0], args=[*command[1:], "mcp"], env=env, cwd=folder)
    try:
        async with Client(server) as client:
            agent = Agent(client)
            page = await agent.ok("navigate", url=site.url())
            await agent.ok("type", ref=page.ref('"Password"'), text="{{secret:PORTAL}}")
            await agent.ok("upload_file", paths=["in/form.txt"])
            await agent.ok("click", text="Send")
            await agent.ok("download")
            await agent.ok("request", url="/")
            for setting, tool, arguments in (
                ("grants.script", "eval_js", {"expression": "1"}),
                ("upload_dirs", "upload_file", {"paths": [".reins/config.toml"]}),
            ):
                assert setting in (await agent.fails("GRANT_DENIED", tool, **arguments))["message"]
            await agent.fails("CROSS_ORIGIN_DENIED", "navigate", url=site.url(host="localhost"))
            browsers = [
                process.info["cmdline"]
                for process in psutil.process_iter(["cmdline"])
                if f"--user-data-dir={folder}" in " ".join(process.info["cmdline"] or ())
            ]
            assert browsers
            assert not any("--no-sandbox" in " ".join(words) for words in browsers)
    finally:
        subprocess.run([*command, "service", "stop"], env=env, cwd=folder, capture_output=True)
    assert all(part in site.received("/file")[0].body for part in (b"Zebra-pony-7731", b"my form"))
    receipt = folder / "out" / "receipt.txt"
    assert (receipt.read_text(), receipt.stat().st_uid != 0) == ("Filed", True)
