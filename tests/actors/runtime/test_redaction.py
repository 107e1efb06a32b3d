import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins.actors.browser_provider.policy.credentials import header_value, without_credentials
from reins.actors.runtime.redaction import Redactor

VALUE = 'Tr0ub "4dor"&\\é/<x>_😀9'
REPLY = """tab 1 · Log in · http://127.0.0.1:8001/admin/administration
heading "Password" level=1
textbox "Name" [ref=e1] = "1000" type=password required
button "Go" [ref=e12]"""


def hidden(value, text):
    redactor = Redactor()
    redactor.add(value, "#")
    return redactor.apply(text)


ECHOES = [
    str,
    str.upper,
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(json.dumps(text)[1:-1], ensure_ascii=False)[1:-1],
    lambda text: quote(text, ""),
    lambda text: quote(quote(text, ""), ""),
    quote_plus,
    html.escape,
    lambda text: text.replace("_", "\\_"),
]


@pytest.mark.parametrize("echo", ECHOES)
def test_echoes_are_hidden(echo):
    assert hidden(VALUE, f"a={echo(VALUE)}&b") == "a=#&b"


@settings(max_examples=60)
@given(
    st.text(st.characters(codec="utf-8", exclude_categories=("Z", "C")), min_size=12, max_size=30),
    st.sampled_from(ECHOES[2:8]),
)
def test_any_value_is_hidden_in_any_echo(value, echo):
    value = f"k{value}9"
    assert hidden(value, f"<{echo(value)}>") == "<#>"


def test_awkward_text_is_no_slower():
    assert hidden("\\" * 30 + "a", "\\" * 200) == "\\" * 200
    assert without_credentials("eyJ-" * 20_000) == "eyJ-" * 20_000


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_base64_is_hidden_at_any_alignment(user):
    assert len(hidden(VALUE, base64.b64encode(f"{user}:{VALUE}".encode()).decode())) < 12


@pytest.mark.parametrize("cut", range(4, 17))
def test_a_value_that_was_cut_is_hidden_on_both_sides(cut):
    value = "s3cret-Zebra-Pony-77"
    assert hidden(value, f'text "see {value[:cut]}…"') == 'text "see #…"'
    assert hidden(value, f'text "…{value[cut:]} then"') == 'text "…# then"'
    redactor = Redactor()
    redactor.add(value, "#")
    assert redactor.apply(f'text "{"x" * 1490}{value[:cut]}"').endswith('x#"')
    assert redactor.apply(f'tab 1\ntext "{value[cut:]} then"') == 'tab 1\ntext "# then"'


@pytest.mark.parametrize("value", ["1", "e", "e1", "12", "tab", "admin", "password", "button", " "])
def test_short_passwords_do_not_garble_a_reply(value):
    assert hidden(value, REPLY) == REPLY


def test_short_passwords_are_hidden_where_they_stand_alone():
    assert hidden("admin", 'text "Yours is admin." /?p=admin&q=%22admin') == 'text "Yours is #." /?p=#&q=%22#'
    assert hidden("123", 'tab 1 · A · /?cvv=123\ntext "123"') == 'tab 1 · A · /?cvv=#\ntext "#"'


@pytest.mark.parametrize(
    "text",
    [
        "/cb?code=XYZ&state=1",
        "/#access_token=XYZ",
        "user%5Bpassword%5D=XYZ&a=1",
        '{"refreshToken": "a\\"XYZ"}',
        '<input name="csrf" value="XYZ">',
        'Content-Disposition: form-data; name="password"\r\n\r\nXYZ\r\n--b',
        "Bearer abc123XYZ",
        "https://ann:XYZ@host/",
        "eyJhbGciOiJ.eyJzdWIiOiIx.XYZ",
    ],
)
def test_credentials_are_hidden_in_logs(text):
    assert "XYZ" not in without_credentials(text)


def test_other_logged_text_is_left_alone():
    text = '/a?page=2&author=ann {"code": "E42", "total_tokens": "9", "token_type": "x"} Basic information'
    assert without_credentials(text) == text
    assert [header_value(name, "v") for name in ("Set-Cookie", "X-Api-Key", "ETag")] == ["[hidden]", "[hidden]", "v"]
