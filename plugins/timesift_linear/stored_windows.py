"""Opens the window models of stored formats 1 to 3, which held their windows as arrays."""

from typing import Any

from timesift_linear.findings import CLAIM, Finding, touches

_ARRAYS = ("probability", "weights", "limits", "channel", "direction")
_DIRECTIONS = {0: "curved", 1: "rises", -1: "falls"}


def with_findings(state: dict[str, Any]) -> dict[str, Any]:
    """They have no slopes, and only a window that was found has a place."""
    if "findings" in state:
        return state
    probability, weights, limits, channel, direction = (state[name] for name in _ARRAYS)
    findings: list[Finding] = []
    for response, by_effect in enumerate(probability.T):
        own: list[Finding] = []
        for effect, likely in enumerate(by_effect.tolist()):
            finding = {"response": response, "probability": min(likely, 1.0)}
            if likely >= CLAIM:
                finding["limits"] = limits[effect, response]
                finding["channel"] = int(channel[effect, response])
                finding["direction"] = _DIRECTIONS[int(direction[effect, response])]
            placed = [each for each in own if "limits" in each]
            if effect == 0 or (likely >= CLAIM and not touches(finding, placed)):
                own.append({**finding, "weights": weights[response]})
        findings += own
    return {**{key: state[key] for key in state.keys() - _ARRAYS}, "findings": findings}
