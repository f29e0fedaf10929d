"""Cox's partial likelihood and Breslow's baseline hazard, for any log hazards."""

from typing import NamedTuple

import numpy as np

from skradiomics._typing import Array

LARGEST_EXPONENT = 700
"""The exponential of a little more overflows, and that of its negative underflows."""


class BaselineHazard(NamedTuple):
    """The cumulative hazard of a patient whose log hazard is 0."""

    times: Array
    cumulative: Array
    last_time: float
    """The longest follow-up, beyond which nothing is known."""

    def survival(self, log_hazards: Array, times: Array) -> Array:
        """The probability of being event-free, with a row per patient and a column per time."""
        n_steps = self.times.searchsorted(times, side="right")
        cumulative = np.append(0, self.cumulative)[n_steps]
        hazard_ratios = np.exp(np.minimum(log_hazards, LARGEST_EXPONENT))
        return np.exp(-np.outer(hazard_ratios, cumulative))


class RiskSets:
    """Who is still at risk at each event. Tied events go by Breslow's rule, or with ``efron`` by Efron's."""

    def __init__(self, y: Array, efron: bool = False) -> None:
        self._events = y["event"]
        if not self._events.any():
            raise ValueError("No training patient has had the event, so there is nothing to learn from.")
        self._times, self._time_of_row = np.unique(y["time"], return_inverse=True)
        self._time_of_event = np.sort(self._time_of_row[self._events])
        n_events = len(self._time_of_event)
        if efron:
            # The l-th of d tied events sees only 1 − l/d of the hazard of those d patients.
            place_among_tied = np.arange(n_events) - self._time_of_event.searchsorted(self._time_of_event)
            n_tied = np.bincount(self._time_of_event)[self._time_of_event]
            self._share_gone = place_among_tied / n_tied
        else:
            self._share_gone = np.zeros(n_events)

    def loss_and_expected(self, log_hazards: Array) -> tuple[float, Array]:
        """The negative log partial likelihood, and each row's expected events. Less its event, that is the gradient."""
        # The likelihood does not change if all log hazards move together.
        shifted = np.maximum(log_hazards - log_hazards.max(), -LARGEST_EXPONENT)
        hazards = np.exp(shifted)
        totals = self._totals(hazards)
        loss = np.log(totals).sum() - shifted[self._events].sum()
        reached = self._by_time(self._time_of_event, 1 / totals).cumsum()[self._time_of_row]
        spared = self._by_time(self._time_of_event, self._share_gone / totals)[self._time_of_row]
        return float(loss), hazards * (reached - self._events * spared)

    def baseline(self, log_hazards: Array) -> BaselineHazard:
        """Estimate the baseline hazard, which rises at each event by 1 over the sum of the hazards at risk."""
        hazards = np.exp(np.clip(log_hazards, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        steps = self._by_time(self._time_of_event, 1 / self._totals(hazards))
        has_event = steps > 0
        return BaselineHazard(self._times[has_event], steps[has_event].cumsum(), last_time=float(self._times[-1]))

    def _totals(self, hazards: Array) -> Array:
        """For each event, the sum of the hazards at risk."""
        at_risk = self._by_time(self._time_of_row, hazards)[::-1].cumsum()[::-1]
        tied = self._by_time(self._time_of_row, hazards * self._events)
        return at_risk[self._time_of_event] - self._share_gone * tied[self._time_of_event]

    def _by_time(self, times: Array, values: Array) -> Array:
        """Add up the values at each distinct time."""
        return np.bincount(times, weights=values, minlength=len(self._times))
