"""A traced function as a list of equations. All that depends on the form of a jaxpr is here."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from jax.extend.core import JaxprEqn, Literal, Var

from jaxbandit._core.types import AnyArray, Operand

TRANSCENDENTAL = frozenset(
    {"acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "digamma"}
    | {"erf", "erf_inv", "erfc", "exp", "exp2", "expm1", "lgamma", "log", "log1p", "logistic"}
    | {"pow", "sin", "sinh", "tan", "tanh"}
)
ELEMENTWISE = TRANSCENDENTAL | (
    {"abs", "add", "add_any", "div", "integer_pow", "mul", "neg", "rem", "rsqrt", "sqrt", "square"}
    | {"sub", "ceil", "clamp", "floor", "max", "min", "nextafter", "round", "sign", "select_n"}
    | {"eq", "ge", "gt", "is_finite", "le", "lt", "ne", "and", "not", "or", "xor", "clz"}
    | {"population_count", "shift_left", "shift_right_arithmetic", "shift_right_logical"}
    | {"convert_element_type", "copy", "name", "stop_gradient"}
)
#: Each with the elementwise primitive that it repeats along an axis.
REDUCTIONS = {
    "reduce_and": "and",
    "reduce_max": "max",
    "reduce_min": "min",
    "reduce_or": "or",
    "reduce_prod": "mul",
    "reduce_sum": "add",
}
RUNNING_TOTALS = {"cummax": "max", "cummin": "min", "cumprod": "mul", "cumsum": "add"}
#: These only move elements about, along axes that they name.
REARRANGING = frozenset({"concatenate", "rev", "split", "squeeze", "stack", "unstack"})
#: These only move elements about too, but their parameters speak of every axis.
RESHAPING = frozenset({"broadcast_in_dim", "reshape", "slice", "tile", "transpose"})
#: Calls, each with the parameter that holds its body.
CALLS = {
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "jit": "jaxpr",
    "remat2": "jaxpr",
}
Value = TypeVar("Value")
#: An equation's operands or results, in whatever form the evaluator at work keeps its values.
Values = list[Any]


class Graph(NamedTuple):
    constants: dict[Var, AnyArray]
    inputs: Sequence[Var]
    equations: Sequence[JaxprEqn]
    outputs: Sequence[Var | Literal]

    @classmethod
    def of(cls, traced: Any) -> "Graph":
        """From a jaxpr, closed or not."""
        jaxpr = getattr(traced, "jaxpr", traced)
        constants = dict(zip(jaxpr.constvars, getattr(traced, "consts", ()), strict=True))
        return cls(constants, jaxpr.invars, jaxpr.eqns, jaxpr.outvars)

    def giving(self, wanted: Iterable[bool]) -> "Graph":
        """Only these outputs, and the equations that they or an effect need."""
        outputs = [each for each, keep in zip(self.outputs, wanted, strict=True) if keep]
        needed, kept = _variables(outputs), []
        for equation in reversed(self.equations):
            if equation.effects or needed.intersection(equation.outvars):
                needed |= _variables(equation.invars)
                kept.append(equation)
        return self._replace(equations=kept[::-1], outputs=outputs)

    def pruned(self) -> "Graph":
        """Without the equations that no output or effect needs."""
        return self.giving([True] * len(self.outputs))

    def without_repeats(self) -> "Graph":
        """Each computation once. XLA would see to that, but not across a barrier."""
        same: dict[Var, Var] = {}
        first: dict[Hashable, JaxprEqn] = {}

        def renamed(atoms: Iterable[Var | Literal]) -> list[Var | Literal]:
            return [same.get(atom, atom) if isinstance(atom, Var) else atom for atom in atoms]

        for equation in (each.replace(invars=renamed(each.invars)) for each in self.equations):
            earlier = first.setdefault(_identity(equation), equation)
            same.update(zip(equation.outvars, earlier.outvars, strict=True))
        return self._replace(equations=list(first.values()), outputs=renamed(self.outputs))

    def reads(self) -> set[Var]:
        return _variables(self.outputs).union(*(_variables(e.invars) for e in self.equations))

    def reached_from(self, marked: Iterable[bool]) -> set[Var]:
        """The variables that depend on the marked inputs."""
        reached = {each for each, mark in zip(self.inputs, marked, strict=True) if mark}
        for equation in self.equations:
            if reached & _variables(equation.invars):
                reached.update(equation.outvars)
        return reached

    def outputs_reached(self, marked: Iterable[bool]) -> list[bool]:
        reached = self.reached_from(marked)
        return [isinstance(each, Var) and each in reached for each in self.outputs]

    def hoisted(self, n_fixed: int) -> tuple["Graph", "Graph"]:
        """What follows from the first `n_fixed` inputs alone, and the rest, which takes that."""
        moving = self.reached_from(i >= n_fixed for i in range(len(self.inputs)))
        fixed = self.reached_from(i < n_fixed for i in range(len(self.inputs))) - moving
        rest = self._replace(equations=[e for e in self.equations if fixed.isdisjoint(e.outvars)])
        rest = rest.pruned()
        wanted = fixed & rest.reads()
        made = [*self.inputs, *(each for e in self.equations for each in e.outvars)]
        handed = [each for each in made if each in wanted]
        first = Graph(self.constants, self.inputs[:n_fixed], self.equations, handed).pruned()
        return first, rest._replace(inputs=[*handed, *self.inputs[n_fixed:]])

    def evaluate(
        self,
        inputs: Iterable[Value],
        apply: Callable[[JaxprEqn, list[Value]], Sequence[Value]],
        constant: Callable[[Operand], Value] = lambda value: value,
    ) -> list[Value]:
        """Run the equations through `apply`, on values of any kind that `constant` can make."""
        known: dict[Var, Value] = dict(zip(self.inputs, inputs, strict=True))

        def read(atom: Var | Literal) -> Value:
            if isinstance(atom, Literal):
                return constant(np.asarray(atom.val, dtype_of(atom)))
            return known[atom] if atom in known else constant(self.constants[atom])

        for equation in self.equations:
            results = apply(equation, [read(atom) for atom in equation.invars])
            known.update(zip(equation.outvars, results, strict=True))
        return [read(atom) for atom in self.outputs]


class While(NamedTuple):
    """Each graph takes its own constants, and then the state."""

    test: Graph
    body: Graph
    test_constants: Values
    body_constants: Values
    state: Values

    @classmethod
    def of(cls, equation: JaxprEqn, inputs: Values) -> "While":
        params = equation.params
        graphs = Graph.of(params["cond_jaxpr"]), Graph.of(params["body_jaxpr"])
        return cls(*graphs, *_cut(inputs, params["cond_nconsts"], params["body_nconsts"]))


class Scan(NamedTuple):
    """The body takes the constants, the state and a row of each of `rows`."""

    body: Graph
    constants: Values
    state: Values
    rows: Values
    options: dict[str, Any]  # of `lax.scan`

    @classmethod
    def of(cls, equation: JaxprEqn, inputs: Values) -> "Scan":
        params = equation.params
        if "ft_in" in params:  # JAX 0.11 and later
            sizes = [len(list(part)) for part in params["ft_in"].update(inputs).unpack()]
        else:
            sizes = [params["num_consts"], params["num_carry"]]
        options = {name: params[name] for name in ("length", "reverse", "unroll")}
        return cls(Graph.of(params["jaxpr"]), *_cut(inputs, *sizes[:2]), options)


def branches_of(equation: JaxprEqn) -> list[Graph] | None:
    """Of a `cond`. One that chooses by platform is no branch at run time, and must stay whole."""
    if equation.primitive.name != "cond" or equation.params.get("branches_platforms"):
        return None
    return [Graph.of(branch) for branch in equation.params["branches"]]


def bind(equation: JaxprEqn, inputs: Sequence[object]) -> Values:
    """Apply an equation as it is."""
    results = equation.primitive.bind(*inputs, **equation.params)
    return list(results) if equation.primitive.multiple_results else [results]


def shape_of(atom: Any) -> tuple[int, ...]:
    return atom.aval.shape


def dtype_of(atom: Any) -> np.dtype:
    return atom.aval.dtype


def _identity(equation: JaxprEqn) -> Hashable:
    """Equal for two equations only if they give the same results, and do nothing else."""
    if equation.effects:
        return object()
    inputs = tuple(
        atom if isinstance(atom, Var) else (atom.aval, np.asarray(atom.val).tobytes())
        for atom in equation.invars
    )
    # An unused result has a variable of another type, which nothing may read.
    identity = equation.primitive, inputs, *map(type, equation.outvars), *equation.params.items()
    try:
        hash(identity)
    except TypeError:
        return object()
    return identity


def _variables(atoms: Iterable[Var | Literal]) -> set[Var]:
    return {atom for atom in atoms if isinstance(atom, Var)}


def _cut(
    values: list[Value], first: int, second: int
) -> tuple[list[Value], list[Value], list[Value]]:
    return values[:first], values[first : first + second], values[first + second :]
