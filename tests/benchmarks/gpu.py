"""The networks' ladders on a CUDA GPU, beside the incumbent's."""

import time

import numpy as np
import timesift as old
from common import Study

import timesift_core as ts

study = Study(step_hours=24)
for name in ("mlp", "cnn", "rescnn"):
    found = {}
    for library, more in ((ts, {"n_jobs": 1}), (old, {})):
        study.ladder(library, getattr(library, name)(epochs=2), ["week"], **more)
        began = time.perf_counter()
        ladder = study.ladder(library, getattr(library, name)(), ["week"], **more)
        found[library] = time.perf_counter() - began, np.nanmean(ladder.score)
    (ours, our_auc), (theirs, their_auc) = found.values()
    again = study.ladder(ts, name, ["week"], n_jobs=1).score.mean()
    print(
        f"{name}: {ours:.2f} s against {theirs:.2f} s ({theirs / ours:.1f}x); "
        f"AUC {our_auc:.3f} against {their_auc:.3f}; repeatable: {again == our_auc}"
    )
