"""A cross-section of the tool tests, on each of the other backends. `--backend NAME` runs them all on one."""

import contextlib

import pytest

from tests.support.backends import on_backend
from tests.support.shared import SharedSession
from tests.support.site import Site

from . import (
    test_clipboard,
    test_developer,
    test_forms,
    test_frames,
    test_network_guard,
    test_pointing,
    test_repeats,
    test_tabs,
    test_transfers,
)


@pytest.fixture(
    scope="module", params=["chrome", "electron", "remote", pytest.param("remote-cdp", marks=pytest.mark.slow)]
)
def reins(request, tmp_path_factory):
    with on_backend(request.param, tmp_path_factory.mktemp("home")) as service:
        yield service


@pytest.fixture(scope="module")
def agent(reins):
    grants = [f"--grants.{grant}=allow" for grant in ("script", "cookies", "request")]
    with SharedSession(reins.connect(*grants, "--allowed-origins=127.0.0.1,localhost")) as shared:
        yield shared


closing = test_tabs.closing
test_form = test_forms.test_a_form_is_filled_and_sent
test_hover = test_pointing.test_a_css_hover_menu
test_scroll = test_pointing.test_infinite_scroll
test_scripts = test_developer.test_scripts_give_json_whatever_the_pages_policy
test_cookies = test_developer.test_cookies_are_listed_without_httponly_values
test_dialog = test_tabs.test_a_dialog_while_loading
test_swallowed_press = test_repeats.test_a_swallowed_press_reaches_no_listener
test_typing_cut_short = test_repeats.test_typing_that_a_dialog_cuts_short_says_so


async def test_reload(agent, pages, site):
    await test_repeats.test_a_form_is_sent_again_only_when_that_is_asked_for(agent, pages, site, "no-store")


async def test_the_sessions_clipboard(agent, pages):
    copying = "navigator.clipboard.writeText('ABC-1')"
    await test_clipboard.test_what_a_page_copies_is_reported_and_pasted_in_another(agent, pages, copying)


async def test_frames_and_closed_shadow_roots(agent, pages):
    await test_frames.test_one_snapshot_with_working_refs(agent, pages, "closed cross open")


async def test_upload(agent, reins, pages):
    html = "<label>Pick<input type=file hidden onchange=send(this)></label>"
    await test_transfers.test_inline_files_reach_any_kind_of_input(agent, reins, pages, html, {"text": "Pick"})


async def test_download(agent, reins, pages, site, tmp_path):
    test = test_transfers.test_a_download_is_named_and_saved_where_the_person_says
    await test(agent, reins, pages, site, tmp_path, "<a href=/file>Get</a>")


@pytest.mark.slow
async def test_what_gets_past_the_origin_lists_is_what_the_docs_say(reins, agent, site, monkeypatch):
    is_linked = reins.environ["REINS_BACKEND"] != "remote"
    # Shared and service workers belong to no tab. The service worker must start all the same, where one is allowed.
    site.routes["/idle.js"] = (200, {"Content-Type": "text/javascript"}, "onconnect = (e) => e.ports[0].postMessage(1)")
    page = test_network_guard.WAYS_OUT.replace('Worker("/worker.js").port', 'Worker("/idle.js").port')
    page = page.replace('register("/worker.js")', 'register("/idle.js")')
    monkeypatch.setattr(
        test_network_guard, "WAYS_OUT", page if is_linked else page.replace("serviceWorker.ready", "ready")
    )
    with contextlib.closing(Site("127.0.0.2")) as outside:
        await agent.ok("snapshot")
        assert "blocked a request" in await test_network_guard.try_every_way(agent, site, outside.url(""))
    new_tabs = {"/popup", "/form", "/favicon.ico"} if is_linked else set()
    assert {request.path for request in outside.requests} <= new_tabs
