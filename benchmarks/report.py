"""Results as a Markdown table, JSON and a chart."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from numetal._benchmark.libraries import OURS
from numetal._runtime.timing import duration

from .harness import Result

HEADER = """\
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


def table_lines(name: str, result: Result) -> Iterator[str]:
    lines = [
        [comparison.peer, duration(result.seconds[comparison.peer]), f"{comparison.ratio:.2f}"]
        for comparison in comparisons(result)
    ]
    for claim, holds in result.claims.items():
        lines.append([f"{claim}: {'yes' if holds else '**no**'}", "", ""])
    first = [name, duration(result.seconds[OURS]) if result.seconds else ""]
    for cells in lines or [[""] * 3]:
        yield "| " + " | ".join(first + cells) + " |"
        first = ["", ""]


def write_json(path: Path, setting: dict[str, object], results: dict[str, Result]) -> None:
    rows = {
        name: {
            "seconds": result.seconds,
            "comparisons": [asdict(comparison) for comparison in comparisons(result)],
            "claims": result.claims,
        }
        for name, result in results.items()
    }
    path.write_text(json.dumps(setting | {"rows": rows}, indent=1))


def draw_chart(path: Path, runs: list[Path]) -> None:
    """One panel for each run's JSON file, with a bar for each row's first comparison."""
    import matplotlib
    from matplotlib.figure import Figure

    loaded = [json.loads(run.read_text()) for run in runs]
    figure = Figure(figsize=(6 * len(loaded), 6.5), layout="constrained")
    for axes, run in zip(figure.subplots(1, len(loaded), squeeze=False)[0], loaded, strict=True):
        bars = {
            f"{name} ({row['comparisons'][0]['peer']})": row["comparisons"][0]["ratio"]
            for name, row in run["rows"].items()
            if row["comparisons"] and not name.startswith("tenfold")
        }
        ratios = list(bars.values())
        colours = ["#2a7ab0" if ratio >= 1 else "#d9822b" for ratio in ratios]
        drawn = axes.barh(list(bars), [ratio - 1 for ratio in ratios], left=1, color=colours)
        axes.bar_label(drawn, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=8)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_xscale("log", base=2)
        axes.set_xlim(min([1, *ratios]) / 2, max([1, *ratios]) * 2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.invert_yaxis()
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(f"{run['device']}: {run['hardware']}", fontsize=9)
        axes.set_xlabel("peer's time / numetal's (above 1, numetal is faster)", fontsize=8)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
