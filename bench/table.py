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


def ratio_to_best_peer(results: dict[str, float]) -> float:
    peers = [value for who, value in results.items() if who not in (OURS, FLOOR)]
    return results.get(OURS, math.inf) / min(peers, default=math.nan)


@dataclass
class Table:
    only: str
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
        line = f"{name:24}{measure.unit:4}"
        for who in commands:
            figure = f"{results[who]:.4g}" if who in results else "-"
            line += f" {who} {figure:7}"
        ratio = ratio_to_best_peer(results)
        line += f" ratio {ratio:.2f} target {target}"
        if ratio <= target:
            self.met += 1
        else:
            self.missed += 1
            line += "  MISSED"
        print(line, flush=True)
