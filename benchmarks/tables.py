"""Turns the suite's results into Markdown tables, and puts those between the marks of a page.

The first contender is Planum. Others whose names start so are shown too, but are no peers.
"""

import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from planum.bench.results import BenchmarkResult, SubBenchmarkResult, SubBenchmarkState

#: The cases of a benchmark with more than this many are folded away under its summary.
MOST_OPEN_ROWS = 20


@dataclass
class Case:
    """The contenders of one state. Of variants such as "FFTW/whole", the fastest stands for all."""

    times: dict[str, float] = field(default_factory=dict)
    #: Each one's time over the first contender's.
    ratios: dict[str, float] = field(default_factory=dict)
    floors: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    #: Peers that were not timed, since their results were wrong. That is no failure of the run.
    wrong: list[str] = field(default_factory=list)

    def add(self, row: SubBenchmarkState) -> None:
        name = row.point.get("Contender", "Planum").partition("/")[0]
        if row.is_failed:
            self.failures.append(name)
            return
        tag = "nv/cpu_only/time/cpu/median" if row.device is None else "nv/cold/time/gpu/median"
        seconds = float(row.summaries[tag]["value"])
        if seconds < self.times.get(name, float("inf")):
            self.times[name] = seconds
            if ratio := row.summaries.get("planum/ratio/value"):
                self.ratios[name] = float(ratio["value"])
        if wrong := row.summaries.get("nv/python/Wrong"):
            self.wrong = [each.partition("/")[0] for each in str(wrong["value"]).split(", ")]
        if row.is_floor:
            self.floors.append(name)

    def scores(self) -> dict[str, float]:
        """By the titles of their columns. More is better for each."""
        own = self.ratios.get("Planum", 1)
        others = {
            name: ratio / own
            for name, ratio in self.ratios.items()
            if not name.startswith("Planum")
        }
        peers = [ratio for name, ratio in others.items() if name not in self.floors]
        shares = {f"Of {name}": others[name] for name in self.floors if name in others}
        return ({"vs best peer": min(peers)} if peers else {}) | shares

    def cell(self, contender: str) -> str:
        if contender in self.times:
            return format_time(self.times[contender])
        if contender in self.wrong:
            return "wrong"
        return "**failed**" if contender in self.failures else ""


def format_time(seconds: float) -> str:
    """Three significant digits and a unit."""
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def format_score(title: str, score: float | None) -> str:
    return "" if score is None else f"{score:.0%}" if title.startswith("Of ") else f"{score:.2f}"


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    rule = ["---", *["---:"] * (len(rows[0]) - 1)]
    lines = ([cell.replace("|", r"\|") for cell in row] for row in (rows[0], rule, *rows[1:]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def read_cases(benchmark: SubBenchmarkResult) -> dict[tuple[str, ...], Case]:
    """By the values of the axes."""
    cases: dict[tuple[str, ...], Case] = {}
    for row in [*benchmark, *(each for each in benchmark.skipped if each.is_failed)]:
        point = (
            f"2^{value}" if axis.endswith("[pow2]") else value
            for axis, value in row.point.items()
            if axis != "Contender"
        )
        cases.setdefault(tuple(point), Case()).add(row)
    return cases


def case_table(axes: list[str], cases: dict[tuple[str, ...], Case]) -> str:
    names = distinct(
        name for case in cases.values() for name in [*case.times, *case.failures, *case.wrong]
    )
    names.sort(key=lambda name: any(name in case.floors for case in cases.values()))
    titles = distinct(title for case in cases.values() for title in case.scores())
    rows = [[*axes, *names, *titles]]
    for point, case in cases.items():
        scores = [format_score(title, case.scores().get(title)) for title in titles]
        rows.append([*point, *map(case.cell, names), *scores])
    return markdown_table(rows)


def summary_table(axes: list[str], cases: dict[tuple[str, ...], Case]) -> str:
    """The geometric mean and the worst of each score, along the first axis."""
    groups: dict[tuple[str, ...], list[Case]] = {}
    for point, case in cases.items():
        groups.setdefault(point[1:], []).append(case)
    titles = distinct(title for case in cases.values() for title in case.scores())
    rows = [[*axes[1:], "Cases", *(text for title in titles for text in (title, "Worst"))]]
    for point, group in groups.items():
        failed = sum(bool(case.failures) for case in group)
        row = [*point, f"{len(group)}, **{failed} with failures**" if failed else str(len(group))]
        for title in titles:
            scores = [case.scores()[title] for case in group if title in case.scores()]
            for summarise in (statistics.geometric_mean, min):
                row.append(format_score(title, summarise(scores) if scores else None))
        rows.append(row)
    return markdown_table(rows)


def describe_machine(results: BenchmarkResult, benchmark: SubBenchmarkResult) -> str:
    facts = dict(results.context)
    facts.pop("System", None)
    host = f"{facts.pop('CPU', 'An unknown CPU')}, {facts.pop('Cores', '?')} cores"
    hardware = [*(results.devices[number].name for number in benchmark.devices), host]
    used = {row.point.get("Contender", "").partition("/")[0] for row in benchmark}
    used |= {"Planum", "CUDA"} if benchmark.devices else {"Planum"}
    versions = [f"{name} {version}" for name, version in facts.items() if name in used]
    return f"{'; '.join(hardware)}. {', '.join(versions)}."


def render(results: BenchmarkResult, benchmark: SubBenchmarkResult) -> str:
    """Empty if all of the benchmark's states were skipped."""
    cases = read_cases(benchmark)
    if not cases:
        return ""
    axes = [axis["name"] for axis in benchmark.axes if axis["name"] != "Contender"]
    parts = [case_table(axes, cases)]
    if len(cases) > MOST_OPEN_ROWS:
        parts = ["<details><summary>Each case</summary>", *parts, "</details>"]
    if len({point[:1] for point in cases}) > 1:
        parts.insert(0, summary_table(axes, cases))
    command = f"`python benchmarks/run.py -b {benchmark.name}`"
    return "\n\n".join([*parts, f"{describe_machine(results, benchmark)} {command}"])


def with_table(page: str, name: str, table: str) -> str:
    """Replaces what stands between the table's marks. A table without marks goes to the end."""
    start, end = f"<!-- table {name} -->", f"<!-- end of table {name} -->"
    block = f"{start}\n\n{table}\n\n{end}"
    if start not in page and end not in page:
        return f"{page.rstrip()}\n\n## {name}\n\n{block}\n"
    marked = re.search(f"{re.escape(start)}.*?{re.escape(end)}", page, re.DOTALL)
    if marked is None or page.count(start) > 1:
        raise ValueError(f"the page must have '{start}' once, and '{end}' after it")
    return page[: marked.start()] + block + page[marked.end() :]
