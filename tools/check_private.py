"""Fail if a package of linear_core uses a private member of another.

Ruff's SLF001 would also forbid such uses inside a package. Members are matched by name, without types: a name
counts as another package's if that package defines it and this file does not, and either this file imports
from that package or its own package has no such name. What a subclass inherits through `self` is allowed.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "python" / "linear_core"


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def is_inherited(node: ast.Attribute) -> bool:
    return ast.unparse(node.value) in ("self", "cls", "super()", "type(self)")


def definitions(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and is_inherited(node):
            yield node.attr


def imports(tree: ast.Module) -> Iterator[tuple[int, str, str]]:
    """(line, package, name) for each name that is imported from one of the library's packages."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("linear_core."):
            yield from ((node.lineno, node.module.split(".")[1], alias.name) for alias in node.names)


def violations(source: Path) -> Iterator[str]:
    trees = {path: ast.parse(path.read_bytes()) for path in sorted(source.rglob("*.py"))}
    packages = {path: path.relative_to(source).parts[0].removesuffix(".py") for path in trees}
    defined = {path: set(definitions(tree)) for path, tree in trees.items()}
    for path, tree in trees.items():
        own, imported = packages[path], list(imports(tree))
        for line, package, name in imported:
            if package != own and is_private(name):
                yield f"{path}:{line}: {name} is private to {package}"
        for node in ast.walk(tree):
            if not isinstance(node, ast.Attribute) or not is_private(node.attr) or is_inherited(node):
                continue
            owners = {packages[other] for other in trees if node.attr in defined[other]}
            if own in owners:
                owners &= {package for _, package, _ in imported} - {own}
            if owners and node.attr not in defined[path]:
                yield f"{path}:{node.lineno}: {node.attr} is private to {' or '.join(sorted(owners))}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(SOURCE)) or 0)
