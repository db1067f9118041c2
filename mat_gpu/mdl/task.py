"""What to look for, where, how finely and for how long."""

import dataclasses
import inspect
import math
import time
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from mat_gpu.arrays import as_array, to_numpy
from mat_gpu.mdl.checks import positive
from mat_gpu.mdl.model import Shape
from mat_gpu.settings import check_choice


@dataclasses.dataclass(frozen=True, eq=False)
class Search:
    """One model type, with the part of the data and the sizes that it is wanted for."""

    #: A type's name, or a subclass of `Shape`.
    model: Any
    _: dataclasses.KW_ONLY
    #: A bool mask of the data's shape, or an index such as `np.s_[240:, :]`.
    domain: Any = None
    #: Limits on a model's longest side: in samples for a signal, in the data's unit otherwise.
    min_size: float = 0.0
    max_size: float = math.inf

    def __post_init__(self) -> None:
        low, high = self.min_size, self.max_size
        if not (isinstance(low, Real) and isinstance(high, Real) and 0 <= low <= high > 0):
            raise ValueError(f"sizes must be 0 <= min_size <= max_size, not {low!r} and {high!r}")

    @property
    def limited(self) -> bool:
        return self.min_size > 0 or self.max_size < math.inf

    def admits(self, size: float) -> bool:
        return self.min_size <= size <= self.max_size

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        parts = self.domain if isinstance(self.domain, tuple) else (self.domain,)
        if self.domain is None:
            return np.ones(shape, bool)
        if len(parts) <= len(shape) and all(isinstance(part, slice) for part in parts):
            mask = np.zeros(shape, bool)
            mask[parts] = True
            return mask
        mask = to_numpy(as_array(self.domain))
        if mask.dtype != bool or mask.shape != shape:
            raise ValueError(
                f"a domain must be slices or a bool mask of shape {shape}, "
                f"not {mask.dtype} of shape {mask.shape}"
            )
        return mask


@dataclasses.dataclass(frozen=True, eq=False)
class Task:
    """The models, precision and budget of a `describe_*` function, kept for many inputs."""

    #: Names, `Shape` subclasses and `Search`es; None for every built-in type that suits the data.
    models: Sequence[Any] | None = None
    #: Deviations below about a quarter of this cost nothing; None takes it from the noise.
    precision: float | None = None
    #: Seconds, after which no more candidates are grown.
    budget: float | None = None

    def __post_init__(self) -> None:
        for name in ("precision", "budget"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, positive(name, getattr(self, name)))

    def searches(self, known: Mapping[str, Any], default: Sequence[str]) -> list[Search]:
        """One for each type; a built-in type is given by its name in `known`."""
        models: Any = default if self.models is None else self.models
        searches = []
        for entry in [models] if isinstance(models, str | type | Search) else models:
            search = entry if isinstance(entry, Search) else Search(entry)
            if any(search.model is built_in for built_in in known.values()):
                search = dataclasses.replace(search, model=search.model.name)
            elif not (isinstance(search.model, type) and issubclass(search.model, Shape)):
                check_choice("a model type", search.model, tuple(known))
            elif inspect.isabstract(search.model) or not all(
                hasattr(search.model, name) for name in ("name", "parameters")
            ):
                raise ValueError(
                    f"{search.model.__name__} needs name, parameters, fit and distance"
                )
            searches.append(search)
        if not searches:
            raise ValueError(f"name at least one model type, of {', '.join(known)}")
        return searches


def amended(task: Task | None, **changes: Any) -> Task:
    """The task, with those arguments that were also given on their own."""
    if not isinstance(task, Task | None):
        raise ValueError(f"task must be a Task, not {task!r}; give other arguments by name")
    return dataclasses.replace(
        task or Task(), **{k: v for k, v in changes.items() if v is not None}
    )


class Deadline:
    def __init__(self, budget: float | None) -> None:
        self._end = time.perf_counter() + (math.inf if budget is None else budget)
        #: Whether some work was left undone.
        self.missed = False

    def passed(self) -> bool:
        self.missed = self.missed or time.perf_counter() > self._end
        return self.missed
