"""What a PET series' headers say for SUV, after QIBA's SUV subcommittee and Vácha et al. (IBSI, 2026)."""

import math
import re
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from skradiomics.acquisition import Uptake
from skradiomics.io.dicom.headers import text_of
from skradiomics.io.dicom.scanner import number_of, words_of

if TYPE_CHECKING:
    from pydicom import Dataset

_SUV_TYPES = ("BW", "BSA", "LBM", "LBMJAMES128", "LBMJANMA", "IBW")
_PHILIPS_SUV, _PHILIPS_ACTIVITY = (0x7053, 0x1000), (0x7053, 0x1009)
_SCAN_TIMES = [(0x0009, 0x100D), (0x0071, 0x1022)]
"""Where GE and Siemens keep the time to which they have corrected the decay."""
_HOUR = 3600
_LONG_HALF_LIFE = 11.5 * _HOUR
"""From here on, two half-lives and an hour are a day, so that a time of day no longer tells the interval."""
_NO_DATE = date(1800, 1, 1)


class _Refusal(Exception):
    pass


class _Series(NamedTuple):
    earliest_acquisition: datetime | None
    notes: dict[str, None]
    """Each once, in order."""


def read_uptake(slices: list["Dataset"], is_mapped: bool) -> Uptake:
    """Nothing is raised, since the stored values may be all that is wanted."""
    first, series = slices[0], _Series(min(filter(None, map(_acquired, slices)), default=None), {})
    weight, height = _positive(number_of(first, "PatientWeight")), _positive(number_of(first, "PatientSize"))
    patient = Uptake(
        weight=weight and (weight / 1000 if weight >= 1000 else weight),
        height=height and 100 * height,
        sex=text_of(first, "PatientSex").upper(),
    )
    try:
        if is_mapped:
            raise _Refusal("its values come from a RealWorldValueMappingSequence, whose units may not be its Units")
        bases, scales = zip(*(_scale_of(dataset, series) for dataset in slices), strict=True)
        if len(units := {text_of(dataset, "Units") for dataset in slices}) > 1 or len(set(bases)) > 1:
            raise _Refusal(f"its slices differ in Units ({', '.join(sorted(units))}) or in SUVType")
    except _Refusal as refusal:
        return patient._replace(refusal=str(refusal))
    return patient._replace(basis=bases[0], scales=scales, notes=tuple(series.notes))


def _positive(value: float | None) -> float | None:
    return value if value is not None and 0 < value < math.inf else None


def _required(dataset: "Dataset", keyword: str) -> float:
    if (value := _positive(number_of(dataset, keyword))) is None:
        raise _Refusal(f"{keyword} is missing or not positive")
    return value


def _scale_of(dataset: "Dataset", series: _Series) -> tuple[str, float]:
    _check_corrections(dataset)
    units, kind = text_of(dataset, "Units").upper(), text_of(dataset, "SUVType").upper() or "BW"
    if units == "GML":
        if kind not in _SUV_TYPES or kind == "BSA":
            raise _Refusal(f"its SUVType {kind!r} is not known for the Units GML")
        return kind, 1.0
    if units == "CM2ML":
        return "BSA", 1.0
    if units == "BQML":
        return "ACTIVITY", 1 / _dose_left(dataset, series)
    if units != "CNTS":
        raise _Refusal(f"its Units are {units or 'missing'}")
    if factor := _positive(number_of(dataset, _PHILIPS_SUV)):
        return "BW", factor
    if factor := _positive(number_of(dataset, _PHILIPS_ACTIVITY)):
        return "ACTIVITY", factor / _dose_left(dataset, series)
    raise _Refusal("its Units are CNTS, without Philips' factor (7053,1000) or (7053,1009)")


def _check_corrections(dataset: "Dataset") -> None:
    if "PerFrameFunctionalGroupsSequence" in dataset:
        raise _Refusal("it is an Enhanced multi-frame PET (SOPClassUID), which is not supported")
    if number_of(dataset, "RescaleIntercept"):
        raise _Refusal("its RescaleIntercept is not 0")
    corrections, decay = words_of(dataset, "CorrectedImage"), text_of(dataset, "DecayCorrection").upper()
    if decay not in ("START", "ADMIN", "NONE", ""):
        raise _Refusal(f"its DecayCorrection {decay!r} is not known")
    if not corrections and text_of(dataset, "Units").upper() == "GML":  # Converters leave it out of ready SUVs.
        return
    if "ATTN" not in corrections:
        raise _Refusal("its CorrectedImage lacks ATTN, so it is not corrected for attenuation")
    if decay in ("START", "ADMIN") and "DECY" not in corrections:
        raise _Refusal(f"its CorrectedImage lacks DECY, though its DecayCorrection is {decay}")


def _dose_left(dataset: "Dataset", series: _Series) -> float:
    """In Bq, at the time to which the slice's activity refers."""
    tracers = dataset.get("RadiopharmaceuticalInformationSequence") or []
    if len(tracers) != 1:
        raise _Refusal(f"its RadiopharmaceuticalInformationSequence has {len(tracers)} items, where one is needed")
    dose = _required(tracers[0], "RadionuclideTotalDose")
    if dose < 10_000:
        series.notes[f"Its RadionuclideTotalDose of {dose:g} is taken to be in MBq."] = None
        dose *= 1e6
    if text_of(dataset, "DecayCorrection").upper() == "ADMIN":
        return dose
    half_life = _required(tracers[0], "RadionuclideHalfLife")
    scanned = _reference_time(dataset, math.log(2) / half_life, series.earliest_acquisition)
    return dose * 2 ** (-_seconds_since_injection(dataset, scanned, half_life, series.notes) / half_life)


