"""A first run, which compiles the kernels, agrees with the later ones to the last digit."""

import os
import subprocess
import sys

FIT = """
import numpy as np, timesift_core as ts
rng = np.random.default_rng(0)
x = ts.TimesiftMatrix.from_array(rng.normal(size=(300, 100)).cumsum(axis=1))
print(ts.fit_learner("extra_trees", x, rng.normal(size=300), "continuous").predict(x).tolist())
"""


def test_trees_are_the_same_compiled_and_loaded(tmp_path):
    own_cache = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (
        subprocess.run([sys.executable, "-c", FIT], env=own_cache, capture_output=True, check=True)
        for _ in range(2)
    )
    assert b"Compiling" in first.stderr and b"Compiling" not in later.stderr
    assert first.stdout == later.stdout
