"""The variant without AVX2 beside the fastest peer that the speed suite has measured."""

import os

from bench import speed, tables
from bench.results import Results, selected

ROWS = ("T1", "T2", "T3", "T4", "S1", "S2", "S3", "S4")


def run(results, options):
    os.environ["LINEAR_CORE_VARIANT"] = "baseline"  # read by each job, when it first imports the core
    peers = Results(results.path.with_name("speed.json"), "skip")
    for row in speed.ROWS:
        for source in row.inputs if row.name in ROWS and selected(row.name, options) else ():
            lines = [
                speed.comparison(results, peers, row, source, p, 1, None) for p in (row.peer, *row.others)
            ]
            closest = min(filter(tables.ratio, lines), key=tables.ratio, default=lines[0])
            results.record("baseline", f"{row.name} {source}", closest)
