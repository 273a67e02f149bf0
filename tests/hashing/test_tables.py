"""The exact tables against dicts."""

import numpy as np
import pytest

from linear_core._core import tables


def numbered(items):
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


@pytest.mark.parametrize("spread", [3, 300, 2**30])
def test_pairs_keep_their_numbers_as_the_table_grows(spread):
    generator, table = np.random.default_rng(0), tables.Pairs()
    pairs, asked = generator.integers(spread, size=(2, 20_000, 2), dtype=np.int32)
    pairs[7] = 0  # what an empty slot holds
    found = np.concatenate([table.add(part) for part in np.array_split(pairs, 200)])
    numbers = numbered(map(tuple, pairs.tolist()))
    assert found.tolist() == [numbers[tuple(pair)] for pair in pairs.tolist()]
    for same in (table, table.copy(), tables.Pairs.from_array(table.to_array())):
        assert same.find(asked).tolist() == [numbers.get(tuple(pair), -1) for pair in asked.tolist()]
        assert same.find(pairs).tolist() == found.tolist()


def test_strings_of_every_length_survive_their_arrays():
    strings = [stem * size for stem in ("a", "\0", "é", "好") for size in range(30)]
    table = tables.Strings()
    table.add(strings)
    restored, numbers = tables.Strings.from_arrays(*table.to_arrays()), numbered(strings)
    assert restored.names() == list(numbers)
    assert restored.add([*strings, "new"]).tolist() == [*map(numbers.get, strings), len(numbers)]


@pytest.mark.parametrize("twice", ["short", "longer than a slot holds"])
def test_a_string_listed_twice_is_refused(twice):
    with pytest.raises(ValueError, match="listed twice"):
        tables.Strings.from_arrays(np.frombuffer(2 * twice.encode(), np.uint8), [len(twice)] * 2)
