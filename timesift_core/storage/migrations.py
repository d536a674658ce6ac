"""The stored format's version, and the steps that bring an older manifest up to it.

The names of stored classes and of their fields are the format. To change one, raise `FORMAT`, add
the step from the old version, and keep files of the new one in `tests/stored`.
"""

import re
from collections.abc import Callable
from typing import Any

from timesift_core.contracts.head import USUAL_KIND

FORMAT = 5

Manifest = dict[str, Any]


def _from_version_1(manifest: Manifest) -> None:
    """It kept a fit's models, and what was worked out from a plugin, beside the fields."""
    for record in manifest["records"]:
        if "type" in record:
            fields = dict(record["fields"]["dict"] + record.pop("worked_out")["dict"])
            if "parts" in record:
                fields["parts"] = record.pop("parts")
            if "_influences" in fields:
                fields["influences"] = fields.pop("_influences")
            record["fields"] = {"dict": [list(pair) for pair in fields.items()]}


def _from_version_2(manifest: Manifest) -> None:
    """Its ensembles could learn nothing but cuts, and its heads' losses told their kinds."""
    for record in manifest["records"]:
        if record.get("type") == "stack":
            for field in record["fields"]["dict"]:
                field[0] = "state" if field[0] == "cuts" else field[0]
        elif record.get("plugin") == "response":
            traits = dict(record["traits"]["dict"])
            traits.setdefault("kind", USUAL_KIND[traits["loss"]])
            record["traits"] = {"dict": [list(pair) for pair in traits.items()]}


def _from_version_3(manifest: Manifest) -> None:
    """Its lookbacks had longer labels, and its metrics keep the scope that was their default."""
    manifest["records"] = _with_short_labels(manifest["records"])
    for record in manifest["records"]:
        if record.get("plugin") == "metric":
            record["defaults"] = {"scope": dict(record["traits"]["dict"]).get("scope", "cell")}


def _from_version_4(manifest: Manifest) -> None:
    """Its runs measured their gain on the chosen candidate, and tested ranks as they did losses."""
    for record in manifest["records"]:
        if record.get("type") == "run":
            record["fields"]["dict"] += [["headline_arm", "selected"], ["doubts_ranks", False]]


def _with_short_labels(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_short_labels(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_short_labels, value))
    if isinstance(value, str):
        return re.sub(r"^(\d+) days? to (\d+) days? before$", r"\1 to \2 days before", value)
    return value


_STEPS: dict[int, Callable[[Manifest], None]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
    4: _from_version_4,
}


def migrate(manifest: Manifest) -> None:
    for version in range(manifest["version"], FORMAT):
        _STEPS[version](manifest)
