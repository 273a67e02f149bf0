"""Print what one extra of pyproject.toml requires, for `pip install --requirement`."""

import sys
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))["project"]


def requirements(extra):
    for line in PROJECT["optional-dependencies"][extra]:
        name, _, extras = line.partition("[")
        if name == PROJECT["name"]:
            for inner in extras.rstrip("]").split(","):
                yield from requirements(inner)
        else:
            yield line


if __name__ == "__main__":
    print(*PROJECT["dependencies"], *requirements(sys.argv[1]), sep="\n")
