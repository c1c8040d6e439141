"""Error against time, for each entrant of a race."""

from collections.abc import Mapping
from pathlib import Path

from benchmarks.entrants import OURS
from benchmarks.race import Result

MARKERS = "os^vD"  # a colour for each package, and a marker for each of its solvers


def draw(
    results: Mapping[str, Result], optimum: float, target: float, title: str, path: Path
) -> None:
    from matplotlib.figure import Figure  # optional, and asv imports every module here

    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    floor = target / 1000  # an exact answer has no place on a logarithmic axis
    packages: list[str] = []
    for name, result in results.items():
        if not result.runs:
            continue
        packages.append(package := OURS if name.startswith(OURS) else name.partition(":")[0])
        # Several tolerances may give one answer: its fastest run is written last, and stays.
        slowest_first = sorted(result.runs, key=lambda run: -run.seconds)
        seconds = {run.objective: run.seconds for run in slowest_first}
        objectives = dict.fromkeys(run.objective for run in result.runs)
        axes.loglog(
            [seconds[objective] for objective in objectives],
            [max(objective / optimum - 1, floor) for objective in objectives],
            label=name,
            color=f"C{list(dict.fromkeys(packages)).index(package)}",
            marker=MARKERS[(packages.count(package) - 1) % len(MARKERS)],
            markersize=6 if package == OURS else 4,
            linewidth=2.5 if package == OURS else 1,
        )
    axes.axhline(target, color="grey", linestyle=":", label="target")
    axes.set_title(title, fontsize="medium")
    axes.set(xlabel="seconds for a whole fit", ylabel="objective / optimum - 1")
    axes.grid(alpha=0.2)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=130)
