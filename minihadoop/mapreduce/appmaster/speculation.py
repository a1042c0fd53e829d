"""Which running attempts are so slow that a twin, started now, would finish first."""

from collections.abc import Sequence

from minihadoop.mapreduce.appmaster.model import Attempt

# A twin must be expected to win by this factor, since estimates are rough and twins cost slots.
_MARGIN = 2.0


def worst_straggler(
    running: Sequence[Attempt], usual_s: float, since: float, min_age_s: float, now: float
) -> Attempt | None:
    """`usual_s` is what finished tasks of the kind took. Time before `since` does not count."""

    def remaining_s(attempt: Attempt) -> float:
        age_s = now - max(attempt.record.started_at, since)
        if age_s < max(min_age_s, usual_s) or len(attempt.task.running) > 1:
            return 0.0
        # An attempt that stalls near its end would otherwise look nearly done for ever.
        done = min(max(attempt.record.progress.fraction, 0.01), 0.9)
        return age_s * (1 - done) / done

    worst = max(running, key=remaining_s, default=None)
    return worst if worst and remaining_s(worst) > _MARGIN * usual_s else None
