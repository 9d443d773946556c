"""Lets contenders take turns at a command, and prints each row beside its target."""

import fnmatch
import math
import statistics
from dataclasses import dataclass

from measures import WALL_TIME, Command, Measure

OURS = "ours"
FLOOR = "floor"  # what the row costs with no launcher at all; not a contender


def sample(who: str, command: Command, measure: Measure) -> float | None:
    value = measure.take(command)
    if value is None and who != OURS:
        return measure.take(command)
    return value


def medians(commands: dict[str, Command], measure: Measure, rounds: int) -> dict[str, float]:
    """A contender that fails in any round is left out."""
    samples: dict[str, list[float]] = {who: [] for who in commands}
    for _ in range(rounds):
        for who in list(samples):
            value = sample(who, commands[who], measure)
            if value is None:
                del samples[who]
            else:
                samples[who].append(value)
    return {who: statistics.median(values) for who, values in samples.items()}


def cost(value: float, unit: str) -> float:
    return 1 / value if unit.endswith("/s") else value


def best_peer(results: dict[str, float], unit: str) -> str | None:
    ranking = sorted(results, key=lambda who: cost(results[who], unit))
    return next((who for who in ranking if who not in (OURS, FLOOR)), None)


def ratio_to_best_peer(results: dict[str, float], unit: str) -> float:
    peer = best_peer(results, unit)
    if OURS not in results:
        return math.inf
    if peer is None:
        return math.nan
    return cost(results[OURS], unit) / cost(results[peer], unit)


def figures(unit: str, contenders: list[str], results: dict[str, float]) -> str:
    line = f"{unit:7}"
    for who in contenders:
        figure = f"{results[who]:.4g}" if who in results else "-"
        line += f" {who} {figure:7}"
    return line


@dataclass
class Table:
    only: str
    rows: list[str]  # globs for the rows of a benchmark program; none for its usual rows
    rounds: int | None
    met: int = 0
    missed: int = 0

    def wants(self, name: str) -> bool:
        return fnmatch.fnmatch(name, self.only)

    def row(self, name: str, commands: dict[str, Command], *, target: float, rounds: int,
            measure: Measure = WALL_TIME) -> None:
        if not self.wants(name):
            return
        results = medians(commands, measure, self.rounds or rounds)
        self.show(name, measure.unit, list(commands), results, target)

    def show(self, name: str, unit: str, contenders: list[str], results: dict[str, float],
             target: float) -> None:
        verdict = self.verdict(ratio_to_best_peer(results, unit), target)
        print(f"{name:24}{figures(unit, contenders, results)}{verdict}", flush=True)

    def verdict(self, ratio: float, target: float) -> str:
        met = ratio <= target
        self.met += met
        self.missed += not met
        return f" ratio {ratio:.2f} target {target}{'' if met else '  MISSED'}"
