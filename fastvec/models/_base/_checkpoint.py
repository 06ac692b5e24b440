"""A run's state on disk."""

from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

from fastvec._io import Arrays, StrPath, check_writable, local_path, locked, open_store, save_store
from fastvec._parallel import Team
from fastvec.errors import FormatError, OptionError
from fastvec.models._base._history import Position
from fastvec.models._base._trainer import Trainer

_KIND, _VERSION = "checkpoint", 1


class Checkpoint:
    """A context that holds the path for one run. Rank 0 alone touches the disk.

    `recipe` is what the run computes; a checkpoint of another recipe is refused before the corpus is read.
    """

    def __init__(self, path: StrPath, recipe: dict[str, Any], team: Team) -> None:
        self._path, self._recipe, self._team = path, recipe, team
        self._identity: dict[str, Any] = {}
        self._stack = ExitStack()

    def __enter__(self) -> "Checkpoint":
        if self._team.rank == 0:
            with ExitStack() as stack:
                check_writable(self._path)
                stack.enter_context(locked(self._path))
                self._read(self._recipe)
                self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def resume(self, trainer: Trainer) -> Position | None:
        """Put the saved state, if any, into the trainer, and return how far that run had come."""
        self._identity = trainer.identity()
        saved = self._team.broadcast(self._read(self._identity) if self._team.rank == 0 else None)
        if saved is None:
            return None
        position, state = saved
        expected = trainer.state()
        if self._team.rank == 0 and (_layout(state) != _layout(expected) or not 0 <= position.piece < trainer.pieces):
            raise FormatError(f"{self._path} is damaged: its weights do not fit this model")
        for name, array in expected.items():
            array[...] = state[name]
        return position

    def save(self, trainer: Trainer, position: Position) -> None:
        state = trainer.state()
        if self._team.rank == 0:
            metadata = {"run": self._recipe | self._identity, "position": asdict(position)}
            save_store(self._path, _KIND, _VERSION, metadata, state)

    def _read(self, run: dict[str, Any]) -> tuple[Position, Arrays] | None:
        if not local_path(self._path).exists():
            return None
        with open_store(self._path, _KIND, _VERSION) as (metadata, arrays):
            saved = metadata["run"]
            differences = [
                _difference(name, saved.get(name), run[name]) for name in run if saved.get(name) != run[name]
            ]
            if differences:
                shown = differences[:1] if saved["model"] != self._recipe["model"] else differences
                raise OptionError(
                    f"the checkpoint {self._path} belongs to another run: {'; '.join(shown)}. "
                    "Repeat that run's call, or give another checkpoint path"
                )
            return Position.from_json(metadata["position"]), arrays


def _difference(name: str, saved: object, current: object) -> str:
    if name == "corpus":
        return "its corpus had other tokens"
    if name in ("initial", "updated model"):
        return f"it started from other weights ({name})"
    return f"{name} was {saved!r} and is now {current!r}"


def _layout(arrays: Arrays) -> dict[str, object]:
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}
