"""The figures as Markdown tables, which also read well in a terminal."""

import os
import platform
import subprocess
from pathlib import Path

import psutil

from reins.protocol.version import VERSION
from tests.support.packages import chromium

from .peers import PEERS


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else ()
    processor = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    browser = subprocess.run([chromium(), "--version"], capture_output=True, text=True).stdout.split(" built")[0]
    return {
        "hardware": f"{os.cpu_count()} cores of {processor}, {psutil.virtual_memory().total / 2**30:.0f} GB",
        "software": f"Reins {VERSION}, {browser.strip()}, Python {platform.python_version()}, {platform.system()}",
        "peers": ", ".join(dict.fromkeys(peer.package for peer in PEERS)),
        "load at the start": f"{os.getloadavg()[0]:.1f}",
    }


def number(value):
    return f"{value:.0f}" if value >= 10 or value == int(value) else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def markdown(figures, about):
    tables = {}
    for figure in figures:
        tables.setdefault(figure.table, []).append(figure)
    parts = [_table(title, members) for title, members in tables.items()]
    problems = {
        f"- Wrong result, {figure.label}, {column}: {' '.join(problem.split())}": None
        for figure in figures
        for column, problem in figure.wrong.items()
    }
    facts = [f"- {name.capitalize()}: {text}" for name, text in about.items()]
    return "\n\n".join(filter(None, [*parts, "\n".join(problems), "\n".join(facts)])) + "\n"


def _table(title, figures):
    names = dict.fromkeys(name for figure in figures for name in (*figure.values, *figure.wrong))
    units = {figure.unit for figure in figures}
    shared_unit = units.pop() if len(units) == 1 else None

    def label(figure):
        return figure.label if shared_unit is not None or not figure.unit else f"{figure.label}, {figure.unit}"

    def cell(figure, name):
        return "wrong" if name in figure.wrong else number(figure.values[name]) if name in figure.values else ""

    columns = {f"{title}, {shared_unit}" if shared_unit else title: [label(figure) for figure in figures]}
    columns |= {name: [cell(figure, name) for figure in figures] for name in names}
    columns["best peer ÷ reins"] = [f"{figure.ratio:.2f}×" if figure.ratio else "" for figure in figures]
    columns["target"] = [figure.target for figure in figures]
    columns["met"] = [{True: "yes", False: "NO", None: ""}[figure.met] for figure in figures]
    padded = []
    for head, cells in columns.items():
        if any(cells):
            width = max(3, *map(len, (head, *cells)))
            pad, rule = (str.rjust, "-" * (width - 1) + ":") if padded else (str.ljust, "-" * width)
            padded.append([pad(head, width), rule, *(pad(text, width) for text in cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
