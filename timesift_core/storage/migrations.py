"""The stored format's version, and the steps that bring an older manifest up to it.

The names of stored classes and of their fields are the format. To change one, raise `FORMAT`, add
the step from the old version, and keep files of the new one in `tests/stored`.
"""

from collections.abc import Callable
from typing import Any

from timesift_core.contracts.head import USUAL_KIND

FORMAT = 2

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
            if record["type"] == "stack":
                fields["state"] = fields.pop("cuts")
            record["fields"] = {"dict": [list(pair) for pair in fields.items()]}
        elif record["plugin"] == "response":
            traits = record["traits"]["dict"]
            traits.append(["kind", USUAL_KIND[dict(traits)["loss"]]])


_STEPS: dict[int, Callable[[Manifest], None]] = {1: _from_version_1}


def migrate(manifest: Manifest) -> None:
    for version in range(manifest["version"], FORMAT):
        _STEPS[version](manifest)
