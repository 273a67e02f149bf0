import itertools
import threading

import pytest

from linear_core.threads import even_parts, run_all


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
