"""Model files of every kind with a valid checksum. Each two bytes make one choice of what to change."""

import itertools
import random

from tests.hardening.forgery import forge, load_and_use
from tests.hardening.kinds import KINDS


def seeds(path):
    return [bytes([number, 0]) + random.Random(number).randbytes(48) for number in range(len(KINDS))]


def check(data, path):
    numbers = (int.from_bytes(data[start : start + 2], "little") for start in itertools.count(0, 2))

    def pick(choices):
        return choices[next(numbers) % len(choices)]

    name = pick(list(KINDS))
    forge(name, path, pick)
    load_and_use(name, path, mmap=pick([False, True]))
