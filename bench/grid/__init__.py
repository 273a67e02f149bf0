"""The grid: every feature through every interface at every size, each cell beside a peer or a baseline."""

import warnings

from bench import tables
from bench.grid import classifiers, featurizers, files, kernels, models, taggers
from bench.results import Job, selected


def run(results, options):
    warnings.filterwarnings("ignore", module="sklearn")  # about small batches and its iteration limits
    for module in (featurizers, classifiers, models, taggers, kernels, files):
        for contest in module.contests():
            if selected(f"{contest.group} {contest.work} {contest.case}", options):
                _compare(results, contest)


def _compare(results, contest):
    ours, theirs = (
        results.run(Job(contest.job, side, contest.arguments)) for side in (contest.ours, contest.peer)
    )
    for step in ours or ():
        if theirs and step in theirs:
            work, case = contest.work, f"{contest.case}: {step}"
            must = contest.needs.get(step, contest.need)
            line = tables.comparison(contest.group, work, case, ours[step], contest.peer, theirs[step], must)
            results.record("grid", f"{contest.group} {work} {case}", line)
