"""Steps for `ts.pipeline`."""

import attrs
import numpy as np

import timesift_core as ts


@attrs.frozen(eq=False)
class Components:
    """`axes[column, component]` of the record's columns, less their `centre`."""

    centre: ts.Array
    axes: ts.Array

    def apply(self, x: ts.TimesiftMatrix) -> ts.Array:
        return np.asarray((x.values.reshape(len(x.units), -1) - self.centre) @ self.axes)


@attrs.frozen
class pca(ts.Transform):
    """The record's leading principal components. Static predictors stay beside them.

    Each channel is first divided by its own spread, so that no sensor's unit decides the result.

    Args:
        n_components: How many to keep, where the training units have that many.
    """

    name = "pca"
    model = Components
    gives_way = True

    n_components: int = ts.setting(5, 1)

    def fit(self, task: ts.Training) -> Components:
        values = task.x.values
        units, bins, _ = values.shape
        centre = values.mean(axis=0).ravel()
        if len(centre) == 0:
            return Components(centre, np.empty((0, 0)))
        spread = np.sqrt(values.var(axis=0).mean(axis=0))
        varies = np.ptp(values, axis=0).any(axis=0)
        scale = np.tile(np.where(varies, spread, np.inf), bins)
        axes = _leading_axes((values.reshape(units, -1) - centre) / scale, self.n_components)
        return Components(centre, axes / scale[:, None])


def _leading_axes(table: ts.Array, most: int) -> ts.Array:
    """From the smaller of the two Gram matrices, which is far quicker than a full SVD."""
    wide = table.shape[1] > len(table)
    variances, vectors = np.linalg.eigh(table @ table.T if wide else table.T @ table)
    count = np.clip((variances > 1e-12 * variances[-1]).sum(), 1, most)
    axes = vectors[:, ::-1][:, :count]
    if wide:
        axes = table.T @ axes / np.sqrt(variances[::-1][:count].clip(1e-300))
    largest = np.abs(axes).argmax(axis=0)
    return np.asarray(axes * np.sign(axes[largest, np.arange(count)]))
