"""Turns the samples of a benchmark program into rows, geometric means and the worst rows."""

import math
import statistics
from collections import Counter, defaultdict
from typing import NamedTuple

from programs import Sample, family_of
from table import OURS, Table, best_peer, figures, ratio_to_best_peer

WORST_ROWS = 10


class Targets(NamedTuple):
    mean: float
    row: float
    tighter: dict[str, float] = {}


class Row(NamedTuple):
    name: str
    distance: str
    unit: str
    results: dict[str, float]

    @property
    def ratio(self) -> float:
        return ratio_to_best_peer(self.results, self.unit)


def lacking_a_distance(samples: dict[str, list[Sample]]) -> list[str]:
    """Those who ran a row, but not at a distance at which half of the contenders did."""
    seen = {who: {(sample.row, sample.distance) for sample in found if sample.value}
            for who, found in samples.items()}
    counts = Counter(pair for pairs in seen.values() for pair in pairs)
    common = {pair for pair, count in counts.items() if 2 * count >= len(samples)}
    return [who for who, pairs in seen.items()
            if {row for row, _ in common - pairs} & {row for row, _ in pairs}]


def rows_at_distances(name: str, samples: dict[str, list[Sample]]) -> list[Row]:
    """A contender with a wrong result or a failure in any round has no figure.

    Nobody chooses the distance, so a contender may have no sample at one. The row is then left out
    if that is us, or the peer that is best at the other distance.
    """
    valid = {who: found for who, found in samples.items() if all(sample.value for sample in found)}
    values: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for who, found in valid.items():
        for sample in found:
            values[sample.distance, sample.unit][who].append(sample.value or math.nan)
    rows = [Row(name, distance, unit, {who: statistics.median(found[who]) for who in found})
            for (distance, unit), found in values.items()]
    needed = {best_peer(row.results, row.unit) for row in rows} - {None}
    if not needed:
        return [] if OURS in valid else [Row(name, "", "", {})]
    needed |= valid.keys() & {OURS}
    return [row for row in rows if needed <= row.results.keys()]


def rows_of(samples: dict[str, list[Sample]]) -> list[Row]:
    by_name: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for who, found in samples.items():
        for sample in found:
            by_name[sample.row][who].append(sample)
    return [row for name, found in by_name.items() for row in rows_at_distances(name, found)]


def mean_ratio(rows: list[Row]) -> float:
    return statistics.geometric_mean(row.ratio for row in rows) if rows else math.inf


def grouped_by_family(rows: list[Row]) -> dict[str, list[Row]]:
    families = defaultdict(list)
    for row in rows:
        families[family_of(row.name)].append(row)
    return families


def print_summary(table: Table, label: str, rows: list[Row], targets: Targets) -> None:
    print(f"{label}, worst rows:")
    for row in sorted(rows, key=lambda row: -row.ratio)[:WORST_ROWS]:
        print(f"  {row.name:48}{row.ratio:.2f} of {best_peer(row.results, row.unit)}")
    print(f"{label}, geometric mean of each family:")
    for family, members in grouped_by_family(rows).items():
        missed = sum(row.ratio > targets.row for row in members)
        print(f"  {family:12}{mean_ratio(members):.2f}"
              f"  ({missed} of {len(members)} rows above {targets.row})")
    print(f"{label}, geometric mean:{table.verdict(mean_ratio(rows), targets.mean)}", flush=True)


def print_results(table: Table, label: str, samples: dict[str, list[Sample]],
                  targets: Targets) -> None:
    rows = rows_of(samples)
    contenders = [who for who, found in samples.items() if found or who == OURS]
    measured = {sample.row for found in samples.values() for sample in found}
    for distance in sorted({row.distance for row in rows} or {""}, reverse=True):
        title = f"{label} {distance}".strip()
        chosen = [row for row in rows if row.distance == distance]
        print(f"\n{title}: {len(chosen)} of {len(measured)} rows")
        for row in chosen:
            verdict = table.verdict(row.ratio, targets.tighter.get(row.name, targets.row))
            print(f"{row.name:50}{figures(row.unit, contenders, row.results)}{verdict}")
        print_summary(table, title, chosen, targets)
