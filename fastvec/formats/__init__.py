"""File formats, one module each. They are reached through `fastvec.load` and `Vectors.save`."""

from fastvec.formats._contents import Contents, Debiasing, Extras
from fastvec.formats._detect import looks_like_vectors
from fastvec.formats._native import pack_contents, unpack_contents
from fastvec.formats._read import detect_format, read
from fastvec.formats._write import FOLDERS, format_for, write

__all__: list[str] = []
