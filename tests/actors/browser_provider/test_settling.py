import signal
import threading
import time

import pytest

from tests.support.processes import compositor_of, freeze, send

SHOW = "$('p').textContent = 'Done'"
WORK = {
    "timer": f"setTimeout(() => {SHOW}, 400)",
    "fetch": f"fetch('/slow').then((r) => r.text()).then(() => {SHOW})",
    "xhr": f"const x = new XMLHttpRequest(); x.open('GET', '/slow'); x.onload = () => {SHOW}; x.send()",
    "chain": "setTimeout(() => fetch('/slow').then(() => "
    f"requestAnimationFrame(() => setTimeout(() => {SHOW}, 90))), 90)",
    "import": f"import('/slow.js').then(() => {SHOW})",
    "route": f"history.pushState(0, '', '/next'); setTimeout(() => {SHOW}, 50)",
    "resize": f"new ResizeObserver(() => {SHOW}).observe(this)",
    "transition": f"document.startViewTransition(() => {SHOW})",
    "typed transition": f"document.startViewTransition({{update: () => {SHOW}, types: ['next']}})",
    "database": "indexedDB.open(Math.random()).onupgradeneeded = ({target}) => { target.result.createObjectStore('s'); "
    "target.onsuccess = () => { const writing = target.result.transaction('s', 'readwrite'); "
    f"writing.objectStore('s').put(new Uint8Array(2e7), 1); writing.oncomplete = () => {SHOW} }} }}",
    "file": f"const r = new FileReader(); r.onload = () => {SHOW}; r.readAsDataURL(new Blob([new Uint8Array(2e7)]))",
    "blob": f"new Blob([new Uint8Array(2e7)]).arrayBuffer().then(() => {SHOW})",
    "crypto": "crypto.subtle.importKey('raw', new Uint8Array(8), 'PBKDF2', false, ['deriveBits']).then((key) => "
    "crypto.subtle.deriveBits({name: 'PBKDF2', hash: 'SHA-256', salt: new Uint8Array(8), iterations: 3e5}, key, 8))"
    f".then(() => {SHOW})",
    "cache": f"caches.open('c').then((cache) => cache.add('/slow')).then(() => {SHOW})",
    "copy": f"navigator.clipboard.writeText('x').finally(() => {SHOW}).catch(() => 0)",
    "scroll": f"window.onscroll = () => {SHOW}; this.style.height = '2000px'; window.scrollTo(0, 9)",
    "message": f"window.onmessage = () => {SHOW}; postMessage(1)",
    "hash": f"window.onhashchange = () => {SHOW}; location.hash = 'x'",
    "fade": f"{SHOW}; $('p').animate({{opacity: [0, 0, 1]}}, 200)",
}
NOISE = """<script>setInterval(() => fetch("/never"), 900); (function spin() { requestAnimationFrame(spin) })();
  (async () => { for (;;) { await (await fetch("/slow")).text(); await new Promise((go) => setTimeout(go, 20)) } })();
  </script><style>@keyframes a{to{opacity:.5}}button{animation:a .3s infinite}</style>"""


@pytest.fixture(autouse=True)
def slow_routes(site):
    site.routes["/slow"] = lambda _: time.sleep(0.15) or "<title>Slow</title>Arrived"
    site.routes["/slow.js"] = lambda _: time.sleep(0.15) or (200, {"Content-Type": "text/javascript"}, "")
    site.routes["/never"] = lambda _: time.sleep(20) or ""


@pytest.mark.parametrize("work", WORK)
async def test_a_click_waits_for_what_it_started(agent, pages, work):
    await pages.open(f'<p>Idle</p><button onclick="{WORK[work]}">Go</button>')
    remarks = ['! the page copied "x"'] * (work == "copy")
    assert (await agent.ok("click", text="Go")).text.splitlines()[1:] == ['- text "Idle"', '+ text "Done"', *remarks]


@pytest.mark.parametrize("observer", ["ResizeObserver", "IntersectionObserver"])
@pytest.mark.parametrize("when", ["{}", "fetch('/quick').then(() => {})"])
async def test_an_observers_first_report_is_waited_for(agent, pages, site, observer, when):
    site.routes["/quick"] = ""
    work = when.format(f"new {observer}(() => {SHOW}).observe($('p'))")
    for _ in range(4):  # an early reading loses its race with the frame only some of the time
        assert '"Done"' in (await pages.open(f"<p>Idle</p><script>{work}</script>")).text
        await pages.open(f'<p>Idle</p><button onclick="{work}">Go</button>')
        assert '+ text "Done"' in (await agent.ok("click", text="Go")).text


@pytest.mark.backends("playwright")
async def test_a_frame_that_a_busy_machine_holds_up_is_waited_for(reins, agent, pages, site):
    work = f"fetch('/stall').then(() => {WORK['resize']})"
    await pages.open(f'<p>Idle</p><button onclick="{work}">Go</button>')
    compositor = compositor_of(reins.pid("browser-provider", agent))

    def stall(_):
        freeze(compositor)
        threading.Timer(0.4, send, (signal.SIGCONT, compositor)).start()
        time.sleep(0.05)  # a frame may be on its way
        return ""

    site.routes["/stall"] = stall
    assert (await agent.ok("click", text="Go")).text.splitlines()[1:] == ['- text "Idle"', '+ text "Done"']


async def test_an_older_database_loop_does_not_hold_a_click(agent, pages):
    await pages.open(f"""<p>Idle</p><button onclick="{SHOW}">Go</button><script>
      const opening = indexedDB.open(Math.random());
      opening.onupgradeneeded = () => opening.result.createObjectStore("s");
      const poll = () => opening.result.transaction("s").objectStore("s").count().onsuccess = poll;
      opening.onsuccess = poll;
    </script>""")
    assert (await agent.ok("click", text="Go")).text.splitlines()[1:] == ['- text "Idle"', '+ text "Done"']


