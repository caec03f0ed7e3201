import functools
import math
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tangram import _native
from tangram._arrays import NUMPY_NAMES, Path, as_numpy, numpy_type
from tangram._error import Error
from tangram._gpu import Borrowed, GpuArray, borrow
from tangram._target import Target, TargetName

type Mode = Literal["grad", "value_and_grad", "jvp", "vjp", "jacobian", "hvp", "hessian"]
type Format = Literal["coo", "csr", "csc"]
type Wrt = int | str | Iterable[int | str] | None

# How many sets of shapes a graph with symbolic extents keeps code for.
MOST_SHAPES = 64


@dataclass(frozen=True)
class Parameter:
    """An argument or a result. `dtype` is NumPy's name for it, and a symbolic extent is a string."""

    name: str
    dtype: str
    shape: tuple[int | str, ...]

    def __str__(self) -> str:
        return f"{self.name}{': ' if self.name else ''}{self.dtype}[{', '.join(map(str, self.shape))}]"

    @property
    def size(self) -> int:
        """The number of elements, where no extent is symbolic."""
        return math.prod(map(int, self.shape))

    def take(self, given: Any) -> np.ndarray:
        """An array has to have this type. Python's numbers and lists get it, if they are of its kind."""
        if isinstance(given, Mapping):
            raise Error(f"the argument {self} cannot take a dict\nhelp: a graph takes the leaves of a pytree, in order")
        if "Tracer" in type(given).__name__:
            raise Error("a graph cannot be called under JAX's transforms\nhelp: tangram.jit of its function can")
        array, wanted = as_numpy(given), numpy_type(self.dtype)
        if array.dtype.newbyteorder("=") == wanted:
            return array.astype(wanted, copy=False)
        kinds = "biufc"[: {"b": 1, "i": 3, "u": 3, "c": 5}.get(wanted.kind, 4)]
        if hasattr(given, "dtype") or array.dtype.kind not in kinds:
            raise Error(f"the argument {self} cannot take an array of {array.dtype}\nhelp: convert it to {self.dtype}")
        return np.asarray(given, wanted)

    def take_on_gpu(self, given: Any) -> np.ndarray | Borrowed:
        """The same, but another library's array on the GPU stays there."""
        borrowed = None if "Tracer" in type(given).__name__ else borrow(given)
        if borrowed and borrowed.dtype.name != self.dtype:
            help = f"help: convert it to {self.dtype}"
            raise Error(f"the argument {self} cannot take an array of {borrowed.dtype}\n{help}")
        return borrowed or self.take(given)


def _parameters(described: list[Any]) -> tuple[Parameter, ...]:
    return tuple(Parameter(name, NUMPY_NAMES[dtype.name], tuple(shape)) for name, dtype, shape in described)