def _day_of(dataset: "Dataset") -> date:
    return _date(dataset, "AcquisitionDate") or _date(dataset, "SeriesDate") or _NO_DATE


def _acquired(dataset: "Dataset") -> datetime | None:
    return _at(_day_of(dataset), dataset, "AcquisitionTime")


def _reference_time(dataset: "Dataset", decay_rate: float, earliest: datetime | None) -> datetime:
    decay = text_of(dataset, "DecayCorrection").upper()
    if not decay:
        raise _Refusal("DecayCorrection is missing")
    if decay == "START":
        if private := next(filter(None, (_date_time(dataset, tag, dataset) for tag in _SCAN_TIMES)), None):
            return private
        series = _at(_date(dataset, "SeriesDate") or _day_of(dataset), dataset, "SeriesTime")
        # A series that was reconstructed again later bears that time.
        if series and series <= (earliest or series):
            return series
    if (acquired := _acquired(dataset)) is None:
        raise _Refusal("AcquisitionTime is missing")
    if decay == "NONE":
        return acquired + timedelta(seconds=_mean_delay(dataset, decay_rate))
    if (offset := number_of(dataset, "FrameReferenceTime")) is None:
        raise _Refusal("FrameReferenceTime is missing")
    is_ge = re.match(r"GE(MS)?\b|GENERAL ELECTRIC", text_of(dataset, "Manufacturer").upper())
    return acquired + timedelta(seconds=(0 if is_ge else _mean_delay(dataset, decay_rate)) - offset / 1000)


def _mean_delay(dataset: "Dataset", decay_rate: float) -> float:
    """The seconds from a frame's start to when the activity equals its mean over the frame."""
    decayed = decay_rate * _required(dataset, "ActualFrameDuration") / 1000
    return math.log(decayed / -math.expm1(-decayed)) / decay_rate


def _seconds_since_injection(dataset: "Dataset", scanned: datetime, half_life: float, notes: dict[str, None]) -> float:
    def is_possible(seconds: float) -> bool:
        return -_HOUR <= seconds < 2 * half_life

    tracer = dataset.RadiopharmaceuticalInformationSequence[0]
    injected = _date_time(tracer, "RadiopharmaceuticalStartDateTime", dataset)
    if injected and is_possible(seconds := (scanned - injected).total_seconds()):
        return seconds
    if half_life >= _LONG_HALF_LIFE:
        raise _Refusal("its RadionuclideHalfLife needs a RadiopharmaceuticalStartDateTime that fits the scan's date")
    if injected:
        notes["Its RadiopharmaceuticalStartDateTime does not fit the scan's date, so only the times of day count."] = (
            None
        )
    clock = _at(scanned.date(), tracer, "RadiopharmaceuticalStartTime")
    clock = datetime.combine(scanned.date(), injected.time()) if injected else clock
    if clock is None:
        raise _Refusal("RadiopharmaceuticalStartDateTime and RadiopharmaceuticalStartTime are missing")
    seconds = (scanned - clock).total_seconds()
    is_past_midnight = seconds < -_HOUR
    seconds += 24 * _HOUR * is_past_midnight
    if not is_possible(seconds) or (is_past_midnight and seconds >= 6 * _HOUR):
        raise _Refusal(
            f"by its RadiopharmaceuticalStartTime, the injection was {seconds / _HOUR:.1f} hours before the scan"
        )
    return seconds


def _parsed(kind: str, dataset: "Dataset", key: Any) -> Any:
    """By pydicom's class for that value representation; None if the element is absent or malformed."""
    from pydicom import valuerep

    try:
        value = dataset[key].value
        text = (value.decode("ascii") if isinstance(value, bytes) else str(value or "")).strip("\0 ")
        if kind == "DT" and not re.match(r"\d{12}", text):  # pydicom would make a date alone midnight.
            return None
        return getattr(valuerep, kind)(text.replace(":", "") if kind == "TM" else text)
    except (KeyError, ValueError):
        return None


def _date(dataset: "Dataset", keyword: str) -> date | None:
    return _parsed("DA", dataset, keyword)


def _at(day: date, dataset: "Dataset", keyword: str) -> datetime | None:
    clock: time | None = _parsed("TM", dataset, keyword)
    return None if clock is None else datetime.combine(day, clock)


def _date_time(holder: "Dataset", key: Any, dataset: "Dataset") -> datetime | None:
    """In the time zone of the file's other dates and times. Where the file names none, that is taken to be its own."""
    found = _parsed("DT", holder, key)
    offset = text_of(dataset, "TimezoneOffsetFromUTC")
    if found and found.tzinfo and re.fullmatch(r"[+-][01]\d[0-5]\d", offset):
        found = datetime.combine(found.date(), found.timetz()).astimezone(datetime.strptime(offset, "%z").tzinfo)
    return found and datetime.combine(found.date(), found.time())
