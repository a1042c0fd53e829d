"""Time as a daemon lived it."""

import time


class WakingClock:
    """Monotonic seconds that leave out pauses of this process.

    A daemon that slept with its laptop must not expire its peers for that time, so a gap between
    two readings counts for `max_step_s` at most. Whoever owns one reads it more often than that.
    """

    def __init__(self, max_step_s: float = 1.0) -> None:
        self._max_step_s = max_step_s
        self._last_reading = time.monotonic()
        self._now = 0.0

    def __call__(self) -> float:
        reading = time.monotonic()
        self._now += min(reading - self._last_reading, self._max_step_s)
        self._last_reading = reading
        return self._now
