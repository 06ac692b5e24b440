"""Iterative nullspace projection (Ravfogel et al. 2020)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastvec._checks import check_float, check_int, naming_missing, warn
from fastvec._linalg import Floats, Ids
from fastvec.debias._eraser import Eraser
from fastvec.debias._removal import Removal
from fastvec.errors import OptionError

with naming_missing():
    from sklearn.base import clone
    from sklearn.svm import LinearSVC
    from sklearn.utils import check_random_state

_ONE_IN = 5  # Of each class, one row in this many is held out.


class INLP(Eraser):
    """Iterative nullspace projection (Ravfogel et al. 2020), as a scikit-learn transformer.

    It trains a linear classifier, projects onto the null space of its weights, and repeats. It stops early, with a
    warning, if the classifier stalls at zero weights or one dimension is left.

    Parameters
    ----------
    rounds : int, default 35
        The most classifiers whose directions are removed.
    classifier : scikit-learn classifier, optional
        Any that has `coef_`; by default `LinearSVC`.
    tol : float or None, default 0.02
        Stop once the accuracy on a held-out fifth of the rows is this close to chance. None runs every round, which
        suits a noisy classifier such as `SGDClassifier`.
    random_state : int, RandomState or None, default 0
        Fixes the held-out rows and the classifier's draws.

    Attributes
    ----------
    projection_ : array of shape (dim, dim)
        The orthogonal projection.
    mean_ : array of shape (dim,)
        Zeros.
    classes_ : array
        The labels that were erased.
    rank_ : int
        The number of directions removed.
    fitted_words_ : tuple of str
        The words that `debias.fit` chose.
    n_rounds_ : int
        The rounds that removed any.
    accuracies_ : list of float
        Each classifier's held-out accuracy, averaged over classes, including the one that ended the loop.
    chance_ : float
        One over the number of classes.
    """

    _method = "inlp"

    def __init__(
        self, rounds: int = 35, *, classifier: Any = None, tol: float | None = 0.02, random_state: Any = 0
    ) -> None:
        self.rounds = rounds
        self.classifier = classifier
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn to erase labels from rows.

        Parameters
        ----------
        X : array of shape (n, dim)
            Any matrix, such as word or sentence embeddings.
        y : array of shape (n,)
            Each row's label, in two or more classes.
        """
        rounds = check_int("rounds", self.rounds, 1)
        tol = None if self.tol is None else check_float("tol", self.tol, 0, 1)
        matrix, labels = self._check_training_data(X, y)
        dim = matrix.shape[1]
        if dim < 2:
            raise OptionError("X has 1 feature(s), so erasing a direction would leave nothing; give at least 2")
        random = check_random_state(self.random_state)
        training, held_out = _split(labels, random)
        train_rows, test_rows = (matrix[ids].astype(np.float64) for ids in (training, held_out))

        self.chance_ = 1 / len(self.classes_)
        self.accuracies_: list[float] = []
        self.n_rounds_ = 0
        basis: Floats = np.empty((0, dim))
        while self.n_rounds_ < rounds:
            removal = Removal.orthogonal(basis)
            rows, train_labels = removal.apply(train_rows), labels[training]
            classifier = self._new_classifier(random).fit(rows, train_labels)
            if tol is None and not len(_new_directions(classifier, basis)):
                # Once the classes' means coincide, zero weights are optimal; in a sample of the rows they differ again.
                sample = _split(train_labels, random)[0]
                classifier = self._new_classifier(random).fit(rows[sample], train_labels[sample])
            self.accuracies_.append(_mean_recall(labels[held_out], classifier.predict(removal.apply(test_rows))))
            found = _new_directions(classifier, basis)
            if not len(found):
                self._stop("the classifier stalled at zero weights; if that is early, regularize it less")
                break
            if tol is not None and self.accuracies_[-1] <= self.chance_ + tol:
                break
            room = dim - 1 - len(basis)
            if room:
                # All directions are orthonormalized together, so the result cannot drift from a projection.
                basis = np.linalg.qr(np.vstack([basis, found[:room]]).T)[0].T
                self.n_rounds_ += 1
            if len(found) > room:
                self._stop(f"only one of the {dim} dimensions is left, and it is kept")
                break
        self._set_removal(Removal.orthogonal(basis))
        return self

    def _new_classifier(self, random: np.random.RandomState) -> Any:
        if self.classifier is None:
            return LinearSVC(dual=False, class_weight="balanced")
        if isinstance(self.classifier, type) or not all(hasattr(self.classifier, n) for n in ("get_params", "predict")):
            raise OptionError(f"classifier must be a scikit-learn one, such as LinearSVC(), not {self.classifier!r}")
        classifier = clone(self.classifier)
        if classifier.get_params().get("random_state", 0) is None:
            classifier.set_params(random_state=random.randint(2**31 - 1))
        return classifier

    def _stop(self, reason: str) -> None:
        warn(f"INLP stopped after {self.n_rounds_} round(s): {reason}")

    def _details(self) -> dict[str, Any]:
        return {
            "rounds": int(self.rounds),
            "tol": None if self.tol is None else float(self.tol),
            "n_rounds": self.n_rounds_,
            "accuracies": self.accuracies_,
            "chance": self.chance_,
        }

    def _restore_details(self, details: dict[str, Any]) -> None:
        self.rounds, self.tol, self.n_rounds_ = details["rounds"], details["tol"], details["n_rounds"]
        self.accuracies_, self.chance_ = details["accuracies"], details["chance"]


def _split(labels: Ids, random: np.random.RandomState) -> tuple[Ids, Ids]:
    """Training and held-out rows. A class of a single row has to serve as both."""
    training, held_out = [], []
    for label in range(labels.max() + 1):
        members = random.permutation(np.flatnonzero(labels == label))
        count = max(1, len(members) // _ONE_IN)
        held_out.append(members[:count])
        training.append(members[count:] if len(members) > 1 else members)
    return np.sort(np.concatenate(training)), np.concatenate(held_out)


def _mean_recall(labels: Ids, predicted: NDArray[Any]) -> float:
    return float((np.bincount(labels, predicted == labels) / np.bincount(labels)).mean())


def _new_directions(classifier: Any, basis: Floats) -> Floats:
    """Orthonormal rows that span the classifier's weights outside `basis`, strongest first."""
    if not hasattr(classifier, "coef_"):
        raise OptionError(f"INLP needs a linear classifier with coef_, such as LinearSVC(), not {classifier!r}")
    weights = np.atleast_2d(np.asarray(classifier.coef_, np.float64))
    _, strengths, axes = np.linalg.svd(weights - (weights @ basis.T) @ basis, full_matrices=False)
    return np.asarray(axes[strengths > 1e-8 * np.linalg.norm(weights)])
