import base64
import os

import pytest

from reins.actors.browser_provider.engine.downloads import safe_name
from tests.support.service import eventually, in_flight

SEND = """<script>const send = async (input) => {
  for (const file of input.files) await tell([file.name, file.type, await file.text()]);
}</script>"""
NOTE = [{"name": "../note.txt", "data": base64.b64encode("hé".encode()).decode()}]


@pytest.mark.parametrize(
    ("html", "target"),
    [
        ("<input type=file aria-label=Pick onchange=send(this)>", {"text": "Pick"}),
        ("<label>Pick<input type=file hidden onchange=send(this)></label>", {"text": "Pick"}),
        ("<p>Drop here<input type=file hidden onchange=send(this)>", {}),
        (
            "<button onclick=\"i = document.createElement('input'); i.type = 'file'; i.onchange = () => send(i);"
            'setTimeout(() => i.click(), 50)">Pick</button>',
            {"text": "Pick"},
        ),
    ],
    ids=["input", "label", "hidden", "detached"],
)
async def test_inline_files_reach_any_kind_of_input(agent, reins, pages, html, target):
    await pages.open(SEND + html)
    async with reins.answering(grant="upload"):
        await agent.ok("upload_file", files=NOTE, **target)
    await pages.were_told(["note.txt", "text/plain", "hé"])


async def test_the_page_gets_a_copy_of_the_file_that_the_person_chose(agent, reins, pages, site, tmp_path):
    for name in ("proposed", "chosen"):
        (tmp_path / f"{name}.txt").write_text(name)
    frame = pages.serve(
        SEND + "<input type=file aria-label=Pick><button onclick=send($('input'))>Send</button>", "localhost"
    )
    page = await pages.open(f"<iframe src={frame}></iframe>")
    assert "file chooser opened" in (await agent.ok("click", ref=page.ref('"Pick"'))).text
    async with in_flight(agent, "upload_file", paths=[str(tmp_path / "proposed.txt")]) as answers:
        pending = await reins.pending("upload")
        assert pending["scope"] == site.url("", "localhost")
        reins.command("Allow", id=pending["id"], paths=[str(tmp_path / "chosen.txt")])
    assert '"chosen.txt"' in answers[0].text
    (tmp_path / "chosen.txt").write_text("changed afterwards")
    await agent.ok("click", text="Send")
    await pages.were_told(["chosen.txt", "text/plain", "chosen"])


async def test_a_refused_upload_gives_the_page_nothing(agent, reins, pages, tmp_path):
    await pages.open(SEND + "<input type=file aria-label=Pick onchange=send(this)>")
    huge = tmp_path / "huge"
    huge.touch()
    os.truncate(huge, 2**30 + 1)
    await agent.fails("INVALID_ARGUMENT", "upload_file", files=[{"name": "a", "data": "not base64!"}])
    async with reins.answering("Deny"):
        await agent.fails("GRANT_DENIED", "upload_file", files=NOTE)
    for arguments, cause in (({"paths": [str(huge)]}, "at most"), ({"files": NOTE * 2}, "one file")):
        async with reins.answering():
            assert cause in (await agent.fails("INVALID_ARGUMENT", "upload_file", **arguments))["message"]
    assert pages.told == []


@pytest.mark.parametrize(
    "link",
    [
        "<a href=/file>Get</a>",
        "<a href=/file target=_blank>Get</a>",
        "<a href=/plain download=report.csv>Get</a>",
        "<button onclick=\"Object.assign(document.createElement('a'), "
        "{href: window.URL.createObjectURL(new Blob(['a,b'])), download: 'report.csv'}).click()\">Get</button>",
    ],
    ids=["attachment", "new tab", "attribute", "blob"],
)
async def test_a_download_is_named_and_saved_where_the_person_says(agent, reins, pages, site, tmp_path, link):
    site.routes["/file"] = (200, {"Content-Disposition": "attachment; filename=report.csv"}, "a,b")
    site.routes["/plain"] = (200, {"Content-Type": "text/csv"}, "a,b")
    (tmp_path / "report.csv").write_text("older")
    await pages.open(link)
    clicked = (await agent.ok("click", text="Get")).text
    assert '"report.csv" started' in clicked
    assert "pending" not in clicked
    async with in_flight(agent, "download", path=f"{tmp_path}/") as answers:
        (pending,) = await eventually(
            lambda: [each for each in reins.requests() if each["paths"][0].startswith(str(tmp_path))]
        )
        reins.command("Allow", id=pending["id"])
    assert str(tmp_path / "report (1).csv") in answers[0].text
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "report.csv": "older",
        "report (1).csv": "a,b",
    }


async def test_a_broken_or_denied_download_is_said_to_be(agent, reins, site):
    attachment = {"Content-Disposition": "attachment; filename=a.bin"}
    site.routes["/short"] = (200, attachment | {"Content-Length": 99_999, "Connection": "close"}, "x" * 5000)
    site.routes["/whole"] = (200, attachment, "x")
    assert "started" in (await agent.ok("navigate", url=site.url("/short"))).text
    assert "broke off" in (await agent.fails("TOOL_ERROR", "download"))["message"]
    site.routes["/huge"] = (200, attachment | {"Content-Length": 9 * 2**30}, "x" * 5000)
    await agent.ok("navigate", url=site.url("/huge"))
    assert "over the limit" in (await agent.fails("TOOL_ERROR", "download"))["message"]
    await agent.ok("navigate", url=site.url("/whole"))
    async with reins.answering("Deny", grant="download"):
        await agent.fails("GRANT_DENIED", "download")
    assert list(reins.home.quarantine.iterdir()) == []
    assert "out of quarantine" in (await agent.ok("download", list=True)).text


@pytest.mark.parametrize(
    ("suggested", "name"),
    [
        ("../../.bashrc", "bashrc"),
        ("C:\\a\\b.txt", "b.txt"),
        ("..", "file"),
        ("a\n\u202eb.pdf", "a__b.pdf"),
        ("é" * 300 + ".pdf", "é" * 100 + ".pdf"),
    ],
    ids=range(5),
)
def test_names_are_safe(suggested, name):
    assert safe_name(suggested) == name
