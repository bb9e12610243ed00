"""A simulation as an SVG picture: use and the queue over time, and waits by group."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from xml.etree.ElementTree import Element, SubElement, tostring

from tenure.cli.simulate.report import Summary, rounded
from tenure.cli.terminal import printable
from tenure.core.simulation import Outcome
from tenure.core.times import DAY, HOUR

_LEFT, _WIDTH, _RIGHT = 120, 640, 90
_PANEL, _ROW, _GAP = 130, 20, 64
_BINS = 320
_MOST_GROUPS = 12
_BLUE, _ORANGE, _GREY = "#2f6fb3", "#d9822b", "#d0d4d9"


def draw(title: str, outcome: Outcome, summary: Summary) -> str:
    groups = summary["groups"][:_MOST_GROUPS]
    tops = [_GAP + panel * (_PANEL + _GAP) for panel in range(3)]
    size = f"0 0 {_LEFT + _WIDTH + _RIGHT} {tops[2] + _ROW * (len(groups) + 1)}"
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=size)
    svg.set("style", "font: 12px sans-serif")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    figures = (
        f"{summary['utilization']:.1%} utilization, mean wait {rounded(summary['mean_wait_s'])}"
    )
    _text(svg, _LEFT, 24, f"{title}: {figures}").set("style", "font-size: 15px; font-weight: bold")
    runs, span = outcome.runs, max(summary["makespan_s"], 1)
    first = min((run.job.submit for run in runs), default=0)
    used = _means(((r.start - first, r.end - first, r.job.cpus) for r in runs), span)
    waiting = _means(((r.job.submit - first, r.start - first, 1) for r in runs), span)
    _area(svg, tops[0], "CPUs in use", used, outcome.cpus, span, _BLUE)
    _area(svg, tops[1], "Jobs waiting", waiting, int(max(waiting) / 2 + 1) * 2, span, _ORANGE)
    _bars(svg, tops[2], groups)
    return tostring(svg, encoding="unicode") + "\n"


def _means(terms: Iterable[tuple[int, int, int]], span: int) -> list[float]:
    """The mean in each bin, of amounts that last from a start to an end."""
    changes = [0.0] * (_BINS + 2)
    for start, end, amount in terms:
        for time, change in ((start, amount), (end, -amount)):
            bin_, part = divmod(time * _BINS, span)
            changes[bin_] += change * (1 - part / span)
            changes[bin_ + 1] += change * part / span
    return list(accumulate(changes[:_BINS]))


def _area(
    svg: Element, top: int, title: str, values: Sequence[float], most: int, span: int, color: str
) -> None:
    bottom = top + _PANEL
    _text(svg, _LEFT, top - 10, title)
    for part in (0, 0.5, 1):
        y = bottom - part * _PANEL
        _add(svg, "line", x1=_LEFT, x2=_LEFT + _WIDTH, y1=y, y2=y, stroke=_GREY)
        _text(svg, _LEFT - 8, y + 4, f"{most * part:,.0f}", "end")
    unit, noun = (DAY, "days") if span > 4 * DAY else (HOUR, "hours")
    for part in (0, 0.25, 0.5, 0.75, 1):
        label = f"{span * part / unit:,.1f}" + f" {noun}" * (part == 1)
        _text(svg, _LEFT + part * _WIDTH, bottom + 16, label, "middle")
    steps = "".join(f"V{bottom - _PANEL * value / most:.1f}h{_WIDTH / _BINS:g}" for value in values)
    _add(svg, "path", d=f"M{_LEFT},{bottom}{steps}V{bottom}Z", fill=color)


def _bars(svg: Element, top: int, groups: Sequence[Summary]) -> None:
    _text(svg, _LEFT, top - 10, "Mean wait of the groups that used most")
    longest = max((group["mean_wait_s"] for group in groups), default=0) or 1
    for row, group in enumerate(groups):
        y, length = top + row * _ROW, round(_WIDTH * group["mean_wait_s"] / longest)
        _text(svg, _LEFT - 8, y + 12, group["group"][:16], "end")
        _add(svg, "rect", x=_LEFT, y=y, width=length, height=_ROW - 5, fill=_ORANGE)
        _text(svg, _LEFT + length + 6, y + 12, rounded(group["mean_wait_s"]))


def _text(svg: Element, x: float, y: float, text: str, anchor: str = "start") -> Element:
    element = _add(svg, "text", x=x, y=y, **{"text-anchor": anchor})
    element.text = printable(text)
    return element


def _add(svg: Element, tag: str, **attributes: object) -> Element:
    return SubElement(svg, tag, {name: str(value) for name, value in attributes.items()})
