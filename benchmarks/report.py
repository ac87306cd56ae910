"""Results as Markdown tables, JSON and a chart."""

import json
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from numetal._benchmark.libraries import OURS
from numetal._runtime.timing import duration

from .harness import JAX, Result

_LARGE = 2**24  # Below this, a comparison with JAX is mostly of the cost of a call.
_PROGRAM = "program: "
_HEADER = """\
| Work | numetal | Peer | Peer's time | Ratio |
|---|--:|---|--:|--:|"""


@dataclass(frozen=True)
class Comparison:
    peer: str
    ratio: float


def comparisons(result: Result) -> Iterator[Comparison]:
    """numetal against the fastest array library that ran, then against each other contender."""
    seconds = result.seconds
    libraries = sorted(
        (peer for peer in seconds if peer in result.libraries), key=seconds.__getitem__
    )
    others = [peer for peer in seconds if peer != OURS and peer not in libraries]
    for peer in libraries[:1] + others:
        yield Comparison(peer, seconds[peer] / seconds[OURS])


def _claims(result: Result) -> list[str]:
    return [f"{claim}: {'yes' if holds else '**no**'}" for claim, holds in result.claims.items()]


def _row_lines(name: str, result: Result) -> Iterator[str]:
    lines = [
        [comparison.peer, duration(result.seconds[comparison.peer]), f"{comparison.ratio:.2f}"]
        for comparison in comparisons(result)
    ]
    lines += [[claim, "", ""] for claim in _claims(result)]
    first = [name, duration(result.seconds[OURS]) if result.seconds else ""]
    for cells in lines or [[""] * 3]:
        yield "| " + " | ".join(first + cells) + " |"
        first = ["", ""]


def geometric_means(results: Iterable[Result]) -> dict[str, float]:
    """Of the whole programs' ratios, by peer. JAX's is over the large programs alone."""
    ratios: dict[str, list[float]] = {}
    for result in results:
        for comparison in comparisons(result):
            if result.program_elements >= (_LARGE if comparison.peer == JAX else 1):
                ratios.setdefault(comparison.peer, []).append(comparison.ratio)
    return {peer: statistics.geometric_mean(each) for peer, each in ratios.items()}


def _program_lines(rows: Iterable[tuple[str, Result]]) -> Iterator[str]:
    results: list[Result] = []
    for name, result in rows:
        compared = list(comparisons(result))
        if not results:
            peers = "".join(f" {comparison.peer} | Ratio |" for comparison in compared)
            yield f"| Program | numetal |{peers} Peak memory |"
            yield "|---|--:|" + "--:|--:|" * len(compared) + "---|"
        results.append(result)
        cells = [name.removeprefix(_PROGRAM), duration(result.seconds[OURS])]
        for comparison in compared:
            cells += [duration(result.seconds[comparison.peer]), f"{comparison.ratio:.2f}"]
        yield "| " + " | ".join([*cells, *_claims(result)]) + " |"
    yield ""
    for peer, mean in geometric_means(results).items():
        which = ", over the programs of 2^24 elements or more" * (peer == JAX)
        yield f"- Geometric mean against {peer}{which}: {mean:.2f}"


def tables(rows: Iterable[tuple[str, Result]]) -> Iterator[str]:
    """The lines of a table of whole programs and one of calls, each as soon as its row comes."""
    groups = groupby(rows, key=lambda row: row[1].program_elements > 0)
    for number, (are_programs, group) in enumerate(groups):
        if number:
            yield ""
        if are_programs:
            yield from _program_lines(group)
            continue
        yield _HEADER
        for name, result in group:
            yield from _row_lines(name, result)


def write_json(path: Path, setting: dict[str, object], results: dict[str, Result]) -> None:
    rows = {
        name: {
            "seconds": result.seconds,
            "comparisons": [asdict(comparison) for comparison in comparisons(result)],
            "claims": result.claims,
        }
        for name, result in results.items()
    }
    means = geometric_means(results.values())
    path.write_text(json.dumps(setting | {"geometric_means": means, "rows": rows}, indent=1))


def _bars(run: dict[str, Any], *, programs: bool) -> dict[str, float]:
    """By its label, each row's ratio to the fastest array library, or else to its first peer."""
    bars = {}
    for name, row in run["rows"].items():
        compared = row["comparisons"]
        if compared and name.startswith(_PROGRAM) == programs and not name.startswith("tenfold"):
            libraries = [each for each in compared if each["peer"] in run["versions"]]
            shown = min(libraries, key=itemgetter("ratio"), default=compared[0])
            bars[f"{name.removeprefix(_PROGRAM)} ({shown['peer']})"] = shown["ratio"]
    return bars


def _draw_panel(axes: Any, title: str, bars: dict[str, float]) -> None:
    ratios = list(bars.values())
    colours = ["#2a7ab0" if ratio >= 1 else "#d9822b" for ratio in ratios]
    drawn = axes.barh(list(bars), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(drawn, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.set_xlim(min([1, *ratios]) / 2, max([1, *ratios]) * 2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(y=0.01)
    axes.invert_yaxis()
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, fontsize=9)


def draw_chart(path: Path, runs: list[Path]) -> None:
    """A column for each run's JSON file: its whole programs, and under them its single calls."""
    import matplotlib
    from matplotlib.figure import Figure

    loaded = [json.loads(run.read_text()) for run in runs]
    bars = {kind: [_bars(run, programs=kind) for run in loaded] for kind in (True, False)}
    kinds = [kind for kind in bars if any(bars[kind])] or [False]
    heights = [0.8 + 0.2 * max(map(len, bars[kind])) for kind in kinds]  # In inches.
    figure = Figure(figsize=(6 * len(loaded), 0.4 + sum(heights)), layout="constrained")
    grid = figure.subplots(len(kinds), len(loaded), squeeze=False, height_ratios=heights)
    for programs, panels in zip(kinds, grid, strict=True):
        for axes, run, drawn in zip(panels, loaded, bars[programs], strict=True):
            title = "Whole programs" if programs else "Single calls"
            if programs and drawn:
                title += f", geometric mean {statistics.geometric_mean(drawn.values()):.1f}"
            _draw_panel(axes, f"{title}\n{run['device']}: {run['hardware']}", drawn)
    figure.supxlabel("peer's time / numetal's (above 1, numetal is faster)", fontsize=8)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
