"""A report as one HTML page, with no script and nothing to fetch."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template

from satchel.base.text import plural, printable, well_formed
from satchel.gauge.figures import dollars, short
from satchel.gauge.fill.timeline import KINDS, Timeline
from satchel.gauge.report import Report, Weight
from satchel.gauge.text import cache_line, cite, fill_lines, largest_breaks, local, recall_line

MARKS = {"compaction": "▼", "cache break": "◆", "signal": "●"}


def render(report: Report, line: Timeline, opener: str = "") -> str:
    used = [kind for kind in KINDS if kind in report.parts or any(kind in r.parts for r in line.requests)]
    signals = [
        f'<li class="{"now" if signal.active else "past"}"><b>{_text(signal.title)}</b>'
        f"{'' if signal.active else ' (earlier)'}: {_prose(signal.evidence)} <code>{_text(cite(signal.refs))}</code>"
        + (f"<br><b>Next:</b> {_prose(signal.next_step)}" if signal.active else "")
        for signal in report.signals
    ]
    breaks, smaller = largest_breaks(report)
    return Template(files(__package__).joinpath("page.html").read_text(encoding="utf-8")).substitute(
        session=_text(report.session),
        model=_text(report.model or "model unknown"),
        fill="".join(f"<li>{_text(text)}" for text in fill_lines(report)),
        chart=_chart(report, line, used),
        legend="".join(
            f'<li><i class="{kind}"></i>{KINDS[kind]} <b>{short(report.parts.get(kind, 0))}</b>' for kind in used
        ),
        signals="".join(signals) or "<li>None.",
        recall=_text(recall_line(report, opener)),
        heaviest=_weights(report.heaviest),
        jumps=_weights(report.jumps, "+"),
        tools=_table(["Tokens", "Tool"], [[short(size), name] for name, size in list(report.tools.items())[:8]]),
        files=_table(["Tokens", "File"], [[short(size), name] for name, size in list(report.files.items())[:8]]),
        cache=_text(cache_line(report).capitalize()),
        breaks=_table(
            ["Tokens", "Extra", "Likely cause"],
            [[short(b.tokens), dollars(b.cost), f"{b.cause} [{local(b.ref)}]"] for b in breaks],
        ),
        smaller=smaller,
    )


def _text(text: str) -> str:
    return escape(printable(well_formed(text)))


def _prose(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", _text(text))


def _table(head: list[str], rows: Sequence[list[str]]) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells)

    return f"<table>{row('th', head)}{''.join(row('td', cells) for cells in rows)}</table>" if rows else "<p>None.</p>"


def _weights(weights: list[Weight], sign: str = "") -> str:
    rows = [[sign + short(w.tokens), f"{w.sends}×", dollars(w.cost), f"{w.label} [{local(w.ref)}]"] for w in weights]
    return _table(["Tokens", "Sent", "In all", "Item"], rows)


def _chart(report: Report, line: Timeline, kinds: list[str]) -> str:
    """The areas stretch with the page. Labels and marks are HTML laid over them, so that they keep their size."""
    if not line.requests:
        return "<p>No request has been made yet.</p>"
    count, peak = len(line.requests), max(max(request.usage.fill for request in line.requests), 1)
    point = report.compacts_at if report.compacts_at and report.compacts_at < 2 * peak else 0
    top = max(peak, point) * 1.06
    heights, areas = [0] * count, []
    for kind in kinds:
        heights = [height + request.parts.get(kind, 0) for height, request in zip(heights, line.requests, strict=True)]
        outline = "".join(f"V{1000 - 1000 * height / top:.0f}h1" for height in heights)
        areas.append(f'<path class="{kind}" d="M0 1000{outline}V1000z"><title>{KINDS[kind]}</title></path>')
    step = next(size for power in range(20) for unit in (1, 2, 5) if (size := unit * 10**power) * 5 > top)
    rules = [("", tokens, short(tokens)) for tokens in range(step, int(top), step)]
    rules += [(" point", point, f"compacts at about {short(point)}")] if point else []
    return (
        f'<div class="marks">{"".join(_marks(report, line))}</div><div class="plot">'
        f'<svg viewBox="0 0 {count} 1000" preserveAspectRatio="none" role="img" aria-label="Fill over time, by kind">'
        f"{''.join(reversed(areas))}</svg>"
        + "".join(
            f'<div class="rule{style}" style="bottom:{tokens / top:.2%}"><span>{label}</span></div>'
            for style, tokens, label in rules
        )
        + '</div><p class="axis"><span>first request</span><span>'
        + "&emsp;".join(f'<span class="{name.split()[-1]}">{sign}</span>&nbsp;{name}' for name, sign in MARKS.items())
        + f"</span><span>{plural(count, 'request')}</span></p>"
    )


def _marks(report: Report, line: Timeline) -> Iterable[str]:
    numbers = [request.usage.number for request in line.requests]
    marks = [("compaction", event.number, f"{event.trigger} compaction") for event in line.compactions]
    marks += [("cache break", int(local(one.ref)[1:]), one.cause) for one in report.cache.breaks]
    marks += [("signal", int(local(signal.refs[-1])[1:]), signal.evidence) for signal in report.signals]
    for name, number, title in marks:
        yield (
            f'<span class="{name.split()[-1]}" style="left:{bisect_left(numbers, number) / len(numbers):.2%}"'
            f' title="{_text(title.strip())} [e{number}]">{MARKS[name]}</span>'
        )