async def test_a_debounce_is_waited_for_after_slow_typing(agent, pages):
    page = await pages.open("""<p>Idle</p><input><script>let timer; $('input').addEventListener('input', () => {
      clearTimeout(timer);
      for (const end = performance.now() + 120; performance.now() < end; );
      timer = setTimeout(() => $('p').textContent = $('input').value, 400);
    })</script>""")
    assert '+ text "abcdefgh"' in (await agent.ok("type", ref=page.ref("textbox"), text="abcdefgh")).text


@pytest.mark.parametrize("work", ["fetch", "import", "timer"])
async def test_a_page_that_renders_after_load(pages, work):
    page = await pages.open(f"<p>Idle</p><script>addEventListener('load', () => {{ {WORK[work]} }})</script>")
    assert 'text "Done"' in page.text


async def test_a_page_that_never_goes_quiet_holds_nothing_up(agent, pages):
    await pages.open(f'<p>Idle</p><button onclick="{WORK["fetch"]}">Go</button>{NOISE}')
    assert (await agent.ok("click", text="Go")).text.splitlines()[1:] == ['- text "Idle"', '+ text "Done"']


async def test_the_reply_says_what_is_still_pending(agent, pages):
    await pages.open("<button onclick='fetch(`/never`)'>Go</button>")
    assert "! still pending: 1 request" in (await agent.ok("click", text="Go")).text


async def test_debounced_search(agent, pages):
    page = await pages.open("""<input aria-label=Q oninput="clearTimeout(window.t); t = setTimeout(async () => {
      await tell(value); $('p').textContent = 'Results for ' + value }, 450)"><p></p>""")
    assert '+ text "Results for tea"' in (await agent.ok("type", ref=page.ref('"Q"'), text="tea")).text


async def test_expect_and_wait_for(agent, pages):
    await pages.open(f"""<p>Idle</p><button onclick="setTimeout(() => {SHOW}, 600)">Go</button>
      <button onclick="setTimeout(() => tell(1).then(() => {{ location.hash = 'x'; $('p').remove() }}),
        600)">Hash</button>""")
    assert '+ text "Done"' in (await agent.ok("click", text="Go", expect="done")).text
    await agent.ok("click", text="Hash")
    assert "urlPattern matched" in (await agent.ok("wait_for", urlPattern="#x$")).text
    assert "requestPattern matched" in (await agent.ok("wait_for", requestPattern="/told$")).text
    assert "textGone matched" in (await agent.ok("wait_for", textGone="Done")).text
    await agent.fails("TIMEOUT", "wait_for", text="Never", timeoutMs=100)
    await agent.fails("INVALID_ARGUMENT", "wait_for", urlPattern="(")


async def test_a_change_between_calls_opens_the_next_reply(agent, pages):
    await pages.open(f"""<p>Idle</p><input type=checkbox aria-label=Box>
      <button onclick="setTimeout(() => {{ {SHOW}; tell(1) }}, 700)">Go</button>""")
    first = await agent.ok("click", text="Go")
    await pages.were_told(1)
    lines = (await agent.ok("click", text="Box")).text.splitlines()
    if "Done" not in first.text:  # on a very slow machine the first reply has it
        assert lines[1:5] == ["! since the last call:", '- text "Idle"', '+ text "Done"', "! now:"]
    assert lines[-1].startswith('~ checkbox "Box"')


async def test_a_ref_is_not_guessed_again_after_a_rerender(agent, pages):
    page = await pages.open("<div><button onclick='tell(1); parentNode.innerHTML += ``'>Go</button></div>")
    clicked = await agent.ok("click", ref=page.ref('"Go"'))
    await agent.fails("STALE_REF", "click", ref=page.ref('"Go"'))
    await agent.ok("click", ref=clicked.ref('+ button "Go"'))
    await pages.were_told(1, 1)


@pytest.mark.parametrize(
    "way",
    [
        "<a href=/slow>Go</a>",
        "<form action=/slow><button>Go</button></form>",
        "<button onclick='setTimeout(() => location = `/slow`, 100)'>Go</button>",
    ],
    ids=["link", "form", "script"],
)
async def test_a_click_that_navigates_gives_the_new_page(agent, pages, way):
    await pages.open(way)
    assert (await agent.ok("click", text="Go")).text.splitlines()[1:] == ['text "Arrived"']


@pytest.mark.parametrize("easing", ["ease", "cubic-bezier(1, 0, 1, 1)"])
async def test_an_icon_that_slides_in_is_listed(agent, pages, easing):
    await pages.park_mouse()
    await pages.open(
        f"<style>div {{width: 0; overflow: hidden; transition: width .69s {easing}}}"
        "p:hover + div {width: 40px}</style>"
        "<p>Row</p><div><button aria-label=Copy></button></div>"
    )
    assert '+ button "Copy"' in (await agent.ok("hover", text="Row")).text


async def test_a_load_listener_that_was_removed_holds_nothing_up(pages, site):
    site.routes["/picture"] = lambda _: time.sleep(3) or ""
    page = await pages.open(
        "<img src=/picture><script>const ready = () => removeEventListener('load', ready);"
        "addEventListener('load', ready); document.addEventListener('DOMContentLoaded', ready)</script>"
    )
    assert "pending" not in page.text


@pytest.mark.parametrize("href", ["/empty", "javascript:void(0)", "#top"])
async def test_a_link_that_loads_no_page(agent, pages, site, href):
    site.routes["/empty"] = lambda _: (204, {}, "")
    await pages.open(f"<a href='{href}'>Go</a>")
    assert (await agent.ok("click", text="Go")).text.splitlines()[1] == "! nothing changed"
