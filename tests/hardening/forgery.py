"""Model files that are wrong inside, under a valid checksum."""

import contextlib
import copy
import functools
import pickle

import numpy as np

from linear_core.persistence import model_file
from linear_core.persistence.serialization import Packer
from tests.hardening.kinds import KINDS, answers

VALUES = [
    *(None, True, False, -1, 0, 1, 2, 3, 8, 17, 2**31, 2**70, 0.5, 1e-300, 1e300, "", "x", "count", "BIO"),
    *([], [[]], [0], ["x", "x"], {"dict": []}, {"tuple": [1, 16]}, {"float": "nan"}, {"items": ["O", [1]]}),
]
DTYPES = [np.uint8, np.int32, np.int64, np.uint64, np.float16, np.float32, np.float64]


@functools.cache
def genuine(name):
    model = KINDS[name].train()
    packer = Packer(model._is_compressed())
    return packer.pack(model), packer.tensors


def slots(node):
    """Every (container, key) in a description, but for the names of dicts' entries."""
    if isinstance(node, dict) and isinstance(node.get("dict"), list):
        places = [(entry, 1) for entry in node["dict"] if isinstance(entry, list) and len(entry) == 2]
    elif isinstance(node, dict):
        places = [(node, key) for key in node]
    else:
        places = [(node, key) for key in range(min(len(node), 4))] if isinstance(node, list) else []
    for container, key in places:
        yield container, key
        yield from slots(container[key])


def changed_value(value, others, pick):
    choices = [pick(VALUES), pick(VALUES), pick(others)]
    if isinstance(value, list):
        choices += [value[1:], value[::-1], value + value[-1:]]
    elif isinstance(value, int):
        choices += [value - 1, value + 1, 2 * value]
    return copy.deepcopy(pick(choices))


def changed_array(array, pick):
    if array.size and pick([True, True, False]):
        extremes = np.finfo(array.dtype) if array.dtype.kind == "f" else np.iinfo(array.dtype)
        values = [-2, -1, 0, 1, array.max(), array.max() + 1, pick(array.ravel()), extremes.min, extremes.max]
        values += [np.nan, np.inf, -np.inf, 1e-40, 1e20] if array.dtype.kind == "f" else []
        array = array.copy()
        place = pick([0, -1, slice(None), pick(range(array.size)), pick(range(array.size))])
        array.reshape(-1)[place] = np.array(pick(values)).astype(array.dtype)
        return array
    rows = np.atleast_1d(array)
    shapes = [rows[:0], rows[:-1], rows[1:], rows[::-1], rows[..., :1], rows[None], rows.T, rows.ravel()]
    return pick([*shapes, np.concatenate([rows, rows[-1:]]), rows.astype(pick(DTYPES))])


def forge(name, path, pick):
    """Save a kind of model with a few changes. `pick(sequence)` makes every choice."""
    description, tensors = genuine(name)
    description, tensors = copy.deepcopy(description), dict(tensors)
    for _ in range(pick([1, 1, 2, 3])):
        if tensors and pick([True, False]):
            key = pick(list(tensors))
            with np.errstate(all="ignore"):
                tensors[key] = np.ascontiguousarray(changed_array(tensors[key], pick))
        else:
            places = list(slots(description))
            container, key = pick(places)
            container[key] = changed_value(container[key], [c[k] for c, k in places], pick)
    model_file.write(path, description, tensors)


def uses(model, kind):
    """Calls that between them read every part of a model."""
    questions = kind.questions
    yield lambda: assert_finite(answers(model, questions)[1])
    yield lambda: pickle.loads(pickle.dumps(model))
    if hasattr(model, "predict_one"):
        yield lambda: model.predict_one(questions[0])
        yield lambda: model.explain(questions[0], *[1] * kind.tags)
        yield model.top_features
    if kind.tags:
        yield lambda: (model.predict_nbest(questions, 3), model.predict_spans(questions))
    if getattr(model, "max_epochs", None):
        model.max_epochs = 2  # a huge number is valid, and takes as long as it says
    yield lambda: assert_finite(answers(model.partial_fit(*kind.data), questions)[1])


def assert_finite(numbers):
    assert np.isfinite(numbers).all()


def load_and_use(name, path, mmap=False):
    """Whether the file loads. Then each use must give an answer or a clear error."""
    try:
        model = KINDS[name].load(path, mmap=mmap)
    except (ValueError, TypeError) as error:
        assert path.name in str(error)
        return False
    for use in uses(model, KINDS[name]):
        with contextlib.suppress(ValueError, TypeError, MemoryError):
            use()
    return True