class Graph:
    """A function of arrays. `load`, `from_jax` and `from_torch` make one, and nothing changes it."""

    def __init__(self, native: Any, target: Target | None = None) -> None:
        self._native = native
        self._target = target or Target()
        self.arguments = _parameters(native.arguments())
        self.results = _parameters(native.results())
        compile_for = functools.partial(_compile, native, self._target)
        self._code_for = functools.lru_cache(MOST_SHAPES)(compile_for)

    def __repr__(self) -> str:
        return f"<tangram.Graph ({', '.join(map(str, self.arguments))}) -> ({', '.join(map(str, self.results))})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_text, (self.text(), self._target)

    def text(self) -> str:
        """What a .mlir file of it has."""
        return str(self._native.text())

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        """Its result as a NumPy array or a GpuArray, or a tuple of them if it has several. The first call compiles."""
        given = dict(enumerate(arrays))
        for name, array in named.items():
            if (position := self._position_of(name)) in given:
                raise Error(f"the argument {self.arguments[position]} is given twice")
            given[position] = array
        if len(given) != len(self.arguments) or len(arrays) > len(self.arguments):
            raise Error(f"the graph takes {len(self.arguments)} arguments, not {len(given)}: {self._listed()}")
        run = self._run_on_gpu if self._target.name == "cuda" else self._run
        results = tuple(run([given[position] for position in range(len(given))]))
        return results[0] if len(results) == 1 else results

    def on(self, target: TargetName = "cpu", *, threads: int = 0) -> "Graph":
        """The same graph, whose calls run there."""
        return Graph(self._native, Target(target, threads))

    def diff(self, mode: Mode = "grad", wrt: Wrt = None, *, max_trips: int | None = None) -> "Graph":
        """As `tangram diff`. `wrt` has positions or names, and a name stands for all the leaves under it."""
        modes = _native.Mode.__members__
        if mode not in modes:
            raise Error(f"there is no mode `{mode}`; choose one of {', '.join(modes)}")
        if max_trips is not None and max_trips < 0:
            raise Error(f"max_trips cannot be negative, as {max_trips} is")
        return Graph(self._native.derive(modes[mode], self._chosen(wrt), max_trips), self._target)

    def sparse_jacobian(self, wrt: Wrt = None, *, format: Format = "coo", fixed_pattern: bool = False) -> "SparseGraph":
        """The Jacobian of all its floating-point results, with `wrt` as in `diff`. See docs/sparse.md."""
        return self._sparse(False, self._chosen(wrt), format, fixed_pattern)

    def sparse_hessian(self, wrt: Wrt = None, *, format: Format = "coo", fixed_pattern: bool = False) -> "SparseGraph":
        """The same for the lower triangle of its first result's Hessian."""
        return self._sparse(True, self._chosen(wrt), format, fixed_pattern)

    def bind(self, arrays: Mapping[str, Any], *, strict: bool = True) -> "Graph":
        """The graph with those arguments as constants. Unless `strict`, names that it lacks are passed over."""
        names = [argument.name for argument in self.arguments]
        constants = {}
        for name in arrays if strict else arrays.keys() & names:
            position = self._position_of(name)
            constants[position] = self.arguments[position].take(arrays[name])
            if (shape := constants[position].shape) != self.arguments[position].shape:
                raise Error(f"the argument {self.arguments[position]} cannot be bound to an array of the shape {shape}")
        bound = self._native.with_signature(names, [result.name for result in self.results], constants)
        return Graph(bound, self._target)

    def save(self, path: Path) -> None:
        """As bytecode if the name ends in .mlirbc, and otherwise as text."""
        self._native.save(os.fsencode(path))

    def _run(self, arrays: list[Any]) -> Iterable[np.ndarray]:
        taken = list(map(Parameter.take, self.arguments, arrays))
        return self._typed(self._code_for(tuple(array.shape for array in taken)).run(taken))

    def _run_on_gpu(self, arrays: list[Any]) -> Iterable[GpuArray]:
        taken = list(map(Parameter.take_on_gpu, self.arguments, arrays))
        strides = tuple(x.strides if isinstance(x, Borrowed) else () for x in taken)
        code = self._code_for(tuple(x.shape for x in taken), strides)
        return map(GpuArray, self._typed(code.run([x.native if isinstance(x, Borrowed) else x for x in taken])))

    def _typed(self, outputs: list[np.ndarray]) -> Iterable[np.ndarray]:
        return (y.view(numpy_type(result.dtype)) for y, result in zip(outputs, self.results, strict=True))

    def _sparse(self, is_hessian: bool, positions: list[int], format: Format, fixed_pattern: bool) -> "SparseGraph":
        formats = _native.SparseFormat.__members__
        if format not in formats:
            raise Error(f"there is no format `{format}`; choose one of {', '.join(formats)}")
        graph = Graph(self._native.derive_sparse(is_hessian, positions, formats[format], fixed_pattern), self._target)
        columns = sum(self.arguments[i].size for i in positions)
        rows = columns if is_hessian else sum(y.size for y in self.results if "float" in y.dtype)
        return SparseGraph(graph, (rows, columns), format)

    def _chosen(self, wrt: Wrt) -> list[int]:
        if wrt is None:
            positions = [i for i, x in enumerate(self.arguments) if "float" in x.dtype or "complex" in x.dtype]
        else:
            positions = [i for word in ([wrt] if isinstance(wrt, int | str) else wrt) for i in self._chosen_by(word)]
        if not positions:
            raise Error(f"there is nothing to differentiate with respect to; the graph takes {self._listed()}")
        return positions

    def _listed(self) -> str:
        shown = 12
        return ", ".join(map(str, self.arguments[:shown])) + (", …" if len(self.arguments) > shown else "")

    def _position_of(self, name: str) -> int:
        for position, argument in enumerate(self.arguments):
            if argument.name == name:
                return position
        raise Error(f"no argument is called `{name}`; the graph takes {self._listed()}")

    def _chosen_by(self, word: int | str) -> list[int]:
        if not isinstance(word, str):
            return [word]
        starts = (f"{word}.", f"{word}[")
        leaves = [i for i, x in enumerate(self.arguments) if x.name == word or x.name.startswith(starts)]
        return leaves or [self._position_of(word)]


@dataclass(frozen=True)
class SparseGraph:
    """A sparse derivative. `graph` gives its rows, columns and values, and can be saved or compiled as any other."""

    graph: Graph
    shape: tuple[int, int]
    format: Format

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        """The matrix as a SciPy sparse array."""
        import scipy.sparse

        rows, columns, values = map(np.asarray, self.graph(*arrays, **named))
        parts = {"coo": (values, (rows, columns)), "csr": (values, columns, rows), "csc": (values, rows, columns)}
        return getattr(scipy.sparse, f"{self.format}_array")(parts[self.format], shape=self.shape)


def _from_text(text: str, target: Target) -> Graph:
    return Graph(_native.parse(text), target)


def _compile(
    native: Any, target: Target, shapes: Sequence[Sequence[int]], strides: Sequence[Sequence[int]] = ()
) -> Any:
    return _native.compile(native.for_shapes(shapes), target.native(), strides)


def load(path: Path, entry: str = "") -> Graph:
    """A saved graph, StableHLO text or a serialized `jax.export`. `entry` names the function, if it is not @main."""
    return Graph(_native.load(os.fsencode(path), entry))


def save_library(
    path: Path,
    graphs: Mapping[str, Graph],
    *,
    extents: Mapping[str, int] | None = None,
    target: TargetName = "cpu",
    threads: int = 0,
    cpu: str = "native",
) -> None:
    """As `tangram compile`: libNAME.so, libNAME.a or NAME.o, and NAME.h, with a C function for each graph."""
    if not isinstance(graphs, Mapping) or not all(isinstance(graph, Graph) for graph in graphs.values()):
        raise TypeError('save_library takes graphs by the names of their C functions, as in {"slope": graph}')
    sizes = {name: operator.index(size) for name, size in (extents or {}).items()}
    named = {size for graph in graphs.values() for x in graph.arguments for size in x.shape if isinstance(size, str)}
    if unsized := sorted(filter(str.isidentifier, named - sizes.keys())):
        raise Error(f'the extent {unsized[0]} has no size\nhelp: give extents={{"{unsized[0]}": N}}')
    functions = [(name, graph._native) for name, graph in graphs.items()]
    _native.save_library(os.fsencode(path), functions, sizes, Target(target, threads, cpu).native())
