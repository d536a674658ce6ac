"""The conformance kit: small named checks of a plugin, chosen from what it declares.

from timesift_core.testing import parametrize_with_checks

@parametrize_with_checks("my_pack")
def test_conformance(plugin, check):
    check(plugin)
"""

from timesift_core.testing.failures import ConformanceError
from timesift_core.testing.kit import (
    cases_for,
    check_plugin,
    checks_for,
    pack_plugins,
    parametrize_with_checks,
)

__all__ = [
    "ConformanceError",
    "cases_for",
    "check_plugin",
    "checks_for",
    "pack_plugins",
    "parametrize_with_checks",
]
