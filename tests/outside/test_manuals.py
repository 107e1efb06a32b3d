"""The paged snapshot against Chromium's own accessibility tree, on pages of the Python manual."""

import random
from collections import Counter

import pytest
import trio
from playwright.sync_api import sync_playwright

from tests.support import packages
from tests.support.packages import MANUAL

VIEWPORT = {"width": 1280, "height": 720}
SHARE_MIN = 0.99
CONTROLS = "button checkbox combobox link listbox menuitem option radio searchbox slider spinbutton switch tab textbox"
# Chromium's name for each interactive role, and ARIA's. Footnote links are kinds of link.
ROLES = {role: role for role in CONTROLS.split()} | {"DisclosureTriangle": "button"}
ROLES |= {f"doc-{kind}": "link" for kind in ("backlink", "biblioref", "glossref", "noteref")}


def controls_in_chromium(urls):
    """For each URL, how often each (role, name) is in the accessibility tree with a box that has an area."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=packages.chromium())
        page = browser.new_page(viewport=VIEWPORT)
        session = page.context.new_cdp_session(page)
        found = []
        for url in urls:
            page.goto(url)
            (document,) = session.send("DOMSnapshot.captureSnapshot", {"computedStyles": []})["documents"]
            boxes = zip(document["layout"]["nodeIndex"], document["layout"]["bounds"], strict=True)
            visible = {document["nodes"]["backendNodeId"][index] for index, box in boxes if box[2] and box[3]}
            found.append(
                Counter(
                    (ROLES[node["role"]["value"]], " ".join(node["name"]["value"].split()))
                    for node in session.send("Accessibility.getFullAXTree")["nodes"]
                    if not node["ignored"] and node["role"]["value"] in ROLES and node["backendDOMNodeId"] in visible
                )
            )
        browser.close()
    return found


def sample(count):
    """The front page, then pages drawn at random from the whole manual."""
    pages = sorted(str(path.relative_to(MANUAL)) for path in MANUAL.glob("*/*.html"))
    random.Random(0).shuffle(pages)
    return ["index.html", *pages][:count]


@pytest.mark.parametrize("count", [3, pytest.param(20, marks=pytest.mark.timeout(600))])
@pytest.mark.slow
async def test_snapshots_hold_chromiums_controls(user, site, count):
    site.folders["/"] = MANUAL
    urls = [site.url(f"/{page}") for page in sample(count)]
    total = lost = 0
    for url, theirs in zip(urls, await trio.to_thread.run_sync(controls_in_chromium, urls), strict=True):
        page = await user.whole(await user.navigate(url=url, **VIEWPORT))
        ours = Counter((line.role, line.name) for line in page.lines if line.ref and line.role in ROLES)
        assert theirs.total() > 10
        total += theirs.total()
        lost += (theirs - ours).total()
        print(f"{url}: {theirs.total()} controls, missing {dict(theirs - ours)}, ours alone {dict(ours - theirs)}")
    print(f"{total - lost} of {total} controls on {count} pages")
    assert total - lost >= SHARE_MIN * total
