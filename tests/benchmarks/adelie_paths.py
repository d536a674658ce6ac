"""Fits the paths in an .npz file with adelie, and prints the seconds. See cases.py.

adelie needs an older numpy, so this runs in an environment of its own.
"""

import sys
import time

import adelie
import numpy as np

given = np.load(sys.argv[1])
x, y, folds = np.asfortranarray(given["x"]), given["y"], given["folds"]
began = time.perf_counter()
for fold in range(folds.max() + 1):  # 0 holds nothing out
    weights = given["weights"] * (folds != fold)
    glm = adelie.glm.binomial(y, weights=weights / weights.sum())
    options = {"alpha": 0.5, "tol": 1e-8, "early_exit": False, "progress_bar": False}
    adelie.grpnet(x, glm, lmda_path=given["lambdas"], **options)
print(time.perf_counter() - began)
