"""A picture of a search: its progress, and the front of time, energy and cores."""

from __future__ import annotations

import io
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from chlorophyll.tune.extras import need
from chlorophyll.tune.schedule import UNITS

if TYPE_CHECKING:  # `chlorc sweep` draws too, and needs no search
    from chlorophyll.tune.search.bench import Outcome
    from chlorophyll.tune.search.session import Findings

TRIAL, BEST, DEFAULT = "#8a94a0", "#1668b3", "#c2410c"


def front(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Those that no other matches in all of time, energy and cores, fastest first."""
    kept: list[Outcome] = []
    for it in sorted((it for it in outcomes if not it.failure), key=lambda it: (it.ns, it.pj, it.cores)):
        if not any(other.pj <= it.pj and other.cores <= it.cores for other in kept):
            kept.append(it)
    return kept


def plot(findings: Findings, goal: str, title: str, kind: str) -> bytes:
    """`kind` is "svg" or "png"."""
    figure = need("matplotlib.figure", "--plot").Figure(figsize=(11, 4.4), layout="constrained")
    figure.suptitle(title, parse_math=False)
    progress, trade = figure.subplots(1, 2)
    _draw_progress(progress, findings, goal)
    figure.colorbar(_draw_front(trade, findings), label="cores")
    return to_picture(figure, kind)


def to_picture(figure: Any, kind: str) -> bytes:
    """The same figure gives the same bytes."""
    with need("matplotlib", "--plot").rc_context({"svg.hashsalt": "chlorc"}):  # or its names are random
        figure.savefig(picture := io.BytesIO(), format=kind, metadata={"Date": None})
    return picture.getvalue()


def _draw_progress(axes: Any, findings: Findings, goal: str) -> None:
    costs, numbers = [it.cost for it in findings.trials], range(1, len(findings.trials) + 1)
    axes.set(title="The search", xlabel="trial", ylabel=UNITS[goal], yscale="log")
    axes.plot(numbers, costs, ".", color=TRIAL, label="trial")
    axes.step(numbers, list(accumulate(costs, min)), where="post", color=BEST, label="best so far")
    if failed := [n for n, it in zip(numbers, findings.trials, strict=True) if it.outcome.failure]:
        axes.plot(
            failed,
            [0.97] * len(failed),
            "x",
            color=TRIAL,
            label="failed",
            transform=axes.get_xaxis_transform(),
        )
    if not findings.default.failure:
        axes.axhline(findings.default.cost(goal), color=DEFAULT, linestyle="--", label="default build")
    axes.axhline(findings.outcome.cost(goal), color=BEST, linestyle=":", label="result, built in full")
    axes.legend()


def _draw_front(axes: Any, findings: Findings) -> Any:
    outcomes = [it for it in (*(it.outcome for it in findings.trials), findings.outcome) if not it.failure]
    best = front(outcomes)
    axes.set(
        title="Time, energy and cores", xlabel="ns", ylabel="pJ, by the model", xscale="log", yscale="log"
    )
    dots = axes.scatter(
        [it.ns for it in outcomes], [it.pj for it in outcomes], 16, [it.cores for it in outcomes]
    )
    axes.plot(
        [it.ns for it in best], [it.pj for it in best], "ko", fillstyle="none", ms=8, label="on the front"
    )
    if not findings.default.failure:
        axes.plot(findings.default.ns, findings.default.pj, "*", color=DEFAULT, ms=11, label="default build")
    axes.legend()
    return dots
