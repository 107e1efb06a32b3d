"""What saves a round trip or a wait must not cost a wrong answer."""

import time

import pytest

# These let a page hit a moment that real pages hit by chance.
MOMENTS = """<script>
const once = (question) => (act) => addEventListener("reins:ask", function hear({detail}) {
  if (detail === question) removeEventListener("reins:ask", hear), act();
});
const [whileSettling, atFirstReading] = [once("report"), once("hints")];
</script>"""


def serve_late(site, path, body, delay_s):
    site.routes[path] = lambda request: time.sleep(delay_s) or body


async def test_a_password_that_is_revealed_before_the_first_reading_stays_hidden(pages):
    page = await pages.open(f"""{MOMENTS}<input type=password aria-label=P value=swordfish>
      <script>whileSettling(() => $("input").type = "text")</script>""")
    assert 'textbox "P"' in page.text
    assert "swordfish" not in page.text


@pytest.mark.parametrize("place", ["document", "open", "closed", "frame"])
async def test_a_password_that_was_revealed_before_reins_looked_stays_hidden(agent, pages, place):
    root = f"$('div').attachShadow({{mode: '{place}'}})" if place in ("open", "closed") else "$('div')"
    html = f"""<div></div><script>
      const root = {root};
      root.innerHTML = "<input type=password aria-label=P value=halyard>";
      root.firstChild.type = "text";
    </script>"""
    if place == "frame":
        html = f'<iframe src="{pages.serve(html, host="localhost")}"></iframe><script>onload = () => 0</script>'
    replies = [await pages.open(html), await agent.ok("view")]
    assert 'textbox "P"' in replies[0].text
    assert all("••••••" in reply.text and "halyard" not in reply.text for reply in replies)


async def test_a_password_that_is_revealed_as_the_page_is_rewritten_stays_hidden(agent, pages):
    await pages.open("""<button onclick="rewrite()">Show</button><div></div><script>function rewrite() {
      $("div").innerHTML = "<input type=password aria-label=P value=marlinspike>" + "<i></i>".repeat(6000);
      $("input").type = "text";
    }</script>""")
    shown = await agent.ok("click", text="Show")
    assert 'textbox "P"' in shown.text
    assert "marlinspike" not in shown.text


async def test_a_shadow_root_that_comes_just_after_a_reading_is_reported(agent, pages):
    page = await pages.open(f"""{MOMENTS}<div id=host>Soon</div><script>
      atFirstReading(() => queueMicrotask(() => host.attachShadow({{mode: "open"}}).innerHTML = "<p>Arrived</p>"));
      requestIdleCallback(function idle() {{ host.shadowRoot ? tell("idle") : requestIdleCallback(idle) }});
    </script>""")
    await pages.were_told("idle")
    assert "Arrived" in page.text + (await agent.ok("find", text="nowhere")).text


async def test_a_script_that_arrives_during_the_first_reading_is_waited_for(pages, site):
    serve_late(site, "/late.js", "document.body.append('Rendered')", 0.4)
    page = await pages.open(f"""{MOMENTS}<p>Shell</p><script async src=/late.js></script><script>
      atFirstReading(() => {{ for (const end = Date.now() + 600; Date.now() < end; ); }});
    </script>""")
    assert "Rendered" in page.text


async def test_a_script_that_has_arrived_but_not_run_is_waited_for(pages, site):
    code = "".join(f"(function f{n}(a) {{ return [a, {n}].map((x) => x + 1) }})(1);" for n in range(400))
    for delay_ms in range(0, 48, 2):
        module = (200, {"Content-Type": "text/javascript"}, code + "document.body.append('Rendered')")
        serve_late(site, f"/{delay_ms}.js", module, delay_ms / 1000)
        page = await pages.open(f"""{MOMENTS}<p>Shell</p><script async type=module src=/{delay_ms}.js></script><script>
          whileSettling(() => {{ for (const end = Date.now() + 40; Date.now() < end; ); }});
        </script>""")
        assert "Rendered" in page.text


async def test_a_load_listener_that_is_added_late_is_waited_for(pages, site):
    serve_late(site, "/late.png", "", 0.6)
    page = await pages.open("""<img src=/late.png><script>
      const render = () => document.body.append("Rendered");
      setTimeout(() => document.readyState === "complete" ? render() : addEventListener("load", render), 200);
    </script>""")
    assert "Rendered" in page.text


async def test_an_icon_that_fades_out_is_reported_gone(agent, pages):
    page = await pages.open("""<div style="width: 30px; transition: opacity .4s">
      <button aria-label=Dismiss onclick="parentNode.style.opacity = 0" style="height: 20px"></button></div>
      <script>$("div").addEventListener("transitionend", () => $("div").remove())</script>""")
    assert '- button "Dismiss"' in (await agent.ok("click", ref=page.ref('"Dismiss"'))).text
