"""Both layouts against `jax.vmap`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaxbandit._engine.batching.lanes import LaneProgram, NoLanesError
from jaxbandit._engine.batching.resuming import resumable
from jaxbandit._engine.batching.runs_last import across_runs, loop_state
from jaxbandit._engine.batching.state import PerRun, per_run, spread
from jaxbandit._engine.batching.tracing import operation_count
from jaxbandit._engine.batching.vectors import Vectors
from jaxbandit._engine.compiling import pinned_settings
from jaxbandit._engine.streams import Stream
from tests.batching import functions

pytestmark = pytest.mark.each_jax

WIDTH = 6
any_inputs = given(
    arrays("f8", (4, WIDTH), elements=st.integers(-8, 8).map(lambda n: n / 4)),
    arrays("i4", WIDTH, elements=st.integers(-5, 5)),
    arrays("u4", (2, WIDTH)),
)
BLANK = np.zeros((4, WIDTH)), np.zeros(WIDTH, "i4"), np.zeros((2, WIDTH), "u4")


def on_words(function):
    return lambda x, i, words: function(x, i, Stream(*words).keys())


@functools.cache
def mapped(function):
    return jax.jit(jax.vmap(on_words(function), -1, -1))


def in_lanes(function, *inputs):
    like = per_run(jax.eval_shape(mapped(function), *inputs))
    program = LaneProgram(
        lambda x, rest: on_words(function)(x, *rest), PerRun(inputs[0]), per_run(inputs[1:]), like
    )
    vectors = program(program.inputs, program.opened(inputs[1:]), Vectors(inputs[1] * 0))
    return spread(program.closed(vectors, like), WIDTH)


def runs_last(function, *inputs):
    return spread(across_runs(on_words(function), *per_run(inputs)), WIDTH)


@functools.cache
def compiled(layout, function):
    return jax.jit(functools.partial(layout, function))


def assert_same(found, expected):
    for a, b in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        if a.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=1e-12, atol=1e-12)
        else:
            np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize(
    ("layout", "function"),
    [*((runs_last, f) for f in functions.ALL), *((in_lanes, f) for f in functions.ELEMENTWISE)],
)
@any_inputs
def test_a_layout_gives_what_vmap_gives(layout, function, x, i, words):
    with pinned_settings():
        assert_same(compiled(layout, function)(x, i, words), mapped(function)(x, i, words))


@pytest.mark.parametrize("function", [functions.large_arrays, functions.others])
def test_what_has_no_lanes_is_refused(function):
    with pinned_settings(), pytest.raises(NoLanesError):
        compiled(in_lanes, function).trace(*BLANK)


@functools.cache
def resumed():
    function = on_words(functions.uneven_loops)
    return jax.jit(jax.vmap(lambda loops, *inputs: resumable(function, loops, *inputs), -1, -1))


@any_inputs
def test_a_function_without_its_loops_gets_there_in_the_end(x, i, words):
    with pinned_settings():
        assert "while" not in resumed().lower(None, x, i, words).as_text()
        expected = mapped(functions.uneven_loops)(x, i, words)
        loops, waiting = None, np.ones(WIDTH, bool)
        for _ in range(30):
            found, finished, loops = jax.device_get(resumed()(loops, x, i, words))
            for a, b in zip(found, expected, strict=True):
                np.testing.assert_allclose(a[..., finished], np.asarray(b)[..., finished])
            waiting &= ~finished
    assert not waiting.any()


def test_a_loops_state_shares_what_it_can_and_drops_what_is_not_read():
    def advance(state, x):
        clock, total, earlier, squares = state
        return clock + 1, total + earlier * clock, x, squares + x**2

    zero, x = jnp.float32(0), PerRun(jnp.arange(3.0))
    state = loop_state(advance, lambda state: state[1], (zero,) * 4, x)
    assert [leaf.shape for leaf in jax.tree.leaves(state)] == [(), (3,), (3,)]
    for _ in range(3):
        state = across_runs(advance, state, x, like=state)
    assert state[1].values.tolist() == [0, 3, 6]


def test_operations_are_counted_through_loops_but_not_where_they_are_idle():
    def function(x):
        jnp.sin(x)
        return jax.lax.scan(lambda total, _: (total + x, None), x, length=7)[0]

    assert operation_count(function, jnp.zeros(5)) == 35
