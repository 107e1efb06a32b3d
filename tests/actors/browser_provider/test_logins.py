import base64
import contextlib
import io
import json
import os
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from PIL import Image
from trio_websocket import open_websocket_url

from reins.protocol.home.secrets import checked_origins
from tests.support.backends import on_backend
from tests.support.keyring import private_keyring
from tests.support.portal import CODE, PASSWORD, Portal
from tests.support.service import eventually, in_flight

PDF = b"%PDF-1.4\n\xff\x00 a form\n%%EOF"


@pytest.fixture
def portal():
    served = Portal()
    yield served
    served.close()


@pytest.fixture
def keyring(tmp_path):
    with private_keyring(tmp_path / "keyring") as variables:
        yield variables


@asynccontextmanager
async def person_at(reins, session):
    """Sends what the console's page would."""
    url = urlsplit(reins.command("OpenConsole"))
    origin = [(b"Origin", f"http://{url.netloc}".encode())]
    async with open_websocket_url(f"ws://{url.netloc}/live", extra_headers=origin) as live:
        await live.send_message(url.fragment)

        async def send(message, **fields):
            request = {"type": "ToBrowser", "session": session, "request": {"type": message, **fields}}
            await live.send_message(json.dumps({"id": 1, "request": request}))
            while "id" not in (answer := json.loads(await live.get_message())):
                pass
            assert "error" not in answer, answer
            return answer["ok"]

        yield send


async def test_the_person_sees_and_answers_a_page_that_a_dialog_blocks(agent, reins, pages):
    field = "<input type=password style='position:fixed;inset:0;width:100%;height:100%' onchange='{}'>"
    await pages.open(field.format("tell(prompt(`Sure?`)); document.body.append(`Got ` + this.value)"))
    session = reins.session(agent)["id"]
    reins.command("Takeover", session=session)
    async with person_at(reins, session) as person:
        tab = (await person("Look"))["tab"]
        for kind, text in (("down", ""), ("up", ""), ("text", "Zebra-pony-"), ("key", "é"), ("key", "Tab")):
            await person("PersonInput", tab=tab, kind=kind, text=text, x=9, y=9)
        while not (frame := await person("Look"))["dialog"]:
            pass
        assert (frame["dialog"], bool(frame["jpeg"])) == ("Sure?", True)
        await person("PersonInput", tab=tab, kind="accept", text="yes")
    await pages.were_told("yes")
    reins.command("Resume", session=session)
    assert "Got ••••••" in (await agent.ok("snapshot")).text


@pytest.mark.parametrize("backend", ["playwright", pytest.param("electron", marks=pytest.mark.slow)])
async def test_only_the_person_sees_where_a_tab_without_approval_is(tmp_path, site, backend):
    bank = site.page("<title>Overdraft</title>", "/account", host="localhost")
    flags = ("--headless", "--profile=work", "--grants.keep_login=allow", "--grants.site=ask")
    with on_backend(backend, tmp_path) as reins:
        async with reins.connect(*flags) as agent:
            async with reins.answering(grant="site", span="session"):
                await agent.ok("navigate", url=site.page(f"<a href={bank} target=_blank>Bank</a>"))
            assert "localhost" not in (await agent.ok("click", text="Bank")).text
            async with person_at(reins, reins.session(agent)["id"]) as person:
                while (2, "Overdraft") not in map(tuple, (frame := await person("Look", tab=2))["tabs"]):
                    pass
            assert frame["url"] == bank
            assert "tab 2 · [needs approval] · (hidden)" in (await agent.ok("tabs", action="list")).text
            async with reins.answering(grant="site", span="session"):
                await agent.ok("snapshot", tabId=2)
            assert f"tab 2 · Overdraft · {bank}" in (await agent.ok("tabs", action="list")).text


def files_holding(reins, *texts):
    found = []
    for folder, _, names in os.walk(reins.home.root):
        for path in (Path(folder, name) for name in names):
            with contextlib.suppress(FileNotFoundError):  # an actor that has just ended takes its folder along
                if path.is_file() and "browser" not in path.parts:
                    content = path.read_bytes()
                    found += [path for text in texts if text.encode() in content]
    return found


