"""What the words in the names of files and folders tell."""

import re

_KINDS = re.compile(
    r"(image|img|scan|volume|dicom|dcm|nifti|mask|label|seg|segmentation|rtstruct|rs|roi)(e?s)?(tr|ts)?"
)
_SEQUENCES = re.compile(
    r"t[12][a-z]{0,6}|b(0|50|\d{1,2}00)|[234]d|flair|adc|dwi|dce|ct|pet|pt|suv|mr[it]?"
    r"|(gtv|ctv|ptv|roi|lesion|ph|phase|echo|visit|tp)\d{1,2}",
    re.IGNORECASE,
)
_MASK = re.compile(r"mask|seg|label|contour|rtstruct|tumou?r|lesion|(?<![a-z])([rv]oi|gtv)", re.IGNORECASE)
_DATE = re.compile(r"(?<![^\W_])((19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]\d[-_.][0-3]\d[-_.](19|20)\d\d)(?![^\W_])")
_VISIT = re.compile(
    r"(?<![^\W_])((pre|post)[-_ ]?(op|tx|rt|nac|therapy|treatment)?|baseline|bl|(follow[-_ ]?up|fu)[-_ ]?\d{0,2}"
    r"|(visit|tp|timepoint|ses|session|week|month)[-_ ]?\d{1,2})(?![^\W_])",
    re.IGNORECASE,
)
_SEPARATORS = " _.-"
WORD = re.compile(rf"[^{_SEPARATORS}]+")


def words_of(name: str) -> list[str]:
    return WORD.findall(name)


def plain_words(text: str) -> list[str]:
    """Split free text into its runs of letters and digits, in lower case, for the name of a column."""
    return re.findall(r"[^\W_]+", text.lower())


def says_only_kind(word: str) -> bool:
    """Whether it is a word such as "image" or "labelsTr"."""
    return bool(_KINDS.fullmatch(word.lower()))


def is_role(word: str) -> bool:
    """Whether it surely says what a file is, and not whose."""
    return says_only_kind(word) or bool(_SEQUENCES.fullmatch(word))


def is_only_roles(name: str) -> bool:
    return all(map(is_role, words_of(name)))


def without_dates(name: str) -> str:
    return _DATE.sub("", name).strip(_SEPARATORS)


def without_visit(name: str) -> str:
    """Take dates and words such as "baseline" out of an ID, as long as something that looks like one is left."""
    undated = without_dates(name)
    rest = _VISIT.sub("", undated).strip(_SEPARATORS)
    return rest if looks_like_id(rest) else undated


def is_numbered(word: str) -> bool:
    """Whether it has a digit, other than as "T1" and "b800" do."""
    return bool(re.search(r"\d", word)) and not is_role(word)


def looks_like_id(name: str) -> bool:
    return any(map(is_numbered, words_of(name)))


def looks_like_mask(name: str) -> bool:
    return bool(_MASK.search(name))


def telling_words(name: str) -> list[str]:
    """List the words that tell one image or mask from another, in lower case."""
    return [word for word in words_of(name.lower()) if not says_only_kind(word)]


def without_id(name: str, patient: str) -> str:
    """Take an ID out of a name, but only where it stands as whole words, since one ID can be part of another."""
    edge = rf"[{_SEPARATORS}]+"
    return re.sub(rf"(^|{edge}){re.escape(patient)}({edge}|$)", "_", name, count=1).strip(_SEPARATORS)
