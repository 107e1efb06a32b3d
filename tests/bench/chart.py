"""The race as an SVG chart: for each step, Reins beside the fastest peer."""

from html import escape

from .entry import CONTESTANTS, PEER_NAMES
from .figures import REINS
from .report import number

WIDTH, LABELS, BARS, ROW, TOP = 860, 300, 270, 40, 72
STYLE = """
text { font: 13px system-ui, -apple-system, "Segoe UI", sans-serif; fill: #1f2328 }
.page { fill: #fff } .rule { stroke: #e4e8ec } .own { fill: #0b7a75 } .peer { fill: #aab4be }
.title { font-size: 16px; font-weight: 600 } .note { font-size: 12px; fill: #59636e }
.ahead { font-weight: 600; fill: #0b7a75 } .behind { font-weight: 600; fill: #b3541e }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117 } .rule { stroke: #262c36 } .note { fill: #9198a1 }
  .own, .ahead { fill: #3fc1b9 } .peer { fill: #59636e } .behind { fill: #f0a060 }
}"""


def _text(x, y, words, kind="", anchor="start"):
    return f'<text x="{x:.0f}" y="{y}" class="{kind}" text-anchor="{anchor}">{escape(words)}</text>'


def _row(figure, y):
    titles = {kind.name: kind.title for kind in CONTESTANTS}
    peer = min((name for name in PEER_NAMES if name in figure.values), key=figure.values.get)
    own_ms, peer_ms = figure.values[REINS], figure.values[peer]
    yield f'<path class="rule" d="M16 {y}H{WIDTH - 16}"/>'
    yield _text(16, y + 25, figure.label)
    for top, ms, kind, name in ((y + 7, own_ms, "own", REINS), (y + 22, peer_ms, "peer", peer)):
        length = max(1, BARS * ms / max(own_ms, peer_ms))
        yield f'<rect class="{kind}" x="{LABELS}" y="{top}" width="{length:.0f}" height="12" rx="2"/>'
        yield _text(LABELS + length + 6, top + 10, f"{number(ms)} ms, {titles[name]}", "note")
    ratio = peer_ms / own_ms
    yield _text(WIDTH - 16, y + 25, f"{ratio:.{1 if ratio >= 1 else 2}f}×", "ahead" if ratio >= 1 else "behind", "end")


def svg(figures):
    raced = [figure for figure in figures if figure.table == "Time" and figure.ratio]
    height = TOP + ROW * len(raced) + 8
    title = "Time for a step: Reins and the fastest peer at that step"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">',
        f"<title>{title}</title><style>{STYLE}</style>",
        f'<rect class="page" width="{WIDTH}" height="{height}" rx="8"/>',
        _text(16, 30, title, "title"),
        _text(16, 52, "Medians from one run. Shorter is better; each row has its own scale.", "note"),
        _text(WIDTH - 16, 62, "peer ÷ Reins", "note", "end"),
        *(part for index, figure in enumerate(raced) for part in _row(figure, TOP + ROW * index)),
        "</svg>\n",
    ]
    return "\n".join(parts)