async def test_sign_in_with_help_keep_the_login_upload_and_download(own_reins, portal, keyring, tmp_path):
    reins = own_reins
    reins.cli(
        "secret", "set", "portal", "--origin", portal.identity.url(""), input=f"\ufeff{PASSWORD}\r\n", env=keyring
    )
    (tmp_path / "form.pdf").write_bytes(PDF)
    async with reins.connect("--headless", env=keyring, cwd=tmp_path) as agent:
        page = await agent.ok("navigate", url=portal.url)
        assert "{{secret:PORTAL}}" in page.text
        page = await agent.ok("type", ref=page.ref('"Password"'), text="{{secret:PORTAL}}", submit=True)
        assert "You sent {{secret:PORTAL}}" in page.text
        seen = [
            page,
            await agent.ok("view"),
            await agent.ok("network_log", id=3),
            await agent.ok("tabs", action="list"),
        ]
        assert not any("horse" in answer.text for answer in seen)

        session = reins.session(agent)["id"]
        async with in_flight(agent, "request_takeover", reason="Enter the code"), person_at(reins, session) as person:
            await eventually(lambda: reins.session(agent)["state"] == "taken_over")
            frame = await person("Look")
            assert Image.open(io.BytesIO(base64.b64decode(frame["jpeg"]))).size == (frame["width"], frame["height"])
            for kind in ("down", "up"):
                await person("PersonInput", tab=frame["tab"], kind=kind, x=100, y=220)
            for key in (*CODE, "Enter"):
                await person("PersonInput", tab=frame["tab"], kind="key", text=key)
            await eventually(lambda: len(portal.site.received("/")) == 2)
            reins.cli("resume", "--keep-login", "work", person=True)

        page = await agent.ok("snapshot")
        async with reins.answering(grant="upload"):
            await agent.ok("upload_file", ref=page.ref('"Form"'), paths=["form.pdf"])
        await agent.ok("click", text="Submit")
        assert PDF in portal.site.received("/filed")[0].body
        assert '"receipt.txt" started' in (await agent.ok("click", text="Receipt")).text
        await reins.pending("download")
        assert files_holding(reins, "horse") == []

    # The download outlives its session and the service.
    reins.stop()
    reins.cli("service", "start")
    reins.command("Allow", id=(await reins.pending("download"))["id"], paths=[f"{tmp_path}/out/"])
    assert (tmp_path / "out" / "receipt.txt").read_text() == "Filed as 7"

    async with reins.connect("--headless", "--profile=work") as agent:
        async with in_flight(agent, "navigate", url=portal.url) as answers:
            for grant in ("keep_login", "site"):
                reins.command("Allow", id=(await reins.pending(grant))["id"], span="session")
        assert "Hello Ann" in answers[0].text
        assert "Visit 2" in answers[0].text
    assert files_holding(reins, "horse") == []
    assert "PORTAL" in reins.cli("secret", "list").stdout
    reins.cli("secret", "remove", "PORTAL", env=keyring)
    assert "No secret" in reins.cli("secret", "list").stdout


@pytest.mark.slow
async def test_a_kept_login_survives_a_kill_and_is_one_sessions_at_a_time(own_reins, portal):
    reins = own_reins
    flags = ("--headless", "--profile=work", "--grants.keep_login=allow", "--tool-call-timeout-ms=30000")
    async with reins.connect(*flags) as agent:
        # One approval covers the sign-in that its origin redirects to.
        async with reins.answering(grant="site", span="session"):
            page = await agent.ok("navigate", url=portal.url)
        page = await agent.ok("type", ref=page.ref('"Password"'), text=PASSWORD, submit=True)
        assert "horse" not in page.text
        assert "Hello Ann" in (await agent.ok("type", ref=page.ref('"Code"'), text=CODE, submit=True)).text
        await kill_browser(reins, agent)
        assert "Hello Ann" in (await agent.ok("navigate", url=portal.url)).text

        # It covers no other page there, nor cookies.
        for tool, url in (("navigate", portal.site.url("/elsewhere")), ("get_cookie", portal.identity.url())):
            async with reins.answering("Deny", "site"):
                assert "Balance" not in (await agent.fails("GRANT_DENIED", tool, url=url))["message"]

        # A navigation that waits for the person does not go on after a stop, whatever they answer.
        holder = reins.session(agent)["id"]
        await agent.ok("navigate", url=portal.site.page(f"<a href={portal.identity.url('/held')}>Bank</a>"))
        async with in_flight(agent, "click", text="Bank") as answers:
            pending = await reins.pending("site")
            reins.command("Stop", session=holder)
        assert answers[0].code == "STOPPED"
        reins.command("Allow", id=pending["id"])
        reins.command("Resume", session=holder)
        assert 'link "Bank"' in (await agent.ok("snapshot")).text
        assert portal.identity.received("/held") == []

        async with reins.connect(*flags) as second:
            assert holder in (await second.fails("BUSY", "snapshot"))["message"]
        assert holder in reins.cli("profile", "list").stdout
        assert holder in reins.cli("profile", "delete", "work", check=False).stderr

        await agent.ok("navigate", url=portal.site.url("/out"))
        await kill_browser(reins, agent)
        assert "Password" in (await agent.ok("navigate", url=portal.url)).text
    await eventually(lambda: "nobody" in reins.cli("profile", "list").stdout)
    reins.cli("profile", "delete", "work")
    assert not (reins.home.profiles / "work").exists()


async def kill_browser(reins, agent):
    provider = psutil.Process(reins.pid("browser-provider", agent))
    for process in [*provider.children(recursive=True), provider]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    await eventually(lambda: provider.pid not in [actor["pid"] for actor in reins.status()["actors"]])


