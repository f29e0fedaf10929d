"""Cox's partial likelihood and Breslow's baseline hazard, for any log hazards."""

from typing import NamedTuple

import numpy as np

from skradiomics._typing import Array


class BaselineHazard(NamedTuple):
    """The cumulative hazard of a patient whose log hazard is 0."""

    times: Array
    cumulative: Array
    last_time: float
    """The longest follow-up, beyond which nothing is known."""

    def survival(self, log_hazards: Array, times: Array) -> Array:
        """The probability of being event-free, with a row per patient and a column per time."""
        hazards = np.append(0, self.cumulative)[self.times.searchsorted(times, "right")]
        return np.exp(-np.outer(np.exp(np.minimum(log_hazards, 700)), hazards))


class RiskSets:
    """Who is still at risk at each event. Tied events go by Breslow's rule, or with ``efron`` by Efron's."""

    def __init__(self, y: Array, efron: bool = False) -> None:
        self._events = y["event"]
        if not self._events.any():
            raise ValueError("No training patient has had the event, so there is nothing to learn from.")
        self._times, self._time_of_row = np.unique(y["time"], return_inverse=True)
        self._time_of_event = np.sort(self._time_of_row[self._events])
        # Efron has the l-th of d tied events see only 1 − l/d of the hazard of those d patients.
        place = np.arange(len(self._time_of_event)) - self._time_of_event.searchsorted(self._time_of_event)
        self._gone = efron * place / np.bincount(self._time_of_event)[self._time_of_event]

    def loss_and_expected(self, log_hazards: Array) -> tuple[float, Array]:
        """The negative log partial likelihood, and each row's expected events. Less its event, that is the gradient."""
        shifted = np.maximum(log_hazards - log_hazards.max(), -700)
        hazards = np.exp(shifted)
        totals = self._totals(hazards)
        loss = np.log(totals).sum() - shifted[self._events].sum()
        reached = self._by_time(self._time_of_event, 1 / totals).cumsum()[self._time_of_row]
        spared = self._by_time(self._time_of_event, self._gone / totals)[self._time_of_row]
        return float(loss), hazards * (reached - self._events * spared)

    def baseline(self, log_hazards: Array) -> BaselineHazard:
        steps = self._by_time(self._time_of_event, 1 / self._totals(np.exp(np.clip(log_hazards, -700, 700))))
        return BaselineHazard(self._times[steps > 0], steps[steps > 0].cumsum(), float(self._times[-1]))

    def _totals(self, hazards: Array) -> Array:
        """For each event, the sum of the hazards at risk."""
        at_risk = self._by_time(self._time_of_row, hazards)[::-1].cumsum()[::-1]
        tied = self._by_time(self._time_of_row, hazards * self._events)
        return at_risk[self._time_of_event] - self._gone * tied[self._time_of_event]

    def _by_time(self, times: Array, values: Array) -> Array:
        return np.bincount(times, values, len(self._times))
