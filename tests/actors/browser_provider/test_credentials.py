import html
import json
import time
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.actors.browser_provider.policy.credentials import HIDDEN, header_value, without_credentials

# What is between the angle quotes must be hidden, and nothing else.
MARKED = [
    "https://a.test/cb?code=‹4/0Ab-c›&state=1#access_token=‹ya29.x›&token_type=bearer&expires_in=3600",
    "https://a.test/in?next=https%3A%2F%2Fb.test%2Fcb%3Fcode%3D‹abc›%26page%3D2&lang=en",
    "/in?next=%2Fa%3Fto%3D%252Fb%253Ftoken%253D‹a%25252Fb›%2526x%253D1&y=2",
    "/f?X-Amz-Algorithm=AWS4&X-Amz-Credential=‹AK%2F2027›&X-Amz-Expires=60&X-Amz-Signature=‹9f›",
    "/f?sv=2024&sig=‹a%2Bb%3D›&AWSAccessKeyId=‹AK›&Signature=‹x›&X-Goog-Signature=‹y›&oobCode=‹z›",
    "tab 1 · Reset password: step 2 · https://‹ann:pw›@a.test/auth/token;jsessionid=‹A1›",
    "code=‹abc›&code_verifier=‹it's›&card%5Bcvc%5D=‹1%262›&user[pin]=‹12›&city=Oslo",
    '{"cvc": ‹123›, "pin":‹-1.5›, "cvv2": "‹007›", "newPin": "‹a\\"b›", "Security Code": ‹1›, "qty": 2}',
    '{"a": {"b": [{"accessToken": "‹x›"}]}, "tokens": ‹["a]", {"b": 1}]›, "credentials": ‹{"u": "}"}›, "n": 1}',
    '{\n  "secret" :\n    ‹{\n "a": [1]\n }›,\n  "cardNumber": "‹1234›"\n}',
    '{"n": 1, "password": "‹cut off he›',
    '{"n": 1, "session": ‹{"cut": ["off›',
    "{'api_key': '‹x›', 'n': 1} {token:\"‹x›\"} apiKey = '‹x›'",
    "paid {cvc: ‹123›, password: ‹two words›, qty: 2} with token: ‹ab12› ok",
    '[{"name": "pin", "id": 4, "value": "‹1›"}, {"name": "city", "value": "Oslo"}, {"value": ‹2›, "key": "cvc"}]',
    '[["Authorization", "‹x›"], ["Accept", "y"], ["pin", ‹1›]]',
    "f[0][name]=city&f[0][value]=Oslo&f[1][name]=pin&f[1][value]=‹1›&f[2][name]=zip&f[2][value]=2",
    '<input value="‹x›" class="a" name="csrf"><input type="password" name="p" value="‹y›"><input name="q" value="z">',
    '<w:Password Type="#Text">‹p w›</w:Password><a:User a:token="‹t›" id="7">ann</a:User><Pin/><n>1</n>',
    "<Card><CVC>‹123›</CVC><Secret>‹<![CDATA[a<b]]>›</Secret><credentials>‹<u>a</u>›</credentials></Card><token>‹cu›",
    '<Name>pin</Name> <Value>‹1›</Value><Name>qty</Name><Value>2</Value><p name="cvc">‹3›</p><p name="n">4</p>',
    '<s:Attribute Name="token"><s:AttributeValue>‹x›</s:AttributeValue></s:Attribute>',
    '--b\r\nContent-Disposition: form-data; name="pin"\r\nContent-Type: text/plain\r\n\r\n‹1\r\n2›\r\n'
    '--b\r\nContent-Disposition: form-data; name="n"\r\n\r\n3\r\n--b--',
    "‹4111111111111111›, ‹4111 1111 1111 1111› 12/29, ‹5555-5555-5555-4444›; ‹3782 822463 10005›. n=‹30569309025904›",
    "2027 ‹2223 0031 2200 3222› q=‹4242+4242+4242+4242›&r=%20‹6205%205000%200000%200000%20004›",
    '{"spinner": 1, "shipping": "fast", "pinned": 3, "mapping": {"a": 1}, "author": "ann", "code": "E42", "key": 1}',
    '{"errors": {"password": ["is too short", "needs a digit"]}, "credentials": "same-origin", "pin": ‹["1"]›}',
    '{"pinNew": "‹1›", "userpin": "‹2›", "cvn": "‹3›"} sent token ‹abc123def456›, and the token expiration',
    '{"max_tokens": 500, "tokenCount": 3, "prompt_tokens_details": {"cached_tokens": 0}, "tokenizer": "bpe"}',
    '{"password": null, "hasPin": true, "token": "", "token_expires_at": 1799072877, "cvc_check": "pass"}',
    "1799072877003 1799072877000006 20270104142757 4111111111111112 0.4111111111111111 4006381333931",
    '{"id": 4111111111111111, "orderId": "4111111111111111"} 41111111-1111-1111-8111-411111111111',
    "SyntaxError: Unexpected token: punc at http://auth:8080/token.js:120:9; send Bearer <token> with it",
]
ESCAPES = [lambda text: json.dumps(text)[1:-1], lambda text: quote(text, ""), html.escape]


