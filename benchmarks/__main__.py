"""Times numetal against the libraries that are installed, after checking every answer."""

import argparse
import gc
import sys
import traceback
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numetal as nm
from numetal._runtime import device as runtime_device

from . import (
    array_rows,
    catalogue,
    cold_start,
    float64_rows,
    growth_rows,
    indexing_rows,
    kernel_rows,
    ordering_rows,
    overhead_rows,
    program_rows,
    report,
)
from .bench import Bench
from .harness import Result

ROWS = (
    program_rows.ROWS
    | array_rows.ROWS
    | ordering_rows.ROWS
    | indexing_rows.ROWS
    | catalogue.ROWS
    | float64_rows.ROWS
    | kernel_rows.ROWS
    | overhead_rows.ROWS
    | cold_start.ROWS
    | growth_rows.ROWS
)


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
    parser.add_argument("--skip", nargs="+", default=[], metavar="WORD", help="the opposite")
    parser.add_argument("--device", help="default: the current device")
    parser.add_argument(
        "--power",
        type=int,
        choices=range(12, 31),
        metavar="N",
        help="use 2^N elements (default: 26 on a GPU, 24 on the CPU)",
    )
    parser.add_argument("--seconds", type=float, default=0.5, help="to time each contender for")
    parser.add_argument(
        "--software-float64", action="store_true", help="compute float64 in integers, as on a Mac"
    )
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"), help="a folder")
    options = parser.parse_args(arguments)
    options.rows = [
        name
        for name in ROWS
        if any(word in name for word in options.words or [""])
        and not any(word in name for word in options.skip)
    ]
    if not options.rows:
        parser.error("no row is left. The rows are: " + "; ".join(ROWS))
    return options


def _run(
    bench: Bench, names: list[str], results: dict[str, Result]
) -> Iterator[tuple[str, Result]]:
    """Yields each row as it is added to `results`. A row that fails is reported and left out."""
    for name in names:
        try:
            results[name] = ROWS[name](bench)
        except Exception:
            print(f"{name} failed:\n{traceback.format_exc()}", file=sys.stderr)
        else:
            yield name, results[name]
        gc.collect()
        bench.device.empty_cache()


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    if options.software_float64:
        runtime_device._FORCES_SOFT_FLOAT64 = True
    device = nm.device(options.device) if options.device else nm.device()
    results: dict[str, Result] = {}
    with device:
        bench = Bench(device, options.power and 2**options.power, options.seconds)
        for line in report.tables(_run(bench, options.rows, results)):
            print(line, flush=True)

    options.out.mkdir(parents=True, exist_ok=True)
    stem = options.out / (device.id.replace(":", "-") + "-software" * options.software_float64)
    text = "\n".join([*report.tables(results.items()), ""])
    stem.with_suffix(".md").write_text(text, encoding="utf-8")
    setting = {
        "device": device.id,
        "hardware": device.name,
        "elements": bench.size,
        "versions": {library.name: library.xp.__version__ for library in bench.libraries},
    }
    report.write_json(stem.with_suffix(".json"), setting, results)
    if find_spec("matplotlib"):
        report.draw_chart(options.out / "chart.svg", sorted(options.out.glob("*.json")))
    else:
        print("There is no chart, because matplotlib is not installed.", file=sys.stderr)
    return 0 if len(results) == len(options.rows) else 1


if __name__ == "__main__":
    sys.exit(main())
