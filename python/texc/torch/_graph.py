"""A graph as AOTAutograd calls it. It is compiled for the sizes and the weights that it meets."""

import functools
import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import GraphModule, Node

from texc.torch._launch import address_of
from texc.torch._plan import Plan
from texc.torch._weights import Watch

_MOST_PLANS = 64  # for one set of weights
_LEAST_PATIENCE, _MOST_PATIENCE = 8, 4096  # calls

_Plans = dict[tuple[int, ...], Plan]  # by threads and sizes


@dataclass
class _Weights:
    """The parameters at some addresses. One graph serves every module of the same structure."""

    watch: Watch
    storages: list[weakref.ref[torch.UntypedStorage]]
    wait: int  # calls, before they are packed
    digest: bytes | None = None  # of the values that are packed
    plans: _Plans = field(default_factory=dict)


class _Freezer:
    """Decides when weights are constants. Those that keep changing are not worth compiling for."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], _Weights] = {}
        self._patience = 0

    def _forget(self, addresses: tuple[int, ...], _storage: object = None) -> None:
        weights = self._known.pop(addresses, None)
        if weights and weights.digest:
            self._patience = min(2 * self._patience, _MOST_PATIENCE)

    def _meet(self, tensors: Sequence[torch.Tensor], watch: Watch) -> _Weights:
        addresses = tuple(map(address_of, tensors))
        forget = functools.partial(self._forget, addresses)
        forget()
        storages = [weakref.ref(tensor.untyped_storage(), forget) for tensor in tensors]
        weights = self._known[addresses] = _Weights(watch, storages, self._patience)
        self._patience = max(self._patience, _LEAST_PATIENCE)
        return weights

    def frozen(self, tensors: Sequence[torch.Tensor]) -> _Weights | None:
        """None if they are all to be inputs. Otherwise those that are watched are constants."""
        weights = self._known.get(tuple(map(address_of, tensors)))
        if not weights or not weights.watch.is_quiet(tensors):
            watch = Watch(tensors)
            if weights and weights.digest and weights.digest == watch.settle(tensors):
                weights.watch = watch
            else:
                weights = self._meet(tensors, watch)
        if weights.wait:
            weights.wait -= 1
            return None
        weights.digest = weights.digest or weights.watch.settle(tensors)
        return weights


def _size_symbols(graph: torch.fx.Graph) -> set[Any]:
    symbols = set()
    for node in graph.nodes:
        if (
            isinstance(value := node.meta.get("val"), torch.Tensor)
            and value.layout == torch.strided
        ):
            for size in (*value.shape, *value.stride()):
                if isinstance(size, torch.SymInt):
                    symbols |= size.node.expr.free_symbols
    return symbols


class CompiledGraph:
    """Takes the list of the graph's inputs. Those at `weights` are expected to stay the same."""

    def __init__(self, module: GraphModule, weights: Sequence[int], options: Mapping[str, Any]):
        self._boxed_call = True  # which wrappers copy only from an instance
        self._module = module
        self.latest: Plan | None = None
        self._options, self._threads = options, options.get("threads")
        self._inputs: list[Node] = list(module.graph.find_nodes(op="placeholder"))
        symbols = _size_symbols(module.graph)
        self._sizes = {
            position: value.node.expr
            for position, node in enumerate(self._inputs)
            if isinstance(value := node.meta.get("val"), torch.SymInt)
            and value.node.expr.free_symbols & symbols
        }
        self._weight_positions = weights
        self._freezer = _Freezer()
        self._plans: _Plans = {}  # that take the weights as inputs
        self._lock = threading.RLock()

    def _plan(self, arguments: list[Any]) -> Plan:
        weights = [arguments[position] for position in self._weight_positions]
        frozen = self._freezer.frozen(weights) if weights else None
        plans = frozen.plans if frozen else self._plans
        threads = self._threads or torch.get_num_threads()
        key = (threads, *[arguments[position] for position in self._sizes])
        plan = plans.pop(key, None)
        if plan is None:
            constants = frozen.watch.positions if frozen else ()
            plan = Plan(
                self._module,
                {symbol: arguments[position] for position, symbol in self._sizes.items()},
                {self._inputs[self._weight_positions[k]]: weights[k] for k in constants},
                {**self._options, "threads": threads},
                list(plans.values()) if self._sizes else None,
            )
            if len(plans) >= _MOST_PLANS:
                del plans[next(iter(plans))]
        plans[key] = self.latest = plan
        return plan

    def __call__(self, arguments: list[Any]) -> Any:
        with self._lock:
            plan = self._plan(arguments)
        results = plan.run(*arguments)
        arguments.clear()
        return results
