"""The error that bad input raises."""


class ScanError(ValueError):
    """A scan cannot be read or processed.

    The message names the patient, the column, the files, the cause and the fix. These are the
    failures that ``on_error="nan"`` turns into missing values.
    """
