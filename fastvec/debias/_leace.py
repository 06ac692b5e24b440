"""Least-squares concept erasure (Belrose et al. 2023)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fastvec._checks import row_blocks, warn
from fastvec.debias._eraser import Eraser
from fastvec.debias._removal import Removal


class LEACE(Eraser):
    """Least-squares concept erasure (Belrose et al. 2023), as a scikit-learn transformer.

    It is the smallest affine change, in mean square, after which all classes have the same mean.

    Attributes
    ----------
    projection_ : array of shape (dim, dim)
        The oblique projection I - W⁺ U Uᵀ W, where W whitens X and U is an orthonormal basis of W Cov(X, Z).
    mean_ : array of shape (dim,)
        The mean of the training rows.
    classes_ : array
        The labels that were erased.
    rank_ : int
        The number of directions removed.
    fitted_words_ : tuple of str
        The words that `debias.fit` chose.
    """

    _method = "leace"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn to erase labels from rows.

        Parameters
        ----------
        X : array of shape (n, dim)
            Any matrix, such as word or sentence embeddings.
        y : array of shape (n,)
            Each row's label, in two or more classes.
        """
        matrix, labels = self._check_training_data(X, y)
        count, dim = matrix.shape
        mean = matrix.mean(axis=0, dtype=np.float64)
        covariance, class_sums = np.zeros((dim, dim)), np.zeros((len(self.classes_), dim))
        for span in row_blocks(matrix):
            centred = matrix[span] - mean
            covariance += centred.T @ centred
            np.add.at(class_sums, labels[span], centred)

        # Whiten the correlations, so that a column in large units cannot pass the others off as rounding.
        scales = np.sqrt(covariance.diagonal() / count)
        scales[scales <= max(1e-11, float(np.finfo(matrix.dtype).eps)) * np.abs(mean)] = 0  # Constant columns.
        inverse = np.divide(1, scales, out=np.zeros(dim), where=scales > 0)
        variances, axes = np.linalg.eigh(covariance / count * inverse * inverse[:, None])
        present = variances > 1e-12 * variances[-1]  # Below this lies the rounding of float32 input.
        deviations, axes = np.sqrt(variances[present]), axes[:, present]
        # Scaled so that the singular values are the canonical correlations of X and Z, between 0 and 1.
        whitened = (class_sums * inverse @ axes) / deviations / np.sqrt(count * np.bincount(labels))[:, None]
        _, correlations, erased = np.linalg.svd(whitened, full_matrices=False)
        erased = erased[correlations > 1e-7][: len(self.classes_) - 1]
        if 0 < len(erased) == len(deviations):
            message = "LEACE maps every row to the mean: the classes differ in every direction in which X varies"
            warn(message)
        read, write = (erased / deviations) @ axes.T * inverse, (erased * deviations) @ axes.T * scales
        self._set_removal(Removal(read, write, mean))
        return self
