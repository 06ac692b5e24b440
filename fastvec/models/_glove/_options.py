"""The options of GloVe."""

from dataclasses import dataclass

from fastvec._checks import check_choice, check_float
from fastvec.corpus import WEIGHTINGS
from fastvec.models._base import TrainingOptions


@dataclass(frozen=True, kw_only=True)
class GloVeOptions(TrainingOptions):
    window: int | tuple[int, int] = 10
    epochs: int = 15
    learning_rate: float = 0.05
    x_max: float = 100.0
    alpha: float = 0.75
    weighting: str = "distance"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(
            x_max=check_float("x_max", self.x_max, 0, above=True),
            alpha=check_float("alpha", self.alpha, 0),
            weighting=check_choice("weighting", self.weighting, WEIGHTINGS),
        )
