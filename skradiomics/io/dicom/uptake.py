"""What a PET series' headers say for SUV, after QIBA's SUV subcommittee and Vácha et al. (IBSI, 2026)."""

import math
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from skradiomics.acquisition import Uptake
from skradiomics.io.dicom.headers import text_of
from skradiomics.io.dicom.scanner import Key, number_of, words_of

if TYPE_CHECKING:
    from pydicom import Dataset

T = TypeVar("T")
_SUV_TYPES = ("BW", "BSA", "LBM", "LBMJAMES128", "LBMJANMA", "IBW")
_PHILIPS_SUV = (0x7053, 0x1000)
_PHILIPS_ACTIVITY = (0x7053, 0x1009)
_SCAN_TIMES = [(0x0009, 0x100D), (0x0071, 0x1022)]
"""Where GE and Siemens keep the time to which they have corrected the decay."""
_HOUR = 3600
_LONG_HALF_LIFE = 11.5 * _HOUR
"""From here on, two half-lives and an hour are a day, so that a time of day no longer tells the interval."""
_NO_DATE = date(1800, 1, 1)


class _Refusal(Exception):
    """Why the headers give no SUV."""


class _Series(NamedTuple):
    earliest_acquisition: datetime | None
    notes: list[str]
    """What had to be taken for granted. Each slice adds its own."""


class _Scale(NamedTuple):
    """What takes one slice's values to a basis of :class:`Uptake`."""

    basis: str
    factor: float


def read_uptake(slices: list["Dataset"], is_mapped: bool) -> Uptake:
    """Read what takes each slice to SUV, or why nothing does.

    Nothing is raised, since the stored values may be all that is wanted.
    """
    patient = _read_patient(slices[0])
    acquisitions = [acquired for acquired in map(_acquired, slices) if acquired is not None]
    series = _Series(min(acquisitions, default=None), notes=[])
    try:
        if is_mapped:
            raise _Refusal("its values come from a RealWorldValueMappingSequence, whose units may not be its Units")
        scales = [_scale_of(dataset, series) for dataset in slices]
        units = {text_of(dataset, "Units") for dataset in slices}
        bases = {scale.basis for scale in scales}
        if len(units) > 1 or len(bases) > 1:
            raise _Refusal(f"its slices differ in Units ({', '.join(sorted(units))}) or in SUVType")
    except _Refusal as refusal:
        return patient._replace(refusal=str(refusal))
    return patient._replace(
        basis=scales[0].basis,
        scales=tuple(scale.factor for scale in scales),
        notes=tuple(dict.fromkeys(series.notes)),
    )


def _read_patient(dataset: "Dataset") -> Uptake:
    weight = _positive(number_of(dataset, "PatientWeight"))
    if weight is not None and weight >= 1000:  # Taken to be in grams.
        weight /= 1000
    meters = _positive(number_of(dataset, "PatientSize"))
    height = None if meters is None else 100 * meters
    return Uptake(weight=weight, height=height, sex=text_of(dataset, "PatientSex").upper())


def _positive(value: float | None) -> float | None:
    return value if value is not None and 0 < value < math.inf else None


def _required(dataset: "Dataset", keyword: str) -> float:
    if (value := _positive(number_of(dataset, keyword))) is None:
        raise _Refusal(f"{keyword} is missing or not positive")
    return value


def _scale_of(dataset: "Dataset", series: _Series) -> _Scale:
    _check_corrections(dataset)
    units = text_of(dataset, "Units").upper()
    if units == "GML":
        suv_type = text_of(dataset, "SUVType").upper() or "BW"
        if suv_type not in _SUV_TYPES or suv_type == "BSA":
            raise _Refusal(f"its SUVType {suv_type!r} is not known for the Units GML")
        return _Scale(suv_type, 1.0)
    if units == "CM2ML":
        return _Scale("BSA", 1.0)
    if units == "BQML":
        return _Scale("ACTIVITY", 1 / _dose_left(dataset, series))
    if units != "CNTS":
        raise _Refusal(f"its Units are {units or 'missing'}")
    if factor := _positive(number_of(dataset, _PHILIPS_SUV)):
        return _Scale("BW", factor)
    if factor := _positive(number_of(dataset, _PHILIPS_ACTIVITY)):
        return _Scale("ACTIVITY", factor / _dose_left(dataset, series))
    raise _Refusal("its Units are CNTS, without Philips' factor (7053,1000) or (7053,1009)")


