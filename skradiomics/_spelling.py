"""Words: one spelling for those that were typed in several, plurals, and lists."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable

_GENOTYPE = re.compile(r"([a-hj-z])\1", re.IGNORECASE)  # II is a stage or a grade.


def word_key(word: object) -> object:
    """Equal for ``High``, ``high`` and ``high ``. In ``AA``, ``Aa`` and ``aa``, the letter case is the meaning."""
    if not isinstance(word, str):
        return word
    word = " ".join(word.split())
    return word if _GENOTYPE.fullmatch(word) else word.casefold()


def unify_spelling(words: Iterable[str]) -> dict[str, str]:
    """Map each word to its commonest spelling."""
    counts = Counter(words)
    commonest: dict[object, str] = {}
    for word, _ in counts.most_common():
        commonest.setdefault(word_key(word), word.strip())
    return {word: commonest[word_key(word)] for word in counts}


def count(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 scan" and "1,200 scans"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def suggest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, with a space before it; empty if none is near."""
    spellings = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).casefold(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def in_words(items: Iterable[object], last: str = "and") -> str:
    """List the items, as in "a, b and c"."""
    words = [str(item) for item in items]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def bullets(lines: list[str], most: int = 200) -> str:
    """The lines as a list to end a message with."""
    shown = lines[:most]
    if len(lines) > most:
        shown.append(f"and {len(lines) - most:,} more")
    return "".join(f"\n- {line}" for line in shown)


def abridge(names: list[str], most: int = 20) -> str:
    """List the first few names, and say how many more there are."""
    text = ", ".join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text
