"""Which steps pay, send or delete. The model is asked too, but can only add to what is found here."""

import re

from .page import TOGGLES, PageLine, PageView

_VERBS = (
    "pay|buy|purchase|donate|transfer|withdraw|subscribe|unsubscribe|bid|send|resend|submit|publish|post|tweet|invite"
    "|delete|remove|erase|destroy|discard|trash|wipe|purge|revoke|deactivate|terminate"
    "|bezahlen|kaufen|bestellen|senden|absenden|löschen|entfernen|payer|acheter|commander|envoyer|supprimer"
    "|pagar|comprar|enviar|eliminar|borrar|excluir|paga|acquista|invia|elimina|оплатить|купить|отправить|удалить"
)
_PHRASES = (
    r"(place|confirm|complete|finish|cancel|close|make|authori[sz]e)\b.{0,20}"
    r"\b(order|purchase|payment|booking|reservation|checkout|subscription|account)|(order|book|reserve) now"
)
_UNSPACED = "支付|付款|购买|購買|下单|发送|發送|提交|删除|刪除|購入|注文|支払|送信|削除|결제|구매|전송|삭제"
_ANYWHERE = re.compile(rf"(?<![^\W_])({_VERBS}|{_PHRASES})(?![^\W_])|{_UNSPACED}", re.IGNORECASE)
_BUTTON_START = re.compile(
    r"\W*(order(?! by)|book|reserve|reply|comment|share|upgrade|renew|sign(?! ?(in|out)))\b", re.I
)
_AT_START = re.compile(rf"\W*(yes\W+)?(({_VERBS}|{_PHRASES})\b|{_UNSPACED})", re.IGNORECASE)
_ASSENT = re.compile(r"\W*(ok|okay|yes|confirm|continue|proceed|i understand|i.m sure)\b", re.IGNORECASE)
_FINAL = re.compile(r"be undone|permanent|irreversibl|be charged", re.IGNORECASE)
_SEARCH = re.compile(r"\b(search|find|filter|query)\b", re.IGNORECASE)
_MONEY = re.compile(r"[$€£¥₹₩₽]|\b(USD|EUR|GBP|CHF|JPY|CNY|[Tt]otal)\b")
LINK_WORDS_MAX = 4  # a longer link is a headline, unless it starts like an order


def click_commits(page: PageView, line: PageLine) -> bool:
    if line.role in TOGGLES or line.role in ("tab", "textbox", "combobox"):
        return False
    if _ASSENT.match(line.name):
        return any(_ANYWHERE.search(near.name) or _FINAL.search(near.name) for near in page.surroundings(line))
    if line.role in ("link", "row", "heading"):
        is_short = len(line.name.split()) <= LINK_WORDS_MAX
        return bool(_ANYWHERE.search(line.name) if is_short else _AT_START.match(line.name))
    return bool(_ANYWHERE.search(line.name) or _BUTTON_START.match(line.name))


def choice_commits(option: str) -> bool:
    """A list of bulk actions may act as soon as one is chosen."""
    return bool(_AT_START.match(option))


def enter_commits(line: PageLine) -> bool:
    """Enter submits whatever form the field is in, and no label says what that does."""
    return line.role != "searchbox" and not _SEARCH.search(line.name)


def amounts(page: PageView) -> list[PageLine]:
    return [line for line in page.lines if _MONEY.search(line.name)]


def approved_lines(page: PageView) -> list[PageLine]:
    """What an approval rests on besides its target: the amounts on the page, and what its fields hold."""
    return amounts(page) + [line for line in page.lines if line.value or "checked" in line.states]
