from linear_core.runtime.arrays import Floats
from linear_core.validation.labels import Doubles

def of_scores(scores: Floats, scales: Doubles, shifts: Doubles, multilabel: bool) -> Doubles: ...
