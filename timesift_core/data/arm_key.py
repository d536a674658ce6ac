"""The name of an arm: one learner at one grain."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from timesift_core.data.errors import TimesiftError, listed, suggest


class ArmKey(str):
    """A `grain` and a `learner`'s label. To users it is the text `"week|ridge"`."""

    grain: str
    learner: str

    def __new__(cls, grain: str, learner: str, text: str | None = None) -> Self:
        key = super().__new__(cls, text or f"{grain}|{learner}")
        key.grain = grain
        key.learner = learner
        return key

    def __reduce__(self) -> tuple[Any, ...]:
        return ArmKey, (self.grain, self.learner, str(self))

    @classmethod
    def of(cls, text: str) -> ArmKey:
        """The key itself, or the one that its text stands for."""
        if isinstance(text, ArmKey):
            return text
        grain, _, learner = text.partition("|")
        return cls(grain, learner or grain, text)

    @property
    def titled(self) -> ArmKey:
        """The same key, reading `"ridge / week"`."""
        text = self.grain if self.learner == self.grain else f"{self.learner} / {self.grain}"
        return ArmKey(self.grain, self.learner, text)

    def answers_to(self, given: object) -> bool:
        return given in (f"{self.grain}|{self.learner}", self.titled)


def find_arm(keys: Iterable[ArmKey], given: str | None) -> ArmKey:
    """The one of `keys` that `given` spells, in either form."""
    keys = list(keys)
    for key in keys:
        if key.answers_to(given):
            return key
    if own := [key for key in keys if key.learner == given]:
        raise TimesiftError(
            f"{given!r} names a learner without its grain, and its best grain would be picked on "
            f"the very scores that are being read. Name one of {listed(own)}."
        )
    raise TimesiftError(f"There is no arm {given!r}. {suggest(given, keys)}")


class ByArm[Value](dict[ArmKey, Value]):
    """A dict that answers to both `"week|ridge"` and `"ridge / week"`."""

    def __getitem__(self, given: str) -> Value:
        if not super().__contains__(given):
            given = find_arm(self, given)
        return super().__getitem__(given)  # type: ignore[index]

    def __contains__(self, given: object) -> bool:
        return super().__contains__(given) or any(key.answers_to(given) for key in self)


def by_arm(values: Mapping[Any, Any]) -> ByArm[Any]:
    """The values under keys that know their grain and their learner."""
    return ByArm({ArmKey.of(key): value for key, value in values.items()})
