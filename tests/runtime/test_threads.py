import itertools
import threading

import pytest

from linear_core.runtime.pipeline import Pipeline
from linear_core.runtime.progress import progress_bar
from linear_core.runtime.threads import checkpoint, even_parts, map_in_order


@pytest.mark.parametrize("count", [0, 1, 3, 10])
@pytest.mark.parametrize("parts", [1, 2, 4])
def test_even_parts_cover_all_items(count, parts):
    runs = [range(count)[part] for part in even_parts(count, parts)]
    assert list(itertools.chain(*runs)) == list(range(count))
    assert len(runs) == min(count, parts)
    assert all(count // parts <= len(run) <= count // parts + 1 for run in runs)


def test_results_come_in_the_order_of_the_items():
    assert list(map_in_order(lambda item: item * item, range(50), 3)) == [item * item for item in range(50)]


def test_a_stream_is_read_only_a_little_ahead():
    items = itertools.count()
    assert list(itertools.islice(map_in_order(abs, items, 2), 3)) == [0, 1, 2]
    assert next(items) < 10


def test_a_long_job_does_not_hold_up_the_rest_of_a_sequence():
    last_ran = threading.Event()
    jobs = [lambda: last_ran.wait(60), *[int] * 50, last_ran.set]
    assert next(map_in_order(lambda job: job(), jobs, 2))


def test_errors_come_in_the_order_of_the_items():
    later_failed = threading.Event()

    def job(item):
        if item == 2:
            later_failed.set()
        if item == 1:
            later_failed.wait(60)
            checkpoint()
        if item:
            raise KeyError(item)

    results = map_in_order(job, range(3), 3)
    assert next(results) is None
    with pytest.raises(KeyError, match="1"):
        next(results)


def endless(kind):
    """A job that ends only by being cancelled."""
    if kind == "nested":
        list(map_in_order(endless, ["silent", "bar"], 2))
    with progress_bar(kind == "bar", "waiting", None, "turns") as advance:
        while True:
            advance(1)


@pytest.mark.parametrize("kind", ["silent", "bar", "nested"])
def test_an_error_stops_the_later_jobs_and_leaves_no_thread(kind):
    started, before = threading.Event(), set(threading.enumerate())

    def job(item):
        if item == 0 and started.wait(60):
            raise KeyError
        started.set()
        endless(kind)

    with pytest.raises(KeyError):
        list(map_in_order(job, range(9), 2))
    assert all(thread.daemon for thread in set(threading.enumerate()) - before)  # tqdm keeps one


@pytest.mark.parametrize("at_main", [True, False])
def test_ctrl_c_stops_every_job(ctrl_c, at_main):
    with ctrl_c(0.05, at_main):
        list(map_in_order(endless, ["silent", "nested"], 2))


@pytest.mark.parametrize(("threads", "n_pinned"), [(1, 0), (3, 0), (2, 2), (5, 2)])
def test_later_stages_of_a_pipeline_get_each_slice_in_order_with_its_buffer(threads, n_pinned):
    visits = [[], [], []]

    def load(buffer, number):
        buffer[:] = [number]

    def noting(stage):
        return lambda buffer, number: visits[stage].append((number, *buffer, threading.get_ident()))

    pipeline, finished = Pipeline(200, list, [load, *map(noting, range(3))], n_pinned), []
    pipeline.run(threads, finished.append)
    assert sorted(finished) == list(range(200))
    for seen in visits:
        assert [visit[:2] for visit in seen] == [(number, number) for number in range(200)]
    pinned = [{visit[2] for visit in seen} for seen in visits[:n_pinned]]
    assert all(len(own) == 1 for own in pinned)
    assert len(set().union(*pinned)) == n_pinned


@pytest.mark.parametrize("failing", range(4))
def test_an_error_in_any_stage_stops_a_pipeline(failing):
    def stage(number):
        return lambda _, at: 1 / ((number, at) != (failing, 20))

    pipeline = Pipeline(50, list, list(map(stage, range(4))), 2)
    with pytest.raises(ZeroDivisionError):
        pipeline.run(3, int)
