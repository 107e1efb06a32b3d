import pytest


async def test_a_form_is_filled_and_sent(agent, site):
    page = await agent.ok("navigate", url=site.url("/order.html"))
    typed = await agent.ok("type", ref=page.ref('"City"'), text=" Nord")
    assert '= "Oslo Nord" required' in typed.text
    values = {"Email": "a@b.no", "PIN": "s3cr3t", "Country": "Sweden", "Gift wrap": True, "Day": "2030-01-02"}
    fields = [{"ref": page.ref(f'"{name}"'), "value": value} for name, value in (values | {"Note": "a\nb"}).items()]
    filled = await agent.ok("fill_form", fields=fields, submit=True)
    assert '+ text "Paid"' in filled.text
    assert "s3cr3t" not in filled.text + (await agent.ok("snapshot")).text + (await agent.ok("view")).text
    assert [request.form for request in site.received("/pay")] == [
        {"city": "Oslo Nord", "mail": "a@b.no", "pin": "s3cr3t", "country": "se"}
        | {"gift": "on", "day": "2030-01-02", "note": "a\nb"}
    ]


async def test_a_form_that_nothing_watches_gets_what_typing_would_give(agent, pages, site):
    page = await pages.open(
        "<form method=post action=/sent><input aria-label=A name=a value=old><input aria-label=B name=b value=old>"
        "<input aria-label=C name=c maxlength=3><textarea aria-label=D name=d></textarea><button>Send</button></form>"
    )
    values = {"A": "Åse 李雷", "B": "", "C": "12345", "D": "one\n\ntwo"}
    fields = [{"ref": page.ref(f'"{name}"'), "value": value} for name, value in values.items()]
    assert 'holds "123", which differs' in (await agent.ok("fill_form", fields=fields)).text
    await agent.ok("click", text="Send")
    assert [sent.form for sent in site.received("/sent")] == [
        {"a": "Åse 李雷", "b": "", "c": "123", "d": "one\r\n\r\ntwo"}
    ]


@pytest.mark.parametrize(
    "listening",
    [
        "$('input').setAttribute('onchange', 'alert(1)')",
        "$('input').onblur = () => { $('input').onblur = null; alert(1) }",
        "addEventListener('focusout', () => alert(1), {once: true})",
    ],
    ids=["markup", "property", "listener"],
)
async def test_a_dialog_between_two_fields_ends_the_filling(agent, pages, listening):
    page = await pages.open(f"<input aria-label=A><input aria-label=B><script>{listening}</script>")
    fields = [{"ref": page.ref(f'"{name}"'), "value": "new"} for name in "AB"]
    assert "set 1 of 2 fields" in (await agent.ok("fill_form", fields=fields)).text
    await agent.ok("dialog", accept=True)
    assert (await agent.ok("snapshot")).text.count('= "new"') == 1


async def test_filling_stops_at_a_field_that_is_out_of_reach(agent, pages):
    page = await pages.open(
        "<input aria-label=A><input aria-label=B id=b><input aria-label=C>"
        "<button onclick='b.hidden = true'>Hide</button>"
    )
    await agent.ok("click", text="Hide")
    fields = [{"ref": page.ref(f'"{name}"'), "value": "new"} for name in "ABC"]
    error = await agent.fails("COVERED", "fill_form", fields=fields)
    assert ("set 1 of 3 fields" in error["message"], error["outcome"]) == (True, "delivered")
    assert (await agent.ok("snapshot")).text.count('= "new"') == 1


@pytest.mark.parametrize("text", ["Åse 李雷 مرحبا", "👩‍👩‍👧 e\u0301 ok", 'a\t"b"\\', "long " * 2000], ids=range(4))
async def test_any_text_arrives_whole(agent, pages, text):
    page = await pages.open(
        "<textarea aria-label=T>old</textarea><button onclick='tell($(`textarea`).value)'>Go</button>"
    )
    typed = await agent.ok("type", ref=page.ref('"T"'), text=text, clear=True)
    assert "differs" not in typed.text
    await agent.ok("click", text="Go")
    await pages.were_told(text)


async def test_typing_says_when_the_field_holds_something_else(agent, pages):
    page = await pages.open("<input aria-label=Code maxlength=3>")
    typed = await agent.ok("type", ref=page.ref('"Code"'), text="12345")
    assert 'holds "123", which differs' in typed.text


@pytest.mark.parametrize("kind", ["text", "email", "number"])
async def test_typing_appends_and_clears(agent, pages, kind):
    page = await pages.open(f"<input aria-label=F type={kind} value=123456789012345 onchange='tell(value)'>")
    await agent.ok("type", ref=page.ref('"F"'), text="9", submit=True)
    await agent.ok("type", ref=page.ref('"F"'), text="", clear=True, submit=True)
    await pages.were_told("1234567890123459", "")


async def test_a_mask_that_only_takes_keys_is_filled(agent, pages):
    page = await pages.open("""<input aria-label=Phone><script>let digits = "";
      $("input").onbeforeinput = (event) => event.preventDefault();
      $("input").onkeydown = (event) => {
        if (event.key === "Enter") return tell($("input").value);
        if ($("input").selectionStart !== $("input").selectionEnd) digits = "";
        if (/^\\d$/.test(event.key)) $("input").value = (digits += event.key).replace(/(...)(?=.)/g, "$1-");
      }</script>""")
    await agent.ok("fill_form", fields=[{"ref": page.ref('"Phone"'), "value": "555123"}], submit=True)
    await pages.were_told("555-123")


async def test_code_boxes_that_pass_the_focus_on(agent, pages):
    box = "<input maxlength=1 aria-label=Digit oninput='tell(value); nextElementSibling.focus()'>"
    page = await pages.open(box * 3)
    await agent.ok("type", ref=page.ref('"Digit"'), text="427")
    await pages.were_told("4", "2", "7")


