import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.protocol.errors import Refusal
from reins.protocol.urls import matches_any, normalize_url, origin_of, without_query


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("example.com", "https://example.com"),
        (" www.example.com/a?b=http://c ", "https://www.example.com/a?b=http://c"),
        ("example.com:8443/x", "https://example.com:8443/x"),
        ("example.com:8080", "http://example.com:8080"),
        ("//example.com", "https://example.com"),
        ("localhost:3000", "http://localhost:3000"),
        ("localhost:4430", "http://localhost:4430"),
        ("localhost:443", "https://localhost:443"),
        ("app.localhost/x", "http://app.localhost/x"),
        ("127.0.0.1:5173/#/a", "http://127.0.0.1:5173/#/a"),
        ("[::1]:8000", "http://[::1]:8000"),
        ("HTTPS://Example.com/@me", "HTTPS://Example.com/@me"),
        ("bücher.example", "https://bücher.example"),
        ("About:Blank", "about:blank"),
    ],
)
def test_addresses_mean_what_a_person_means(typed, meant):
    assert normalize_url(typed) == meant


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("file:///etc/passwd", "not file:"),
        ("javascript:alert(1)", "not javascript:"),
        ("view-source:http://a.test", "not view-source:"),
        ("chrome://settings", "not chrome:"),
        ("data:text/html,x", "not data:"),
        ("https://me:pw@example.com", "credentials"),
        ("me@example.com", "credentials"),
        ("java\nscript:1", "control character"),
        ("", "no valid host"),
        ("/etc/passwd", "no valid host"),
        ("two words", "no valid host"),
        ("http://a.test:99999", "no valid host"),
        ("http://a.test/" + "x" * 9000, "limit is 8192"),
    ],
)
def test_other_addresses_are_refused_by_cause(typed, cause):
    with pytest.raises(Refusal, match=cause) as caught:
        normalize_url(typed)
    assert caught.value.code == "INVALID_URL"


@given(st.text("htps:/\\@[]%.#?ab1 é\u2100", max_size=24))
def test_whatever_passes_is_a_web_address(typed):
    try:
        url = normalize_url(typed)
    except Refusal:
        return
    assert url.lower().startswith(("http://", "https://"))
    assert origin_of(url)


@pytest.mark.parametrize(
    ("pattern", "url", "matches"),
    [
        ("example.com", "http://EXAMPLE.com.:81/x", True),
        ("example.com", "https://www.example.com", False),
        ("*.example.com", "https://a.b.example.com", True),
        ("*.example.com", "https://example.com", True),
        ("*.example.com", "https://badexample.com", False),
        ("https://example.com", "wss://example.com/socket", True),
        ("https://example.com", "http://example.com", False),
        ("https://example.com/", "https://example.com:8443", False),
        ("http://localhost:*", "http://localhost:3000", True),
        ("example.com", "https://other.test\\@example.com", False),
        ("Bücher.example", "https://xn--bcher-kva.example", True),
        ("straße.example", "https://xn--strae-oqa.example", True),
        ("strasse.example", "https://straße.example", False),
        ("xn--nxasmm1c.example", "https://βόλος.example", True),
        ("*.xn--n3h.example", "https://a_b.☃.example", True),
        ("[::1]:80", "http://[::1]/", True),
    ],
)
def test_origin_patterns(pattern, url, matches):
    assert matches_any([pattern], origin_of(url)) is matches


def test_the_journal_form_keeps_no_credentials_query_or_fragment():
    assert without_query("https://me:pw@a.test:443/p?token=1#frag") == "https://a.test/p"
    assert without_query("data:text/html,private") == "data:"
    assert without_query("about:blank") == "about:blank"
