from linear_core.arrays import Floats
from linear_core.labels import Doubles

def fill(scores: Floats, scale: Doubles, shift: Doubles, out: Doubles) -> None: ...