async def test_picked_values(agent, pages):
    page = await pages.open("""<div onchange="tell(event.target.value)"><input type=range aria-label=Volume>
      <input type=date aria-label=Day><input type=file aria-label=CV></div>""")
    await agent.ok("type", ref=page.ref('"Volume"'), text="80")
    error = await agent.fails("INVALID_ARGUMENT", "type", ref=page.ref('"Day"'), text="31/12/2030")
    assert ("2030-12-31" in error["message"], error["outcome"]) == (True, "not_delivered")
    await agent.ok("type", ref=page.ref('"Day"'), text="2030-12-31")
    error = await agent.fails("WRONG_ELEMENT_KIND", "type", ref=page.ref('"CV"'), text="cv.pdf")
    assert "browser_upload_file" in error["message"]
    await pages.were_told("80", "2030-12-31")


async def test_contenteditable(agent, pages):
    page = await pages.open("""<div contenteditable aria-label=Body><p>Hi</p></div>
      <button onclick="tell($('div').innerText.split(/\\n+/))">Go</button>""")
    typed = await agent.ok("type", ref=page.ref('"Body"'), text=" there\nBye")
    assert '= "Hi there\\nBye"' in typed.text
    await agent.ok("click", text="Go")
    await agent.ok("type", ref=page.ref('"Body"'), text="New", clear=True)
    await agent.ok("click", text="Go")
    await pages.were_told(["Hi there", "Bye"], ["New"])


async def test_a_select_names_its_options_on_a_miss(agent, pages):
    page = await pages.open("""<select multiple aria-label=S onchange="tell([...selectedOptions].map((o) => o.value))">
      <option value=r>Red<option value=g>Green<option value=b>Blue</select>""")
    error = await agent.fails("INVALID_ARGUMENT", "select", ref=page.ref('"S"'), values=["Red", "Pink"])
    assert '"Red", "Green", "Blue"' in error["message"]
    await agent.ok("select", ref=page.ref('"S"'), values=["red", "b"])
    await pages.were_told(["r", "b"])


async def test_a_custom_combobox(agent, pages):
    page = await pages.open("""<div role=combobox tabindex=0 aria-label=Size aria-expanded=false
        onclick="ariaExpanded = true; setTimeout(() => $('ul').hidden = false, 60)">Pick</div>
      <ul role=listbox hidden onclick="tell(event.target.textContent); hidden = true">
      <li role=option>Small<li role=option>Large</ul>""")
    await agent.ok("select", ref=page.ref('"Size"'), values=["Large"])
    await pages.were_told("Large")


async def test_filling_an_autocomplete_says_that_no_option_was_chosen(agent, pages):
    page = await pages.open("""<input role=combobox aria-label=City oninput="$('ul').hidden = false">
      <ul role=listbox hidden onclick="tell(event.target.textContent)"><li role=option>Oslo</ul>
      <input aria-label=Tea list=teas><datalist id=teas><option>Green</datalist>""")
    city, tea = page.ref('"City"'), page.ref('"Tea"')
    filled = await agent.ok("fill_form", fields=[{"ref": city, "value": "Os"}, {"ref": tea, "value": "Green"}])
    assert [line.split()[1] for line in filled.text.splitlines() if "no option was chosen" in line] == [city]
    await agent.ok("select", ref=city, values=["Oslo"])
    await pages.were_told("Oslo")
    assert "no option" not in (await agent.ok("fill_form", fields=[{"ref": city, "value": "Os"}], submit=True)).text


async def test_a_form_waits_for_options_that_an_earlier_field_loads(agent, pages):
    page = await pages.open("""<select aria-label=Land onchange="setTimeout(() => $('#c').add(new Option('Oslo')), 80)">
      <option>-<option>Norway</select><select id=c aria-label=City onchange="tell(value)"><option>-</select>""")
    fields = [{"ref": page.ref('"Land"'), "value": "Norway"}, {"ref": page.ref('"City"'), "value": "Oslo"}]
    await agent.ok("fill_form", fields=fields)
    await pages.were_told("Oslo")


async def test_a_form_that_stops_halfway_says_where(agent, pages):
    page = await pages.open("<input aria-label=A><select aria-label=B><option>x</select>")
    fields = [{"ref": page.ref('"A"'), "value": "1"}, {"ref": page.ref('"B"'), "value": "y"}]
    error = await agent.fails("INVALID_ARGUMENT", "fill_form", fields=fields)
    assert ("set 1 of 2 fields" in error["message"], error["outcome"]) == (True, "delivered")


async def test_keys_and_chords(agent, pages):
    await pages.open("<script>onkeydown = (e) => e.key === 'Control' || tell([e.key, e.ctrlKey, e.isTrusted])</script>")
    await agent.ok("press_key", key="esc")
    await agent.ok("press_key", key="Ctrl+B")
    await agent.ok("press_key", key="ArrowDown", modifiers=["ctrl"])
    await agent.ok("press_key", key="+")
    await agent.fails("INVALID_ARGUMENT", "press_key", key="hello")
    await pages.were_told(["Escape", False, True], ["b", True, True], ["ArrowDown", True, True], ["+", False, True])


async def test_a_revealed_password_stays_hidden(agent, pages):
    page = await pages.open(
        "<input type=password aria-label=P><button onclick='$(`input`).type = `text`'>Show</button>"
    )
    await agent.ok("type", ref=page.ref('"P"'), text="hunter2")
    replies = [await agent.ok("click", text="Show"), await agent.ok("snapshot"), await agent.ok("find", text="hunter")]
    assert not any("hunter2" in reply.text for reply in replies)
    assert "nothing matches" in replies[-1].text
