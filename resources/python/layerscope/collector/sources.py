"""Reads from the script's source what a line calls, assigns and adds to."""

from __future__ import annotations

import ast
import collections
import functools
import linecache
import re
from collections.abc import Iterable, Iterator

from .tracer import Line

ADDING_METHODS = ("append", "appendleft", "extend", "insert", "add", "update", "setdefault")


@functools.lru_cache(maxsize=16)
def nodes_by_line(file: str) -> dict[int, list[ast.AST]]:
    """Empty for a file that cannot be read. A statement is listed under each of its lines."""
    found: dict[int, list[ast.AST]] = collections.defaultdict(list)
    try:
        # Without its escapes, of which an invalid one would be warned about a second time.
        tree = ast.parse(re.sub(r"\\.", "__", "".join(linecache.getlines(file))))
    except (SyntaxError, ValueError, RecursionError):
        return {}
    for node in ast.walk(tree):
        if isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign)):
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                found[line].append(node)
        elif isinstance(node, (ast.Call, ast.Attribute, ast.Name)):
            found[node.lineno].append(node)
    return dict(found)


def nodes_on(line: Line) -> list[ast.AST]:
    return nodes_by_line(line[0]).get(line[1], [])


def last_name(node: ast.AST) -> str:
    """Of `self.outputs[0]` it is "outputs"."""
    while isinstance(node, ast.Subscript):
        node = node.value
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def targets_of(node: ast.AST) -> Iterator[ast.AST]:
    waiting: list[ast.AST] = [*getattr(node, "targets", ()), *filter(None, [getattr(node, "target", None)])]
    for each in waiting:
        if isinstance(each, (ast.Tuple, ast.List)):
            waiting += each.elts
        else:
            yield each


def calls_on(line: Line) -> list[str]:
    """The names of the functions, outermost first."""
    return [name for node in nodes_on(line) if isinstance(node, ast.Call) and (name := last_name(node.func))]


def assigned_on(line: Line) -> set[str]:
    return {last_name(target) for node in nodes_on(line) for target in targets_of(node)}


def carried_on(line: Line) -> set[str]:
    """The names that it makes anew from their own old values."""
    carried = set()
    for node in nodes_on(line):
        if isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign)) and node.value:
            read = {last_name(each) for each in ast.walk(node.value)}
            carried |= {last_name(it) for it in targets_of(node) if last_name(it) in read or hasattr(node, "op")}
    return carried - {""}


def adds_to(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr in ADDING_METHODS and last_name(node.func.value) == name
    is_growing = isinstance(node, ast.AugAssign)
    return any(last_name(it) == name and (is_growing or isinstance(it, ast.Subscript)) for it in targets_of(node))


def line_that_adds_to(name: str, files: Iterable[str]) -> Line | None:
    for file in files:
        for line, nodes in sorted(nodes_by_line(file).items()):
            if any(adds_to(node, name) for node in nodes):
                return file, line
    return None


def line_that_uses(name: str, file: str, lines: range) -> Line | None:
    return next(((file, line) for line in lines if name in map(last_name, nodes_on((file, line)))), None)
