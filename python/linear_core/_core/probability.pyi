from linear_core.labels import Doubles

def of_scores(
    scores: object, scale: Doubles, shift: Doubles, n_outputs: int, width: int
) -> Doubles | None: ...