def _check_corrections(dataset: "Dataset") -> None:
    if "PerFrameFunctionalGroupsSequence" in dataset:
        raise _Refusal("it is an Enhanced multi-frame PET (SOPClassUID), which is not supported")
    if number_of(dataset, "RescaleIntercept"):
        raise _Refusal("its RescaleIntercept is not 0")
    corrections = words_of(dataset, "CorrectedImage")
    decay = text_of(dataset, "DecayCorrection").upper()
    if decay not in ("START", "ADMIN", "NONE", ""):
        raise _Refusal(f"its DecayCorrection {decay!r} is not known")
    if not corrections and text_of(dataset, "Units").upper() == "GML":  # Converters leave it out of ready SUVs.
        return
    if "ATTN" not in corrections:
        raise _Refusal("its CorrectedImage lacks ATTN, so it is not corrected for attenuation")
    if decay in ("START", "ADMIN") and "DECY" not in corrections:
        raise _Refusal(f"its CorrectedImage lacks DECY, though its DecayCorrection is {decay}")


def _dose_left(dataset: "Dataset", series: _Series) -> float:
    """Decay the injected dose, in Bq, to the time that the slice's activity refers to."""
    tracers = dataset.get("RadiopharmaceuticalInformationSequence") or []
    if len(tracers) != 1:
        raise _Refusal(f"its RadiopharmaceuticalInformationSequence has {len(tracers)} items, where one is needed")
    dose = _required(tracers[0], "RadionuclideTotalDose")
    if dose < 10_000:
        series.notes.append(f"Its RadionuclideTotalDose of {dose:g} is taken to be in MBq.")
        dose *= 1e6
    if text_of(dataset, "DecayCorrection").upper() == "ADMIN":
        return dose
    half_life = _required(tracers[0], "RadionuclideHalfLife")
    decay_rate = math.log(2) / half_life
    scanned = _reference_time(dataset, decay_rate, series.earliest_acquisition)
    seconds = _seconds_since_injection(dataset, scanned, half_life, series.notes)
    return dose * 2 ** (-seconds / half_life)


def _day_of(dataset: "Dataset") -> date:
    return _date(dataset, "AcquisitionDate") or _date(dataset, "SeriesDate") or _NO_DATE


def _acquired(dataset: "Dataset") -> datetime | None:
    return _at(_day_of(dataset), dataset, "AcquisitionTime")


def _reference_time(dataset: "Dataset", decay_rate: float, earliest: datetime | None) -> datetime:
    """Find the time that a slice's activity refers to."""
    decay = text_of(dataset, "DecayCorrection").upper()
    if not decay:
        raise _Refusal("DecayCorrection is missing")
    if decay == "START" and (start := _stated_start(dataset, earliest)):
        return start

    acquired = _acquired(dataset)
    if acquired is None:
        raise _Refusal("AcquisitionTime is missing")
    if decay == "NONE":
        return acquired + timedelta(seconds=_mean_delay(dataset, decay_rate))

    # The start is worked back from the frame, whose reference time is in ms since then.
    offset = number_of(dataset, "FrameReferenceTime")
    if offset is None:
        raise _Refusal("FrameReferenceTime is missing")
    is_ge = re.match(r"GE(MS)?\b|GENERAL ELECTRIC", text_of(dataset, "Manufacturer").upper())
    delay = 0 if is_ge else _mean_delay(dataset, decay_rate)
    return acquired + timedelta(seconds=delay - offset / 1000)


