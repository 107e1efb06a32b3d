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


@pytest.mark.parametrize("text", ["Åse 李雷 مرحبا", "👩‍👩‍👧 e\u0301 ok", 'a\t"b"\\', "long " * 2000], ids=range(4))
async def test_any_text_arrives_whole(agent, pages, text):
    page = await pages.open(
        "<textarea aria-label=T>old</textarea><button onclick='tell($(`textarea`).value)'>Go</button>"
    )
    typed = await agent.ok("type", ref=page.ref('"T"'), text=text, clear=True)
    assert "differs" not in typed.text
    await agent.ok("click", text="Go")
    await pages.were_told(text)