async def test_secrets_are_typed_only_in_frames_of_their_origin(reins, site):
    value = "Zebra-pony-7731"
    env = {
        "REINS_SECRET_PIN": value,
        "REINS_SECRET_PIN_ORIGINS": site.url(""),
        "REINS_SECRET_LOOSE": "no origin at all",
    }
    field = (
        """<input aria-label={} oninput="fetch('/typed?' + new URLSearchParams({{[this.ariaLabel]: this.value}}))">"""
    )
    for name in ("Foreign", "Boxed"):
        site.routes[f"/{name}"] = field.format(name)
    # The other origin's frame keeps taking the focus.
    site.routes["/Foreign"] += "<script>setInterval(() => document.querySelector('input').focus(), 1)</script>"
    frames = (
        f"<iframe src={site.url('/Foreign', 'localhost')}></iframe><iframe sandbox=allow-scripts src=/Boxed></iframe>"
    )
    async with reins.connect("--headless", env=env) as agent:
        page = await agent.ok("navigate", url=site.page(field.format("Own") + frames))
        for name in ("Foreign", "Boxed"):
            await agent.fails("CROSS_ORIGIN_DENIED", "type", ref=page.ref(f'"{name}"'), text="{{secret:PIN}}")
        for name in ("NOPE", "LOOSE"):
            await agent.fails("INVALID_ARGUMENT", "type", ref=page.ref('"Own"'), text=f"{{{{secret:{name}}}}}")
        for _ in range(3):
            await agent.call("type", ref=page.ref('"Own"'), text="{{secret:PIN}}", clear=True)
        assert not any("Foreign" in request.query for request in site.received("/typed"))

        page = await agent.ok("navigate", url=site.page(field.format("Own")))
        await agent.ok("fill_form", fields=[{"ref": page.ref('"Own"'), "value": "a {{secret:pin}}"}])
        assert site.received("/typed")[-1].query == {"Own": f"a {value}"}
        await agent.ok("press_key", key="Backspace")
        seen = [await agent.ok("snapshot"), await agent.ok("inspect", ref=page.ref('"Own"'), fields=["value"])]
        assert not any("Zebra" in answer.text for answer in seen)
        for key in ("Control+a", "Control+c", "Control+x"):
            await agent.ok("press_key", key=key)
        page = await agent.ok("navigate", url=site.url("/Boxed", "localhost"))
        await agent.ok("click", ref=page.ref('"Boxed"'))
        await agent.ok("press_key", key="Control+v")
        assert not any("Zebra" in request.query.get("Boxed", "") for request in site.received("/typed"))
        browser = psutil.Process(reins.pid("browser-provider", agent)).children(recursive=True)
        assert not any(value in str(process.environ()) for process in browser[:2])

        if "REINS_BACKEND" in reins.environ:
            return  # only the private browser's logins are kept in the home
        # A name that is taken is never overwritten.
        (reins.home.profiles / "taken").mkdir(parents=True)
        session = reins.session(agent)["id"]
        reins.command("Takeover", session=session)
        assert "exists" in reins.cli("resume", session, "--keep-login", "taken", person=True, check=False).stderr
        reins.command("Resume", session=session)


def test_without_a_keyring_nothing_is_stored(reins):
    nowhere = {"DBUS_SESSION_BUS_ADDRESS": "", "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
    ran = reins.cli("secret", "set", "A", "--origin", "example.com", input="value", env=nowhere, check=False)
    assert "REINS_SECRET_<NAME>" in ran.stderr
    assert not (reins.home.root / "secrets.json").exists()


def test_an_origin_without_a_scheme_is_https_unless_it_is_nearby():
    assert checked_origins(["Example.com, *.example.com", "localhost:3000", "http://a.com/"]) == (
        "https://example.com",
        "https://*.example.com",
        "http://localhost:3000",
        "http://a.com",
    )


@pytest.mark.backends("playwright")
async def test_an_approval_for_once_opens_neither_the_logs_nor_the_history_later(own_reins, site):
    home, bank = site.page("Home"), site.page("<script>console.log('Overdraft')</script>", host="localhost")
    async with own_reins.connect("--headless", "--profile=work", "--grants.keep_login=allow") as agent:
        for url, span in ((bank, "once"), (home, "session")):
            async with own_reins.answering(grant="site", span=span):
                await agent.ok("navigate", url=url)
        answers = [await agent.ok("network_log"), await agent.ok("console", all=True)]
        async with own_reins.answering("Deny", "site"):
            answers.append(await agent.call("navigate", action="back"))
    assert answers[-1].code == "GRANT_DENIED"
    assert not [answer.text for answer in answers if "localhost" in answer.text or "Overdraft" in answer.text]


async def test_a_title_that_becomes_a_secret_once_it_is_tidied_is_redacted(reins, site):
    secret = {"REINS_SECRET_WORDS": "correct horse battery", "REINS_SECRET_WORDS_ORIGINS": site.url("")}
    async with reins.connect("--headless", env=secret) as agent:
        page = await agent.ok("navigate", url=site.page("<title>My correct&#x200b;horse&#x200b;battery</title>"))
    assert "· My {{secret:WORDS}} ·" in page.text
