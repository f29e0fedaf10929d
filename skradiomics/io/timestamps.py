"""Whether a file's timestamps can vouch for its content."""

import time

_COARSEST_TIMESTAMP_NS = 2 * 10**9


def has_settled(changed_at_ns: int) -> bool:
    """Whether a change is old enough that another would show.

    A second write within one tick of the file system's clock would leave the timestamps as they are.
    """
    return time.time_ns() - changed_at_ns > _COARSEST_TIMESTAMP_NS
