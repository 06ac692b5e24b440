"""A model's options: one dataclass gives its signature, its defaults and its scikit-learn parameters."""

import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any, Concatenate, ParamSpec, Self

from fastvec.errors import OptionError

P = ParamSpec("P")


def takes(options: Callable[P, object]) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    """Give an `__init__` the signature of a dataclass, for editors, type checkers and `help`."""

    def sign(init: Any) -> Any:
        own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        init.__signature__ = inspect.Signature([own, *inspect.signature(options).parameters.values()])
        return init

    return sign


class Options:
    """The base of the frozen dataclasses of options."""

    def _set(self, **values: object) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)


def check_names(owner: str, given: Iterable[str], names: Collection[str]) -> None:
    if unknown := [name for name in given if name not in names]:
        raise OptionError(f"{owner} has no option {unknown[0]!r}; it takes {', '.join(names)}")


class ClassifiesTexts:
    """Tells scikit-learn that a model takes texts and gives labels."""

    _estimator_type = "classifier"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(two_d_array=False, string=True)
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=inputs)


class Configured:
    """scikit-learn's `BaseEstimator` would import it and SciPy with fastvec, and would check options only in `fit`."""

    _options_type: Any
    _options: Any

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as in scikit-learn."""
        return {name: self._param(name) for name in inspect.signature(self._options_type).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change options, as in scikit-learn. The model must then be fitted again."""
        self.__dict__ = self._variant(**params).__dict__
        return self

    def __sklearn_clone__(self) -> Self:
        return self._variant()

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in self._changed().items() if name != "vectors")
        return f"{type(self).__name__}({', '.join(changed)})"

    def _param(self, name: str) -> Any:
        return getattr(self._options, name)

    def _changed(self) -> dict[str, Any]:
        defaults = self._options_type()
        return {name: value for name, value in self.get_params().items() if value != getattr(defaults, name, None)}

    def _variant(self, **params: Any) -> Self:
        return type(self)(**self._changed() | params)
