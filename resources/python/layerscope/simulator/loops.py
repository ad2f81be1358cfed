"""Reads from the script's own loops how long it would run, and whether it ever empties what it fills."""

from __future__ import annotations

import ast
import contextlib
import functools
import math
import operator
import re
import sys
import tokenize
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

from ..collector import tracer

# Where the class that trains in each library has its epochs, its steps in all, and the batches of an epoch.
TRAINERS = {
    "transformers": ("state.num_train_epochs", "state.max_steps"),
    "lightning": ("trainer.max_epochs", "trainer.max_steps", "trainer.num_training_batches"),
    "pytorch_lightning": ("trainer.max_epochs", "trainer.max_steps", "trainer.num_training_batches"),
    "ultralytics": ("epochs", "max_steps"),
}
PASS_ITEMS_ON = ("enumerate", "tqdm", "track", "iter", "reversed", "zip", "progress_bar")
SIGNS_OF_TRAINING = re.compile(r"\.(backward|fit)\(|\.train\((?!False)|\boptim\b")


@functools.cache
def source_of(file: str) -> tuple[str, ast.AST]:
    with contextlib.suppress(OSError, SyntaxError, ValueError), tokenize.open(file) as opened:
        text = opened.read()
        return text, ast.parse(text)
    return "", ast.parse("")


