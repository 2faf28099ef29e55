"""JAX's primitives by what they do to their operands' axes. One that is not listed still works."""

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
    | {"convert_element_type", "copy", "stop_gradient"}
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
