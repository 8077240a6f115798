"""`Filter`: a compiled adaptive filter that keeps its state between calls."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from quatgrad.errors import Diverged, InputError
from quatgrad.files import PathLike
from quatgrad.generated.support import interface
from quatgrad.generated.support.calls import staged_rows
from quatgrad.generated.support.forecasting import check_horizon
from quatgrad.generated.support.interface import Array, Layout, Results
from quatgrad.runtime import snapshots
from quatgrad.runtime.catalogue import Description
from quatgrad.runtime.designs import Design, FilterSource, find_design
from quatgrad.runtime.interop import as_floats, as_quaternions, is_quaternion_array
from quatgrad.runtime.notices import announcing
from quatgrad.runtime.snapshots import Horizon, Snapshot
from quatgrad.runtime.tuning.advice import explain_divergence
from quatgrad.runtime.tuning.tunable import STEP
from quatgrad.runtime.weights import StateForm


class Filter:
    """An adaptive filter, from a shipped name, a `.qg` file, its text, or formulas in Python.

        f = Filter("qlms", taps=4, mu=1e-3)
        y, e = f(x, d)

    Parameters go by name, and `w` gives starting weights. With `regressors`, each row of x is a
    ready regressor of `taps` values, and there is no delay line. `ahead` and `increments` are for
    `forecast`. The first call fixes the numbers of channels.
    """

    # With slots, `f.q = 2` is an error rather than a change that does nothing.
    __slots__ = (
        "_form",
        "_horizon",
        "_parameters",
        "_restarted",
        "_start",
        "_stream",
        "_waiting",
        "design",
    )
    _horizon: Horizon | None
    _parameters: dict[str, Any]
    _stream: Any
    # The state that `reset` returns to, and the one that the first call makes a stream of.
    _start: Mapping[str, Any]
    _waiting: Mapping[str, Any]
    # Gives an earlier stream back in the state `_start`, which is quicker than making one.
    _restarted: Callable[[], Any] | None

    def __init__(
        self,
        name_or_path: FilterSource | Design,
        /,
        taps: int,
        *,
        w: ArrayLike | None = None,
        regressors: bool = False,
        ahead: int | None = None,
        increments: bool = False,
        **parameters: ArrayLike,
    ) -> None:
        design = find_design(name_or_path)
        self._restore(Snapshot(design, taps, bool(regressors), parameters, {}, {}))
        if w is not None:
            self.w = w
        self._start = self._waiting
        if ahead is not None:
            self.start_forecasting(ahead, increments)
        elif increments:
            raise InputError("`increments` is for forecasts, so give `ahead` too")

    def _restore(self, snapshot: Snapshot) -> None:
        self.design, self._horizon = snapshot.design, snapshot.horizon
        self._start, self._waiting = snapshot.start, snapshot.state
        self._stream, self._parameters = None, {}
        with _as_input_error():
            interface.check_size(snapshot.taps)
            self._form = StateForm(
                self.design.specification, int(snapshot.taps), snapshot.regressors
            )
            self.set(**snapshot.parameters)
            if snapshot.channels:
                real = np.asarray(snapshot.state["w"]).real.dtype.type
                self._bind(Layout(self._delay, *snapshot.channels, real))

    def _snapshot(self) -> Snapshot:
        form, stream = self._form, self._stream
        return Snapshot(
            self.design,
            form.taps,
            form.regressors,
            self._parameters,
            self._start,
            self._waiting if stream is None else stream.state(),
            None if stream is None else (stream.layout.inputs, stream.layout.outputs),
            self._horizon,
        )

    @property
    def name(self) -> str:
        return self.design.name

    @property
    def description(self) -> Description:
        return self.design.description

    @property
    def taps(self) -> int:
        return self._form.taps

    @property
    def ahead(self) -> int | None:
        return self._horizon and self._horizon.ahead

    @property
    def increments(self) -> bool:
        return self._horizon is not None and self._horizon.increments

    @property
    def peak(self) -> float:
        """The largest |x| or |d| so far, against which divergence is judged."""
        return float(self._snapshot().state.get("peak", 0))

    @property
    def _specification(self) -> interface.Specification:
        return self._form.specification

    @property
    def _delay(self) -> int:
        """A ready regressor is run as so many channels of one tap."""
        return 1 if self._form.regressors else self._form.taps

    @property
    def _one_channel(self) -> Layout:
        inputs = (self.taps,) if self._form.regressors else ()
        return Layout(self._delay, inputs, (), np.float64, self._form.regressors)

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter's value, defaults included. Change them with `set`."""
        return {name: np.copy(v) if np.ndim(v) else v for name, v in self._parameters.items()}

    @property
    def mu(self) -> Any:
        """The step: a parameter, or the present value in a filter that adapts it."""
        if STEP in self._specification.stored:
            return self.state[STEP][()]
        if STEP not in self._parameters:
            raise AttributeError(f"{self.name} has no step `mu`")
        return self.parameters[STEP]

    @mu.setter
    def mu(self, step: ArrayLike) -> None:
        self.set(mu=step)

    def set(self, /, **parameters: ArrayLike) -> None:
        """Changes parameters from the next sample on, and likewise a `mu` that is state."""
        specification, self._restarted = self._specification, None
        step = parameters.pop(STEP, None) if STEP in specification.stored else None
        defaults = {name: p.default for name, p in specification.parameters.items()}
        given: dict[str, Any] = {**defaults, **self._parameters, **parameters}
        with _as_input_error():
            chosen = specification.settings(given, self.taps)
            specification.sizes(self._one_channel, chosen)
            changes = {} if step is None else {STEP: self._checked_step(step)}
            if self._stream is not None:
                self._require_same_lengths(chosen)
                self._stream.set(given)
            self._parameters = {
                name: chosen[name] if isinstance(chosen[name], int) else _as_float(value)
                for name, value in given.items()
            }
            self._change_state(changes)

    def _checked_step(self, step: Any) -> Array:
        within = self._specification.stored[STEP].within or interface.Parameter(None, "finite")
        for value in np.ravel(step).tolist():
            interface.checked_setting(STEP, within, value, self.taps, None)
        return np.array(step, float)

    def _require_same_lengths(self, chosen: Mapping[str, Any]) -> None:
        for _, keyword in self._specification.lengths:
            if chosen[keyword] != self._parameters[keyword]:
                raise ValueError(
                    f"`{keyword}` sets the size of the state; call reset() to change it"
                )

    def _change_state(self, changes: Mapping[str, Any]) -> None:
        if self._stream is None:
            self._waiting = {**self._waiting, **changes}
        elif changes:
            self._stream = self._new_stream(self._stream.layout, self._stream.state() | changes)

    def _new_stream(self, layout: Layout, state: Mapping[str, Any]) -> Any:
        return self.design.stream(layout, self._parameters, dict(state))

    @property
    def state(self) -> Mapping[str, Array]:
        """Read-only copies of all that the filter keeps, by name: "w", "P", "previous(e)"."""
        held = self._snapshot().state
        held = {**self._at_rest(), **held} if self._stream is None else held
        shown = {key: self._form.shown(key, held[key]) for key in self._specification.stored}
        for value in shown.values():
            value.flags.writeable = False
        return MappingProxyType(shown)

    def _at_rest(self) -> Mapping[str, Any]:
        specification, layout = self._specification, self._one_channel
        first = {
            n: np.ravel(v)[: self.taps] if np.ndim(v) else v for n, v in self._parameters.items()
        }
        with _as_input_error():
            chosen = specification.settings(first, layout.taps, layout.channels[0])
            return specification.packed(specification.unpacked({}, layout, chosen), layout)

    @property
    def w(self) -> Array:
        """The weights, as (Q, P, taps) less the axes that d and x lack; quaternions add a last 4.

        This is a read-only copy. Assign to `w` to change them.
        """
        return self.state["w"]

    @w.setter
    def w(self, weights: ArrayLike) -> None:
        with _as_input_error():
            self._change_state({"w": self._form.held_weights(np.array(as_floats(weights)))})

    @overload
    def __call__(
        self, x: ArrayLike, d: Any = None, *, adapt: bool = True, history: Literal[False] = False
    ) -> tuple[Array, Array]: ...

    @overload
    def __call__(
        self,
        x: ArrayLike,
        d: Any = None,
        *,
        adapt: bool = True,
        history: Literal[True] | Sequence[str],
    ) -> tuple[Array, Array, Any]: ...

    def __call__(self, x: Any, d: Any = None, *, adapt: bool = True, history: Any = False) -> Any:
        """Filters x towards d, going on from the last call, and returns the a priori y and e.

        A blind filter takes x alone. With `history`, a third result holds values after each sample:
        the weights for True, that state for a name, and a dict for a list of names. Without
        `adapt` the weights stay as they are. If the call raises, the filter is as it was before it.
        """
        try:
            if adapt and history is False and (stream := self._stream or self._stream_at_rest()):
                short: tuple[Array, Array] | None = stream.filter_if_native(x, d)
                if short is not None:
                    self._stream = stream
                    return short
            keys = self._history_keys(history)
            results = self._filter(x, d, adapt, keys)
        except interface.Diverged as failure:
            sample = failure.sample
        else:
            if isinstance(history, list | tuple):
                return results.y, results.e, results.history
            return results.y, results.e, *results.history.values()
        x, d, _ = self._specification.signals(as_floats(x), as_floats(d), 1)
        raise explain_divergence(self, (x,) if d is None else (x, d), sample)

    def _stream_at_rest(self) -> Any:
        return self._restarted() if self._restarted and self._waiting is self._start else None

    def _history_keys(self, history: Any) -> tuple[str, ...]:
        if not isinstance(history, str | list | tuple):
            return ("w",) if history else ()
        keys = (history,) if isinstance(history, str) else tuple(dict.fromkeys(history))
        for key in keys:
            if key not in self._specification.stored:
                known = ", ".join(f"`{name}`" for name in self._specification.stored)
                raise InputError(f"{self.name} keeps no `{key}` to record; its state is {known}")
        return keys

    @overload
    def attempt(self, x: Any, d: Any = None) -> tuple[Array, Array]: ...

    @overload
    def attempt(self, x: Any, d: Any, *, later: Any) -> tuple[Array, Array, Array]: ...

    def attempt(self, x: Any, d: Any = None, *, later: Any = None) -> tuple[Array, ...]:
        """As a call, but `Diverged` comes at once, with no search for a safe step.

        With `later`, a signal shaped as x, a third result is the output that the state after each
        sample gives for the regressor of `later` at that sample.
        """
        try:
            y, e, _, forecast = self._filter(x, d, True, (), later)
        except interface.Diverged as failure:
            raise Diverged(str(failure), failure.sample, None) from None
        return (y, e) if forecast is None else (y, e, forecast)

    def start_forecasting(self, ahead: int, increments: bool = False, past: Any = None) -> None:
        """Sets what `forecast` does. `past` holds rows seen, but not yet in the delay line."""
        with _as_input_error():
            check_horizon(ahead)
            self._specification.require_forecasts()
            if self._form.regressors:
                raise ValueError("a forecast makes its own regressors, so leave out `regressors`")
            if past is not None and self._stream is not None:
                line = self._stream.state()["x"]
                rows = np.concatenate([line, np.reshape(past, (len(past), *line.shape[1:]))])
                self._change_state({"later": rows[len(rows) - len(line) :]})
        self._horizon = Horizon(int(ahead), bool(increments), past)

    def forecast(self, rows: ArrayLike) -> Array:
        """Entry n forecasts row n + `ahead`, from no row after n. Calls carry on from each other.

        When row n arrives, the filter adapts on the regressor of row n - `ahead` towards it. The
        new weights then act on the regressor of row n.
        """
        try:
            return self.attempt_forecast(rows)
        except Diverged as failure:
            sample = failure.sample
        signal = self._specification.signal(as_floats(rows), "rows")
        raise explain_divergence(self, (signal,), sample)

    def attempt_forecast(self, rows: Any) -> Array:
        """As `forecast`, but `Diverged` comes at once, with no search for a safe step."""
        if self._horizon is None:
            raise InputError("say how far to forecast, as in Filter(name, taps, ahead=1)")
        self._require_fitting(rows)
        with _as_input_error():
            stage = staged_rows(self._specification, as_floats(rows), *self._horizon)
        forecasts: Array = stage.base + self.attempt(stage.x, stage.d, later=stage.later)[2]
        if len(forecasts):
            self._horizon = self._horizon._replace(past=stage.past)
        return as_quaternions(forecasts) if is_quaternion_array(rows) else forecasts

    def _require_fitting(self, *signals: Any) -> None:
        if self._specification.parts != 4 and any(map(is_quaternion_array, signals)):
            algebra = self.description.algebra
            raise InputError(f"the signals are quaternions, but {self.name} is {algebra}; use qlms")

    def _filter(
        self, x: Any, d: Any, adapt: bool, history: tuple[str, ...], later: Any = None
    ) -> Results:
        self._require_fitting(x, d)
        specification, before = self._specification, self._stream
        is_quaternions = is_quaternion_array(x if d is None else d)
        try:
            with _as_input_error():
                x, d, layout = specification.signals(as_floats(x), as_floats(d), self._delay)
                later = None if later is None else specification.later(as_floats(later), x)
                stream = self._bind(layout) if len(x) or before is None else before
            with announcing(self.name):
                results = stream.filter(x, d, adapt, history, later)
        except BaseException:
            self._stream = before
            raise
        if not len(x):
            self._stream = before  # An empty call says nothing about precision or channels.

        def shown(values: Array, parts: int = specification.parts) -> Any:
            values = values.astype(np.result_type(layout.real, 1j if parts == 2 else 0), copy=False)
            return as_quaternions(values) if is_quaternions and parts == 4 else values

        shape = (len(x), *layout.outputs, *([4] if specification.parts == 4 else []))
        y, e = (shown(values.reshape(shape)) for values in (results.y, results.e))
        recorded = {
            key: shown(self._form.shown(key, values), specification.stored[key].parts)
            for key, values in results.history.items()
        }
        return Results(
            y, e, recorded, None if later is None else shown(results.forecast.reshape(shape))
        )

    def _bind(self, layout: Layout) -> Any:
        """The stream for these signals. Double precision, once seen, is kept."""
        if self._form.regressors and layout.inputs != (self.taps,):
            raise ValueError(f"with regressors=True, each row of x must hold {self.taps} values")
        if self._stream is None:
            ready = layout._replace(is_ready=self._form.regressors)
            self._stream = self._new_stream(ready, self._waiting)
            if self._waiting is self._start:
                self._restarted = self._stream.restart_point()
        bound = self._stream.layout
        if bound.channels != layout.channels:
            has, given = ("{} input and {} output".format(*of.channels) for of in (bound, layout))
            raise ValueError(f"this filter has {has} channels, but the call has {given}")
        if bound.real is np.float32 and layout.real is np.float64:
            self._stream = self._new_stream(bound._replace(real=np.float64), self._stream.state())
        return self._stream

    def reset(self) -> None:
        """Returns to the starting state, with an empty delay line."""
        self._stream, self._waiting = None, self._start
        self._horizon = self._horizon and self._horizon._replace(past=None)

    def copy(self, /, **parameters: ArrayLike) -> "Filter":
        """An independent filter in the same state, with any parameters changed."""
        twin = _restored(self._snapshot())
        if parameters:
            twin.set(**parameters)
        return twin

    def save(self, path: PathLike, extras: Mapping[str, ArrayLike] | None = None) -> None:
        """Writes all that `load` needs to go on exactly, the text of a user's filter included."""
        snapshots.save(self._snapshot(), path, extras or {})

    @staticmethod
    def load(path: PathLike) -> "Filter":
        snapshot, _ = snapshots.load(path)
        try:
            return _restored(snapshot)
        except (InputError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._snapshot(),)

    def __repr__(self) -> str:
        settings = {name: np.asarray(value).tolist() for name, value in self._parameters.items()}
        if self._horizon:
            settings |= {"ahead": self.ahead, "increments": self.increments}
        listed = "".join(f", {name}={value}" for name, value in settings.items())
        return f"Filter({self.name!r}, taps={self.taps}{listed})"


def _as_float(value: Any) -> Any:
    return np.array(value, float) if np.ndim(value) else float(value)


def _restored(snapshot: Snapshot) -> Filter:
    restored = Filter.__new__(Filter)
    restored._restore(snapshot)
    return restored


@contextmanager
def _as_input_error() -> Iterator[None]:
    """Generated code stands alone, so it reports bad input as `ValueError`."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None
