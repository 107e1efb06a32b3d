"""Each session has a clipboard of its own. test_window.py shows that the person's is left alone."""

import pytest

FIELD = "<textarea aria-label=To oninput=tell(value)></textarea>"


@pytest.mark.parametrize(
    "copying",
    [
        "navigator.clipboard.writeText('ABC-1')",
        "navigator.clipboard.write([new ClipboardItem({'text/plain': new Blob(['ABC-1'], {type: 'text/plain'})})])",
        "$('input').select(); document.execCommand('copy')",
        "getSelection().selectAllChildren($('i')); document.execCommand('copy')",
        "document.oncopy = (e) => (e.clipboardData.setData('text', 'ABC-1'), false); document.execCommand('copy')",
    ],
)
async def test_what_a_page_copies_is_reported_and_pasted_in_another(agent, pages, copying):
    listening = "<i oncopy=\"event.clipboardData.setData('text', 'ABC-1'); return false\">other</i>"
    await pages.open(f'<input value=ABC-1>{listening}<button onclick="{copying}">Copy</button>')
    assert '! the page copied "ABC-1"' in (await agent.ok("click", text="Copy")).text
    await agent.ok("navigate", url=pages.serve(FIELD, host="localhost"))
    await agent.ok("click", text="To")
    assert '= "ABC-1"' in (await agent.ok("press_key", key="Ctrl+V")).text
    await pages.were_told("ABC-1")


@pytest.mark.parametrize(("cut", "paste"), [("Control+x", "Control+Shift+v"), ("Shift+Delete", "Shift+Insert")])
async def test_cut_and_paste_in_a_frame(agent, pages, cut, paste):
    inner = pages.serve("<input aria-label=From value=moved oninput=tell(value)>", host="localhost")
    page = await pages.open(f"<iframe src={inner}></iframe>")
    await agent.ok("click", ref=page.ref('"From"'))
    await agent.ok("press_key", key="ControlOrMeta+a")
    assert 'copied "moved"' in (await agent.ok("press_key", key=cut)).text
    await agent.ok("press_key", key=paste)
    await pages.were_told("", "moved")


async def test_markup_survives_a_cut_and_paste_in_its_page(agent, pages):
    await pages.open("<div contenteditable oninput=\"tell(!!$('a'))\">See <a href=/x>this</a> now</div>")
    await agent.ok("click", x=400, y=15)
    for key in "axv":
        await agent.ok("press_key", key=f"ControlOrMeta+{key}")
    await pages.were_told(False, True)


async def test_a_page_reads_only_what_is_pasted_into_it(agent, pages):
    await pages.open("""<button onclick="navigator.clipboard.writeText('own').then(read)">Go</button><script>
      const read = () => navigator.clipboard.readText().then(tell, (error) => tell(error.name));
      onkeydown = (event) => event.keyCode == 86 && (event.preventDefault(), read());
      onpaste = () => tell("pasted")</script>""")
    assert "asked to read the clipboard" in (await agent.ok("click", text="Go")).text
    await agent.ok("press_key", key="Ctrl+V")
    await pages.were_told("NotAllowedError", "own")


async def test_a_password_is_not_copied_and_sessions_share_nothing(reins, agent, pages):
    await pages.open("<input aria-label=P type=password value=hunter2><p onclick=navigator.clipboard.writeText(1)>Go")
    await agent.ok("click", text="Go")
    await agent.ok("click", text="P")
    await agent.ok("press_key", key="ControlOrMeta+a")
    assert "copied" not in (await agent.ok("press_key", key="Ctrl+C")).text
    async with reins.connect("--headless") as other:
        await other.ok("navigate", url=pages.serve(FIELD))
        await other.ok("click", text="To")
        assert "clipboard is empty" in (await other.ok("press_key", key="Ctrl+V")).text
    assert pages.told == []
