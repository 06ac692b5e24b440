"""Concepts: the word lists that say what to measure and what to remove."""

import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from fastvec._checks import Options, check_flag
from fastvec._io import StrPath, is_archive, open_file, read_text, suffix_of
from fastvec.bias._lookup import as_tuples, as_words
from fastvec.errors import FormatError, OptionError

_BUILT_IN = ("gender", "race", "religion", "age")
_PUBLISHED = "gender-published"
_FORMAT_VERSION = 1
_MAX_FILE_BYTES = 50_000_000


@dataclass(frozen=True, kw_only=True)
class WeatTest(Options):
    """The lists of one WEAT: targets `x` and `y`, attributes `a` and `b`."""

    name: str
    x: Sequence[str]
    y: Sequence[str]
    a: Sequence[str]
    b: Sequence[str]

    def __post_init__(self) -> None:
        _check_name(self.name)
        for key in "xyab":
            self._set(**{key: as_words(key, getattr(self, key))})
            if not getattr(self, key):
                raise OptionError(f"{key} of the WEAT {self.name!r} is empty; list at least one word")


@dataclass(frozen=True, kw_only=True)
class Concept(Options):
    """What to measure and remove.

    groups: tuples of words that differ only in the concept, such as ("she", "he").
    equalize: the tuples that hard debiasing makes symmetric.
    keep: the words that rightly carry the concept, besides those of `groups` and `equalize`.
    probes: the words that should not, such as occupations.
    labels: a name for each position in a tuple; by default the first tuple's words.
    weat: the association tests that an audit runs.
    any_case: whether `keep` and `equalize` also cover their words in lower, Title and UPPER case.
    """

    groups: Sequence[Sequence[str]]
    equalize: Sequence[Sequence[str]] = ()
    keep: Sequence[str] = ()
    probes: Sequence[str] = ()
    name: str = "the concept"
    labels: Sequence[str] = ()
    weat: Sequence[WeatTest] = ()
    any_case: bool = False

    def __post_init__(self) -> None:
        _check_name(self.name)
        check_flag("any_case", self.any_case)
        self._set(**{key: as_tuples(key, getattr(self, key)) for key in ("groups", "equalize")})
        self._set(**{key: as_words(key, getattr(self, key)) for key in ("keep", "probes", "labels")})
        if not self.groups:
            raise OptionError("groups is empty; list at least one tuple, such as ('she', 'he')")
        size = len(self.groups[0])
        for group in self.groups:
            if len(group) != size:
                raise OptionError(f"every tuple of groups needs {size} words, as the first has, not {list(group)}")
        self._set(labels=self.labels or self.groups[0])
        if len(self.labels) != size or len(set(self.labels)) != size:
            raise OptionError(f"the {size} groups need {size} different words as labels, not {list(self.labels)}")
        if not isinstance(self.weat, list | tuple):
            raise OptionError("weat must be a list of tests; in TOML, start each with [[weat]]")
        tests = (test if isinstance(test, WeatTest) else _from_table(WeatTest, test) for test in self.weat)
        self._set(weat=tuple(tests))


ConceptLike = Concept | StrPath
_Lists = TypeVar("_Lists", Concept, WeatTest)


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not name:
        raise OptionError(f"name must be some text, not {name!r}")


def _from_table(kind: type[_Lists], table: Any) -> _Lists:
    keys = [field.name for field in fields(kind)]
    if not isinstance(table, Mapping):
        raise OptionError(f"a {kind.__name__} is a table of {', '.join(keys)}, not {table!r}")
    for key in table:
        if key not in keys:
            raise OptionError(f"a {kind.__name__} has no key {key!r}; its keys are {', '.join(keys)}")
    for field in fields(kind):
        if field.default is MISSING and field.name not in table:
            raise OptionError(f"a {kind.__name__} needs the key {field.name!r}")
    return kind(**table)


def _read_toml(path: StrPath) -> Concept:
    with open_file(path) as file:
        text = read_text(file, None, limit=_MAX_FILE_BYTES)
    try:
        table = tomllib.loads(text)
        version = table.pop("version", _FORMAT_VERSION)
        if version != _FORMAT_VERSION:
            raise OptionError(f"its format version is {version!r}, and this fastvec reads 1; upgrade fastvec")
        return _from_table(Concept, {"name": Path(file.inner_name).stem, **table})
    except (tomllib.TOMLDecodeError, RecursionError) as cause:
        raise FormatError(f"{path} is not valid TOML: {cause}") from cause
    except OptionError as cause:
        raise FormatError(f"{path}: {cause}") from cause


def _published_gender() -> Concept:
    """The lists of Bolukbasi et al. 2016, with the gender tests of Caliskan, Bryson and Narayanan 2017."""
    from fastvec import datasets

    def read(name: str) -> Any:
        return json.loads(datasets.path(name).read_bytes())

    sets = read("weat")
    tests = {
        "male/female names, career/family": ("male_names", "female_names", "career", "family"),
        "math/arts, male/female": ("math", "arts", "male_terms", "female_terms"),
        "science/arts, male/female": ("science", "arts_2", "male_terms_2", "female_terms_2"),
    }
    return Concept(
        name="gender",
        labels=("female", "male"),
        groups=read("definitional_pairs"),
        equalize=read("equalize_pairs"),
        keep=read("gender_specific_full"),
        probes=[word for word, *_ in read("professions")],
        weat=[WeatTest(name=name, x=sets[x], y=sets[y], a=sets[a], b=sets[b]) for name, (x, y, a, b) in tests.items()],
    )


def _is_file(name: str) -> bool:
    return "://" in name or name == "-" or is_archive(name) or os.path.isfile(os.path.expanduser(name))


def load_concept(concept: ConceptLike) -> Concept:
    """A built-in concept by name, `"gender-published"`, or a TOML file. A `Concept` is returned as it is."""
    if isinstance(concept, Concept):
        return concept
    if isinstance(concept, str) and concept in _BUILT_IN:
        return _read_toml(Path(__file__).with_name("concepts") / f"{concept}.toml")
    if isinstance(concept, str) and concept == _PUBLISHED:
        return _published_gender()
    if isinstance(concept, os.PathLike) or (
        isinstance(concept, str) and (suffix_of(concept) == ".toml" or _is_file(concept))
    ):
        return _read_toml(concept)
    names = ", ".join(map(repr, (*_BUILT_IN, _PUBLISHED)))
    given = repr(concept) if isinstance(concept, str) else type(concept).__name__
    raise OptionError(f"concept must be one of {names}, a TOML file or a bias.Concept, not {given}")
