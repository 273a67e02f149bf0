import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from linear_core import kernels


def all_paths(emissions, transitions, start, end):
    length, states = emissions.shape
    tables = np.broadcast_to(transitions, (length - 1, states, states)).astype(np.float64)
    paths = np.array(list(itertools.product(range(states), repeat=length)))
    scores = emissions.astype(np.float64)[np.arange(length), paths].sum(axis=1)
    scores += tables[np.arange(length - 1), paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, scores + start[paths[:, 0]] + end[paths[:, -1]]


@st.composite
def lattices(draw):
    states, longest = draw(
        st.sampled_from([(1, 4), (2, 7), (3, 5), (8, 3), (9, 3), (17, 3), (41, 2), (70, 2)])
    )
    length = draw(st.integers(1, longest))
    generator = np.random.default_rng(draw(st.integers(0, 10_000)))
    scale, forbidden = draw(st.sampled_from([1, 5, 100])), draw(st.sampled_from([0, 0.2, 0.6]))
    dtype = draw(st.sampled_from([np.float32, np.float64]))

    def scores(*shape):
        values = generator.normal(size=shape) * scale
        return np.where(generator.random(shape) < forbidden, -np.inf, values).astype(dtype)

    steps = (length - 1,) if draw(st.booleans()) else ()
    # A table within a range of 20 takes the path that works on probabilities.
    narrow = generator.choice([-9.9, 9.9], (*steps, states, states)).astype(dtype)
    transitions = narrow if draw(st.booleans()) else scores(*steps, states, states)
    return scores(length, states), transitions, scores(states), scores(states)


@settings(max_examples=300)
@given(lattices())
def test_against_brute_force(lattice):
    paths, scores = all_paths(*lattice)
    if scores.max() == -np.inf:
        for kernel in (kernels.viterbi, kernels.forward_backward):
            with pytest.raises(ValueError, match="forbidden"):
                kernel(*lattice)
        return
    path, score = kernels.viterbi(*lattice)
    assert path.tolist() == paths[scores.argmax()].tolist()
    assert score == pytest.approx(scores.max(), abs=1e-4)

    marginals, log_partition = kernels.forward_backward(*lattice)
    assert log_partition == pytest.approx(logsumexp(scores), abs=3e-4)
    weights = np.exp(scores - logsumexp(scores))
    expected = [np.bincount(column, weights, marginals.shape[1]) for column in paths.T]
    np.testing.assert_allclose(marginals, expected, atol=1e-4)

    best, best_scores = kernels.viterbi_nbest(*lattice[:2], 30, *lattice[2:])
    np.testing.assert_allclose(best_scores, np.sort(scores[scores > -np.inf])[::-1][:30], atol=1e-3)
    score_of = dict(zip(map(tuple, paths.tolist()), scores, strict=True))
    np.testing.assert_allclose([score_of.pop(tuple(path)) for path in best.tolist()], best_scores, atol=1e-3)


@pytest.mark.parametrize(
    ("states", "length"), [(5, 200_000), (12, 2_001), (17, 20_000), (48, 2_000), (500, 50)]
)
def test_against_hmmlearn(states, length):
    hmmc = pytest.importorskip("hmmlearn._hmmc")
    generator = np.random.default_rng(states)
    emissions, transitions = (
        np.log(generator.dirichlet(np.ones(states), rows)).astype(np.float32) for rows in (length, states)
    )
    theirs = np.ones(states), np.exp(transitions.astype(np.float64)), emissions.astype(np.float64)
    path, score = kernels.viterbi(emissions, transitions)
    true_score = theirs[2][np.arange(length), path].sum() + transitions[path[:-1], path[1:]].sum(dtype=float)
    assert true_score == pytest.approx(hmmc.viterbi(*theirs)[0], abs=0.001)
    assert score == pytest.approx(true_score, rel=1e-9)

    expected_partition, alpha = hmmc.forward_log(*theirs)
    joint = alpha + hmmc.backward_log(*theirs)
    marginals, log_partition = kernels.forward_backward(emissions, transitions)
    assert log_partition == pytest.approx(expected_partition, rel=1e-6)
    np.testing.assert_allclose(marginals, np.exp(joint - logsumexp(joint, axis=1, keepdims=True)), atol=1e-5)


@pytest.mark.parametrize("states", [3, 8, 20, 130])
def test_ties_go_to_the_lowest_state(states):
    emissions = np.zeros((5, states), np.float32)
    emissions[2, 0] = -1
    assert kernels.viterbi(emissions, np.zeros((states, states)))[0].tolist() == [0, 0, 1, 0, 0]


def test_n_best_lists_each_tied_path_once():
    paths, scores = kernels.viterbi_nbest(np.zeros((4, 3)), np.zeros((3, 3)), 100)
    assert len({tuple(path) for path in paths.tolist()}) == len(scores) == 81


def test_a_large_offset_costs_no_precision():
    path, score = kernels.viterbi(1e9 + np.array([[0, 0.01], [0.01, 0]]), np.zeros((2, 2)))
    assert path.tolist() == [1, 0]
    assert score == pytest.approx(2e9 + 0.02, abs=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_batch_equals_its_sequences(dtype):
    generator = np.random.default_rng(0)
    lengths = generator.integers(0, 30, 300)
    sequences = [generator.normal(size=(length, 200)).astype(dtype) for length in lengths]
    transitions, start = generator.normal(size=(200, 200)), generator.normal(size=200)
    expected = [kernels.viterbi(rows, transitions, start) for rows in sequences]
    for paths, scores in (
        kernels.viterbi_batch(sequences, transitions, start),
        kernels.viterbi_batch(np.concatenate(sequences), transitions, start, lengths=lengths, n_jobs=2),
    ):
        assert [path.tolist() for path in paths] == [path.tolist() for path, _ in expected]
        np.testing.assert_allclose(scores, [score for _, score in expected])


def test_empty_input_gives_empty_answers():
    path, score = kernels.viterbi([], np.zeros((2, 2)))
    assert (path.tolist(), score) == ([], 0)
    assert kernels.forward_backward(np.zeros((0, 2)), np.zeros((2, 2)))[0].shape == (0, 2)
    assert kernels.viterbi_batch([], np.zeros((2, 2)))[0] == []


def test_any_layout_is_read_and_left_untouched():
    generator = np.random.default_rng(1)
    emissions, transitions = generator.random((2, 6, 6), np.float32)
    emissions.flags.writeable = transitions.flags.writeable = False
    path, score = kernels.viterbi(emissions.T[::-1], transitions.T)
    expected = kernels.viterbi(emissions.T[::-1].tolist(), transitions.T.tolist())
    assert (path.tolist(), score) == (expected[0].tolist(), pytest.approx(expected[1]))


@pytest.mark.parametrize("kernel", [kernels.viterbi, kernels.forward_backward])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["emissions", "transitions", "start", "end"])
def test_nan_and_infinity_are_refused(kernel, dtype, bad, name):
    shapes = {"emissions": (4, 3), "transitions": (3, 3), "start": 3, "end": 3}
    arguments = {key: np.zeros(shape, dtype) for key, shape in shapes.items()}
    arguments[name].flat[-2] = bad
    with pytest.raises(ValueError, match=name):
        kernel(**arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernels.viterbi(np.zeros((4, 2)), np.zeros((3, 3))), "emissions must have shape"),
        (lambda: kernels.viterbi(np.zeros((4, 3)), np.zeros((3, 2))), "square"),
        (lambda: kernels.viterbi(np.zeros((4, 0)), np.zeros((0, 0))), "square"),
        (lambda: kernels.viterbi(np.zeros((4, 3)), np.zeros((4, 3, 3))), "one table fewer"),
        (lambda: kernels.viterbi(np.zeros((4, 3)), np.zeros((3, 3)), [0, 0]), "start"),
        (lambda: kernels.viterbi([["a"]], [[0]]), "real numbers"),
        (lambda: kernels.viterbi([[0], [0, 1]], [[0]]), "equal length"),
        (lambda: kernels.viterbi_nbest([[0]], [[0]], 10**9), "n must be"),
        (lambda: kernels.viterbi_batch([[0]], [[0]], lengths=[2, -1]), "below 0"),
        (lambda: kernels.viterbi_batch([[0]], [[0]], lengths=[2]), "add up"),
        (lambda: kernels.viterbi_batch([[[0]], [[-np.inf]]], [[0]]), "sequence 1"),
    ],
)
def test_bad_shapes_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("n_states", [3, 8, 17, 33, 70, 300])
@pytest.mark.parametrize("spread", [1, 8, 200])
def test_tags_that_cannot_win_are_skipped_without_changing_the_path(n_states, spread):
    """Whole numbers give many ties, and sums that are exact."""
    generator = np.random.default_rng(n_states)
    emissions = generator.integers(-spread, spread + 1, (60, n_states)).astype(np.float32)
    transitions = generator.integers(-2, 3, (n_states, n_states)).astype(np.float32)
    transitions[0, 1] = emissions[7, 2] = -np.inf
    rows = [emissions[0]]
    for row in emissions[1:]:
        rows.append((rows[-1][:, None] + transitions).max(axis=0) + row)
    expected = [rows[-1].argmax()]
    for row in rows[-2::-1]:
        expected.append((row + transitions[:, expected[-1]]).argmax())
    for dtype in (np.float32, np.float64):
        path, score = kernels.viterbi(emissions.astype(dtype), transitions.astype(dtype))
        assert path.tolist() == expected[::-1]
        assert score == rows[-1].max()


def test_arrays_of_other_kinds_are_converted_or_refused():
    emissions, transitions = np.arange(12.0).reshape(4, 3) % 5, np.eye(3)
    expected = kernels.viterbi(emissions, transitions)[1]
    for convert in (np.asfortranarray, lambda a: a.astype(">f4"), np.float16, np.int64, np.longdouble):
        assert kernels.viterbi(convert(emissions), convert(transitions))[1] == expected
    with pytest.raises(TypeError, match="emissions must hold real numbers"):
        kernels.viterbi(np.zeros((4, 3), "datetime64[s]"), transitions)
    with pytest.raises(ValueError, match="start must have a score for each"):
        kernels.viterbi(emissions, transitions, np.zeros(2))


@pytest.mark.parametrize("length", [1, 2, 3, 50, 51])
def test_a_path_that_only_its_last_step_decides(length):
    """No two paths ever merge, so a guess at the middle is wrong all the way back."""
    emissions, stay = np.zeros((length, 17), np.float32), np.where(np.eye(17), 0.0, -np.inf)
    emissions[:, 3], emissions[-1, 11] = 1, 100
    assert kernels.viterbi(emissions, stay)[0].tolist() == [11] * length
