"""File formats, one module each. They are reached through `fastvec.load` and `Vectors.save`."""

__all__: list[str] = []
