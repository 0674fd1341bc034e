"""Rewriting the figures of a page in docs/. Each stands between `<!-- NAME -->` and `<!-- end -->`."""

import platform
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.measuring import TARGET_COLUMNS, Table
from eights_env._support import replacing

_PACKAGES = ("eights-env", "numpy", "numba", "open-spiel", "shimmy", "rlcard")


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    about = cpuinfo.read_text() if cpuinfo.exists() else ""
    model = re.search(r"model name\s*: (.*)", about)
    return (
        f"{model[1] if model else platform.processor()}{' with AVX-512' if 'avx512' in about else ''}, "
        f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}; "
        f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in _PACKAGES)}."
    )


def publish(tables: Mapping[str, Table], page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    for name, block in {
        "machine": machine(),
        **{name: each.markdown(TARGET_COLUMNS) for name, each in tables.items()},
    }.items():
        before, marker, rest = text.partition(f"<!-- {name} -->")
        _, end, after = rest.partition("<!-- end -->")
        if not end:
            raise ValueError(f"{page} has no place for {name}")
        text = f"{before}{marker}\n\n{block}\n\n{end}{after}"
    for table in tables.values():
        if table.plot:
            _draw(table.plot, page.parent / "images" / f"{page.stem}.png")
    with replacing(page) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _draw(lines: Mapping[str, Mapping[int, float]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for (engine, rates), marker in zip(lines.items(), "os", strict=True):
        axes.loglog(list(rates), list(rates.values()), marker=marker, label=engine)
        axes.set_xticks(list(rates), [f"{size:,}" for size in rates], fontsize=9)
        size, best = max(rates.items(), key=lambda point: point[1])
        axes.annotate(f"{best / 1e6:.1f} M", (size, best), (0, 7), textcoords="offset points", ha="center")
    axes.set(
        xlabel="Games in the batch", ylabel="Decisions a second", title="Batch on one core, with observations"
    )
    axes.yaxis.set_major_formatter(EngFormatter())
    axes.tick_params(axis="x", which="minor", bottom=False)
    axes.margins(y=0.1)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title="Engine", loc="lower right")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
