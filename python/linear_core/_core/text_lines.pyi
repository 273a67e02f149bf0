class LineError(ValueError):
    line: int
    found: int | str | None

def split(block: str, keep_ends: bool = False, limit: int = -1) -> list[str]: ...
