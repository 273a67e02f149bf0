"""Seeded inputs of any size, with words as unevenly frequent as in real text."""

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvwz" for vowel in "aeiou"]
EMOJI = ["👍", "😂", "❤️", "🎉🎉", "👩‍💻", "🇳🇴", "🔥", "🙏🏽"]


def zipf_ids(labels, length, vocabulary):
    """Return `length` ids for each label, by Zipf's law. A fifth of them depend on the label."""
    generator = np.random.default_rng(0)
    shape = len(labels), length
    ranks = (vocabulary ** generator.random(shape)).astype(np.int64) - 1
    topical = generator.random(shape) < 0.2
    ranks = (ranks + topical * (97 * labels[:, None] + 50)) % vocabulary
    return generator.permutation(vocabulary)[ranks]


def class_numbers(count, classes):
    return np.random.default_rng(1).permutation(count) % classes


def sparse_matrix(rows, classes, length=200, features=200_000):
    """Return float32 rows of unit length, and their classes."""
    y = class_numbers(rows, classes)
    columns = zipf_ids(y, length, features).ravel()
    X = csr_matrix(
        (np.ones(len(columns), np.float32), columns, np.arange(rows + 1) * length), (rows, features)
    )
    X.sum_duplicates()
    X.data[:] = 1
    return normalize(X), y


def dense_matrix(rows, classes, features=256):
    generator, y = np.random.default_rng(0), class_numbers(rows, classes)
    centres = generator.standard_normal((classes, features), np.float32)
    return normalize(generator.standard_normal((rows, features), np.float32) + 0.2 * centres[y]), y


def words(count):
    base = len(_SYLLABLES)
    digits = ((n % base, n // base % base, n // base**2) for n in range(count))
    return np.array(["".join(_SYLLABLES[digit] for digit in word) for word in digits], object)


def texts(count, classes, length=20):
    y = class_numbers(count, classes)
    return list(map(" ".join, words(20_000)[zipf_ids(y, length, 20_000)])), y.tolist()


def tagged(count, tags, length=15):
    """Return sentences whose words each have two possible tags, which the previous tag decides between."""
    ids = zipf_ids(np.zeros(count, np.int64), length, 10_000)
    numbers = ids % tags
    for position in range(1, length):
        numbers[:, position] = (numbers[:, position] + numbers[:, position - 1] % 2) % tags
    return words(10_000)[ids].tolist(), [[f"T{number}" for number in row] for row in numbers]


def lattice(steps, states):
    """Return float32 log emissions and log transitions, each row a distribution."""
    generator = np.random.default_rng(0)
    tables = (generator.dirichlet(np.ones(states), rows) for rows in (steps, states))
    return [np.log(table).astype(np.float32) for table in tables]


def weights(features, classes):
    shape = features if classes == 2 else (features, classes)
    return np.random.default_rng(0).standard_normal(shape, np.float32)
