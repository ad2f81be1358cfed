"""Makes the protocol's OperatorLog of the profiler's events for one pass or step."""

from __future__ import annotations

from typing import Any, NamedTuple

from .events import MARK, Placed, is_in_step
from .operations import Operations, SparseValues
from .results import Results
from .step_memory import StepMemory


class Carriers(NamedTuple):
    """The indices of the marks that carry these tensors."""

    inputs: int
    outputs: int
    weights: int


def operator_log_of(
    flat_events: list[Any], carriers: Carriers, placed: list[Placed], memory: StepMemory, sparse_counts: dict[int, int]
) -> dict[str, Any]:
    """Without its conditions and its calls. `sparse_counts` is from storages.sparse_value_counts()."""
    results = Results(flat_events)
    calls = [results.follow(each.span, each.mark.phase) for each in placed]
    weights = next((call.inputs for call in calls if call and call.name == f"{MARK}{carriers.weights}"), [])
    keys = {f"{MARK}{carriers.inputs}": "inputs", f"{MARK}{carriers.outputs}": "outputs"}
    sparse = SparseValues(sparse_counts)
    for followed in filter(None, calls):
        sparse.follow(followed)
    operations = Operations(weights, sparse)
    trace: dict[str, Any] = {}
    for each, call in zip(placed, calls):
        peak_bytes = memory.follow(each, is_in_step(each))
        if call and call.name in keys:
            trace[keys[call.name]] = [operations.use_of(tensor) for tensor in call.inputs]
        elif call and is_in_step(each):
            operations.add(call, each.call, 0, peak_bytes)
    return {**trace, "operations": operations.records, "lifetimes": memory.lifetimes}
