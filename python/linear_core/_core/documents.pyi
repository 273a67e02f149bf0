from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

def not_a_text(item: object, name: str) -> Exception: ...

class Documents:
    capsule: object
    work: NDArray[np.int64]
    is_tokenized: bool
    n_tokens: int
    def __len__(self) -> int: ...
    def first_with_space(self) -> int: ...
    @staticmethod
    def from_strings(texts: Sequence[object]) -> Documents: ...
    @staticmethod
    def from_utf8(chunks: list[tuple[NDArray[np.uint8], NDArray[np.int64]]]) -> Documents: ...
    @staticmethod
    def from_tokens(token_lists: Iterable[object], count: int, name: str) -> Documents: ...