def users_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if tracer.is_users_file(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def may_train() -> bool:
    return any(SIGNS_OF_TRAINING.search(source_of(frame.f_code.co_filename)[0]) for frame in users_frames())


def holds_line(node: Any, line: int) -> bool:
    return bool(node.lineno <= line <= node.end_lineno)


def name_called(node: Any) -> str:
    return ast.unparse(node.func).rpartition(".")[2].lower() if isinstance(node, ast.Call) else ""


class Loop(NamedTuple):
    node: Any
    frame: FrameType

    @property
    def is_over_epochs(self) -> bool:
        heading = self.node.target if isinstance(self.node, ast.For) else self.node.test
        return "epoch" in ast.unparse(heading).lower()

    def value_of(self, node: Any) -> Any:
        """It calls none of the script's functions. None for what cannot be worked out."""
        if any(name_called(each) not in ("", "len", "int", "min", "max", "ceil") for each in ast.walk(node)):
            return None
        try:
            return eval(compile(ast.Expression(node), "<loop>", "eval"), self.frame.f_globals, self.frame.f_locals)
        except Exception:
            return None
        finally:
            tracer.forget_locals(self.frame)

    def rounds(self) -> int | None:
        node: Any = self.node.iter if isinstance(self.node, ast.For) else None
        while name_called(node) in PASS_ITEMS_ON and node and node.args:
            node = node.args[0]
        with contextlib.suppress(Exception):
            if name_called(node) in ("range", "trange") and node:
                return len(range(*map(self.value_of, node.args)))
            return len(self.value_of(node))
        return None

    def counters(self) -> dict[int, tuple[int, int]]:
        """For each test that ends it, by its line: the counter now, and the first value at which it stops."""
        tests = [(self.node.test, {ast.Lt: 0, ast.LtE: 1})] if isinstance(self.node, ast.While) else []
        for each in ast.walk(self.node):
            if isinstance(each, ast.If) and isinstance(each.body[-1], (ast.Break, ast.Return)):
                tests.append((each.test, {ast.GtE: 0, ast.Eq: 0, ast.Gt: 1}))
        found = {}
        for test, beyond in tests:
            if isinstance(test, ast.Compare) and type(test.ops[0]) in beyond:
                counter, limit = self.value_of(test.left), self.value_of(test.comparators[0])
                if type(counter) is int and type(limit) is int:
                    found[test.lineno] = counter, limit + beyond[type(test.ops[0])]
        return found


def running_loops() -> list[Loop]:
    """The user's loops that the script is in, the innermost first."""
    found = []
    for frame in users_frames():
        first = frame.f_code.co_firstlineno
        nodes = ast.walk(source_of(frame.f_code.co_filename)[1])
        loops = [each for each in nodes if isinstance(each, (ast.For, ast.While)) and holds_line(each, frame.f_lineno)]
        found += [Loop(each, frame) for each in reversed(loops) if each.lineno >= first]
    return found


def plan_of_trainer() -> list[int | None]:
    """The three figures of TRAINERS, if a library that is known runs the loop."""
    frame: FrameType | None = sys._getframe()
    while frame:
        paths = TRAINERS.get(frame.f_globals.get("__name__", "").partition(".")[0])
        if paths and frame.f_code.co_varnames[:1] == ("self",):
            figures: list[int | None] = [None, None, None]
            for place, path in enumerate(paths):
                with contextlib.suppress(Exception):
                    figures[place] = max(0, math.ceil(operator.attrgetter(path)(frame.f_locals["self"]))) or None
            tracer.forget_locals(frame)
            if any(figures):
                return figures
        frame = frame.f_back
    return [None, None, None]


class Length:
    """How long the script would run. It is asked at the end of each step."""

    def __init__(self) -> None:
        self.epochs: int | None = None
        self.steps_per_epoch: int | None = None
        # Where it stops after so many steps, in whichever epoch.
        self.most_steps: int | None = None
        self._counters: dict[int, tuple[int, int]] = {}
        self._loops_around_backward = 0
        self._epoch_loop: Any = None
        self._step_loop: Any = None

    def backward_ended(self) -> None:
        self._loops_around_backward = len(running_loops())

    def step_ended(self, step: int, accumulated: int, loader_batches: int | None) -> None:
        loops = running_loops()
        self.epochs, self.most_steps, batches = plan_of_trainer()
        if batches := batches or loader_batches:
            self.steps_per_epoch = math.ceil(batches / accumulated)
        if self.epochs or self.most_steps or not loops:
            return
        over_epochs = next((each for each in loops if each.is_over_epochs), loops[1] if len(loops) > 1 else None)
        if over_epochs:
            self.epochs, self._epoch_loop = over_epochs.rounds(), over_epochs.node
        elif isinstance(loops[0].node, ast.For):
            self.epochs = 1
        if over_epochs is loops[0]:
            self.steps_per_epoch = 1
        elif rounds := loops[0].rounds():
            each_has_a_batch = self._loops_around_backward == len(loops)
            self.steps_per_epoch = math.ceil(rounds / (accumulated if each_has_a_batch else 1))
        self._step_loop = loops[0].node
        before, self._counters = self._counters, {line: it for each in loops for line, it in each.counters().items()}
        for line, (counter, limit) in self._counters.items():
            if (advance := counter - before.get(line, (counter,))[0]) > 0:
                # A counter is mostly raised after the optimizer's step, and so is one behind.
                self.most_steps = max(step, step - 1 + math.ceil((limit - counter) / advance))

    def emptied(self, line: tracer.Line) -> str:
        """When the script lets go of what this line adds to a variable: "never", "each epoch" or "sometimes"."""
        tree = source_of(line[0])[1]
        holder = holder_at(tree, line[1])
        changes: list[Any] = [each for each in ast.walk(tree) if holder and is_emptying(each, holder)]
        changes = [each for each in changes if not holds_line(each, line[1])]
        functions = [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)]

        def function_at(number: int) -> Any:
            return next((each for each in reversed(functions) if holds_line(each, number)), None)

        def is_in(loop: Any, node: Any) -> bool:
            return loop is not None and node in ast.walk(loop)

        own, is_attribute = function_at(line[1]), "." in (holder or "")
        for change in changes:
            function = function_at(change.lineno)
            is_assignment = not isinstance(change, (ast.Call, ast.Delete))
            if not is_attribute and is_assignment and function is not own:
                continue  # another variable of that name
            if is_in(self._step_loop, change) and self._step_loop is not self._epoch_loop:
                return "sometimes"
            if is_attribute and function is own and not is_assignment and not is_in(self._epoch_loop, change):
                return "sometimes"
            has_epoch_loop = function is not None and self._epoch_loop in ast.walk(function)
            is_called_again = function is not None and not has_epoch_loop and function.name not in ("__init__", "setup")
            if is_in(self._epoch_loop, change) or is_called_again:
                return "each epoch"
        return "never"


def holder_at(tree: ast.AST, line: int) -> str | None:
    """`outputs` for outputs.append(x), outputs[key] = x and outputs += [x]."""
    for node in ast.walk(tree):
        target: Any = None
        if isinstance(node, ast.Expr) and name_called(node.value) in ("append", "extend", "add", "update", "insert"):
            target = getattr(node.value.func, "value", None)  # type: ignore[attr-defined]
        elif isinstance(node, ast.AugAssign):
            target = node.target
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            target = node.targets[0]
        if target and holds_line(node, line):
            return ast.unparse(target.value if isinstance(target, ast.Subscript) else target)
    return None


def is_emptying(node: Any, holder: str) -> bool:
    if name_called(node) in ("clear", "pop", "popleft", "popitem"):
        return ast.unparse(node.func).rpartition(".")[0] == holder
    if isinstance(node, ast.Delete):
        return any(
            ast.unparse(getattr(each, "value", each)) == holder or ast.unparse(each) == holder for each in node.targets
        )
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    return any(ast.unparse(part) == holder for each in targets for part in getattr(each, "elts", [each]))
