import pytest

from reins.actors.mcp_front.programs.jev.page import PageView
from reins.actors.mcp_front.programs.jev.privacy import Privacy
from reins.actors.mcp_front.programs.jev.risk import click_commits
from tests.support.lines import shop_with


def page_of(*lines):
    return PageView.of(shop_with(lines), Privacy())


@pytest.mark.parametrize(
    ("control", "commits"),
    [
        ('button "Pay $12.00"', True),
        ('button "Place your order"', True),
        ('button "Confirm booking"', True),
        ('button "Save and send"', True),
        ('button "Yes, delete it"', True),
        ('button "Submit"', True),
        ('button "Jetzt kaufen"', True),
        ('button "删除记录"', True),
        ('clickable "<span.icon_trash>"', True),
        ('menuitem "Move to Trash"', True),
        ('link "Cancel my subscription"', True),
        ('link "Delete this project and all of its files"', True),
        ('link "Why cities pay more for water than ever"', False),
        ('link "Order history"', False),
        ('button "Payment methods"', False),
        ('button "Sign in"', False),
        ('button "Save"', False),
        ('button "OK"', False),
        ('checkbox "Send me news"', False),
    ],
)
def test_which_clicks_need_the_person(control, commits):
    page = page_of(f"{control} [ref=e1]")
    assert click_commits(page, page.line("e1")) is commits


def test_agreeing_means_what_was_asked():
    page = page_of('text "Delete 3 files?"', 'button "Cancel" [ref=e1]', 'button "OK" [ref=e2]')
    assert [click_commits(page, page.line(ref)) for ref in ("e1", "e2")] == [False, True]


def test_expected_text_runs_through_links_but_not_into_fields():
    page = page_of('text "Sent to"', 'link "Ada" [ref=e1]', 'text ". Unsaved: 1"', 'textbox "2" [ref=e2] = "Done"')
    assert [page.shows(text) for text in ("Sent  to Ada.", "Saved", "Unsaved: 12", "Done")] == [True, *[False] * 3]


def test_private_values_are_known_by_name_and_hidden_in_every_spelling():
    privacy = Privacy()
    private = {"newPassword": 'a "b" c/d', "card_cvv": "123", "API key": "k-000000"}
    privacy.learn(private | {"passenger": "Ada", "shipping": "Oslo", "password": "{{secret:shop}}"}, {})
    assert privacy.names == set(private)
    assert privacy.mask(r'"a \"b\" c/d" a%20%22b%22%20c%2Fd 123 [ref=e123] Ada') == '"***" *** *** [ref=e123] Ada'