def _stated_start(dataset: "Dataset", earliest: datetime | None) -> datetime | None:
    """Read the start of the scan from a maker's private element, else from the series' time if that can be it."""
    for tag in _SCAN_TIMES:
        if private := _date_time(dataset, tag, dataset):
            return private
    day = _date(dataset, "SeriesDate") or _day_of(dataset)
    series_time = _at(day, dataset, "SeriesTime")
    # A series that was reconstructed again later bears that time.
    if series_time and earliest and series_time > earliest:
        return None
    return series_time


def _mean_delay(dataset: "Dataset", decay_rate: float) -> float:
    """The seconds from a frame's start to when the activity equals its mean over the frame."""
    decayed = decay_rate * _required(dataset, "ActualFrameDuration") / 1000
    return math.log(decayed / -math.expm1(-decayed)) / decay_rate


def _seconds_since_injection(dataset: "Dataset", scanned: datetime, half_life: float, notes: list[str]) -> float:
    """Count from the injection's date and time if those fit the scan, else from its time of day."""

    def is_possible(seconds: float) -> bool:
        return -_HOUR <= seconds < 2 * half_life

    tracer = dataset.RadiopharmaceuticalInformationSequence[0]
    injected = _date_time(tracer, "RadiopharmaceuticalStartDateTime", dataset)
    if injected:
        seconds = (scanned - injected).total_seconds()
        if is_possible(seconds):
            return seconds
    if half_life >= _LONG_HALF_LIFE:
        raise _Refusal("its RadionuclideHalfLife needs a RadiopharmaceuticalStartDateTime that fits the scan's date")

    if injected:
        notes.append(
            "Its RadiopharmaceuticalStartDateTime does not fit the scan's date, so only the times of day count."
        )
        injected = datetime.combine(scanned.date(), injected.time())
    else:
        injected = _at(scanned.date(), tracer, "RadiopharmaceuticalStartTime")
    if injected is None:
        raise _Refusal("RadiopharmaceuticalStartDateTime and RadiopharmaceuticalStartTime are missing")
    seconds = (scanned - injected).total_seconds()
    is_past_midnight = seconds < -_HOUR
    if is_past_midnight:
        seconds += 24 * _HOUR
    if not is_possible(seconds) or (is_past_midnight and seconds >= 6 * _HOUR):
        raise _Refusal(
            f"by its RadiopharmaceuticalStartTime, the injection was {seconds / _HOUR:.1f} hours before the scan"
        )
    return seconds


def _parsed(parse: Callable[[str], T | None], dataset: "Dataset", key: Key) -> T | None:
    """Parse an element's text; None if it is absent or malformed."""
    try:
        value = dataset[key].value
        text = value.decode("ascii") if isinstance(value, bytes) else str(value or "")
        return parse(text.strip("\0 "))
    except (KeyError, ValueError):
        return None


def _date(dataset: "Dataset", keyword: str) -> date | None:
    from pydicom.valuerep import DA

    return _parsed(DA, dataset, keyword)


def _at(day: date, dataset: "Dataset", keyword: str) -> datetime | None:
    """Read a time of day, and put it on that day."""
    from pydicom.valuerep import TM

    clock = _parsed(lambda text: TM(text.replace(":", "")), dataset, keyword)
    return None if clock is None else datetime.combine(day, clock)


def _date_time(holder: "Dataset", key: Key, dataset: "Dataset") -> datetime | None:
    """Read a date with a time, in the time zone of the file's other dates and times.

    Where the file names no zone, that is taken to be the value's own.
    """
    from pydicom.valuerep import DT

    def parse(text: str) -> datetime | None:
        has_time = re.match(r"\d{12}", text)  # pydicom would make a date alone midnight.
        return DT(text) if has_time else None

    found = _parsed(parse, holder, key)
    if found is None:
        return None
    offset = text_of(dataset, "TimezoneOffsetFromUTC")
    if found.tzinfo and re.fullmatch(r"[+-][01]\d[0-5]\d", offset):
        zone = datetime.strptime(offset, "%z").tzinfo
        found = datetime.combine(found.date(), found.timetz()).astimezone(zone)
    return datetime.combine(found.date(), found.time())
