"""The one table that a benchmark run prints, with the worst row first."""

import collections

from mat_gpu.benchmark.report import duration

#: A peer is to be beaten this many times unless a benchmark says more, and a floor to be reached.
USUAL_TARGET = 2


class Table:
    def __init__(self):
        self.ours, self.others, self.notes = {}, collections.defaultdict(list), []

    def add(self, case, contender, seconds, unit, target=None):
        if contender == "ours":
            self.ours[case] = seconds, unit
        else:
            target = target or (1 if contender.startswith("floor") else USUAL_TARGET)
            self.others[case].append((seconds / target, seconds, target, contender))

    def row(self, case):
        seconds, unit = self.ours[case]
        line = f"{case:60} {duration(seconds):>8}/{unit:6}"
        if not self.others[case]:
            return 0, f"{'':6} {line}"
        aim, theirs, target, name = min(self.others[case])
        versus = f"{duration(theirs):>8} {theirs / seconds:7.2f}x {target:5g}x  {name}"
        return seconds / aim, f"{seconds / aim:6.2f} {line} {versus}"

    def lines(self):
        yield f"{'gap':>6} {'':60} {'ours':>8}{'':7} {'theirs':>8} {'ratio':>8} {'aim':>6}"
        yield from (line for _, line in sorted(map(self.row, self.ours), reverse=True))
        yield from self.notes
