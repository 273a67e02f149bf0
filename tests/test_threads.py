import itertools
import threading

import pytest

from linear_core.runtime.pipeline import Pipeline
from linear_core.runtime.threads import even_parts, run_all, side_by_side


@pytest.mark.parametrize("count", [0, 1, 3, 10])
@pytest.mark.parametrize("parts", [1, 2, 4])
def test_even_parts_cover_all_items(count, parts):
    runs = [range(count)[part] for part in even_parts(count, parts)]
    assert list(itertools.chain(*runs)) == list(range(count))
    assert len(runs) == min(count, parts)
    assert all(count // parts <= len(run) <= count // parts + 1 for run in runs)


def test_results_come_in_the_order_of_the_items():
    assert run_all(lambda item, _: item * item, range(50), 3) == [item * item for item in range(50)]


@pytest.mark.parametrize("on_main", [False, True])
def test_an_error_on_any_thread_stops_the_others(on_main):
    def job(_, advance):
        if (threading.current_thread() is threading.main_thread()) == on_main:
            raise KeyError
        while True:
            advance(1)

    with pytest.raises(KeyError):
        run_all(job, range(2), 2)


@pytest.mark.parametrize(("threads", "n_pinned"), [(1, 0), (3, 0), (2, 2), (5, 2)])
def test_later_stages_of_a_pipeline_get_each_slice_in_order_with_its_carrier(threads, n_pinned):
    visits = [[], [], []]

    def load(carrier, number, _):
        carrier[:] = [number]

    def noting(stage):
        return lambda carrier, number, thread: visits[stage].append((number, *carrier, thread))

    pipeline, finished = Pipeline(200, list, [load, *map(noting, range(3))], n_pinned), []
    side_by_side(list(map(pipeline.work, range(threads))), finished.append)
    assert sorted(set(finished) - {None}) == list(range(200))
    for stage, seen in enumerate(visits):
        assert [visit[:2] for visit in seen] == [(number, number) for number in range(200)]
        assert stage >= n_pinned or {visit[2] for visit in seen} == {stage}


@pytest.mark.parametrize("failing", range(4))
def test_an_error_in_any_stage_stops_a_pipeline(failing):
    def stage(number):
        return lambda _, at, __: 1 / ((number, at) != (failing, 20))

    pipeline = Pipeline(50, list, list(map(stage, range(4))), 2)
    with pytest.raises(ZeroDivisionError):
        side_by_side(list(map(pipeline.work, range(3))))
