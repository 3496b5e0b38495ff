"""The learning rate of each step, in a training that may turn out shorter than planned."""

from typing import NamedTuple, Self


class Schedule(NamedTuple):
    """A linear rise, then a linear fall that reaches zero just after the last step. Steps count from 1."""

    steps: int
    warmup: int
    fall_from: int
    height: float = 1.0
    """Of the fall, as a share of the peak."""

    @classmethod
    def of(cls, steps: int, warmup: float) -> Self:
        """`warmup` counts steps or, below 1, is their share."""
        rise = min(max(1, round(warmup * steps if warmup < 1 else warmup)), steps)
        return cls(steps, rise, rise)

    def level(self, step: int) -> float:
        return min(step / self.warmup, self.height * (self.steps + 1 - step) / (self.steps + 1 - self.fall_from))

    def ending(self, now: int, last: int) -> Self:
        """The same so far, and falling to zero by another step: weights that are cut off at a high rate are poor."""
        last = max(now, last)
        if last == self.steps:
            return self
        if now < self.warmup:
            rise = max(now, min(self.warmup, round(self.warmup * last / self.steps)))
            return type(self)(last, rise, rise)
        return type(self)(last, self.warmup, now, self.level(now))