def plain_and_hidden(marked, escape=str):
    parts = [escape(part) for part in marked.replace("›", "‹").split("‹")]
    return "".join(parts), "".join(HIDDEN if at % 2 else part for at, part in enumerate(parts))


@pytest.mark.parametrize("marked", MARKED)
def test_credentials_are_hidden_and_nothing_else(marked):
    plain, hidden = plain_and_hidden(marked)
    assert without_credentials(plain) == hidden
    assert without_credentials(hidden) == hidden


documents = st.recursive(
    st.builds(
        lambda name, value: {name: value},
        st.sampled_from(["cvc", "pin", "refresh_token", "clientSecret", "X-Api-Key"]),
        st.sampled_from([9753, "9753", 'a"&\\%22 9753', [9753], {"a": ["}", "9753"]}]),
    ),
    lambda inner: st.builds(
        lambda wrap, value: {"before": "kept", "data": wrap(value), "after": "kept"},
        st.sampled_from([lambda value: [value], json.dumps, lambda value: "q=" + quote_plus(json.dumps(value))]),
        inner,
    ),
    max_leaves=4,
)


@given(documents, st.sampled_from([str, *ESCAPES]))
def test_a_credential_is_hidden_however_it_is_nested(document, escape):
    text = escape(json.dumps(document))
    shown = without_credentials(text)
    assert ("9753" in shown, shown.count("kept")) == (False, text.count("kept"))


@given(st.sampled_from(MARKED), st.data())
def test_two_parts_show_what_the_whole_does(marked, data):
    plain, hidden = plain_and_hidden(marked)
    cut = data.draw(st.integers(0, len(plain)))
    assert (without_credentials(plain, 0, cut) + without_credentials(plain, cut)).replace(HIDDEN * 2, HIDDEN) == hidden


def test_headers_are_hidden_by_name_or_in_part():
    assert header_value("x-card-cvc", "123") == HIDDEN
    assert header_value("x-ratelimit-remaining-tokens", "9000") == "9000"
    assert header_value("location", "/cb?code=abc") == f"/cb?code={HIDDEN}"


HOSTILE = [
    *("a", " ", '"', "\\", "%25", "4", "4111 ", "<", "<a ", "<pin>", "pin:", "pin: ", "{pin: ", ",pin:a", "pin=", "["),
    *('"pin":[', '"pin":"\\', '["pin","', '; name="pin"', '; name="a"\n', "://a:", "Bearer a", "eyJaaaaaaaa.", "&amp;"),
    *("value=[name=pin ", "value={name=pin ", "value=a;name=pin;", '<a name="pin"', "<name>pin</name><a>", "pin:+"),
]


@pytest.mark.parametrize("unit", HOSTILE)
def test_the_work_grows_with_the_text_and_no_faster(unit):
    def seconds(chars):
        text = unit * (chars // len(unit))
        began = time.process_time()
        without_credentials(text)
        return time.process_time() - began

    assert seconds(160_000) < 3 * 16 * seconds(10_000) + 0.05
