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
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest choice, with a space before it; empty if none is near."""
    spellings = {str(choice).casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(word).casefold(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def in_words(items: Iterable[object], last: str = "and") -> str:
    """As in "a, b and c"."""
    *earlier, final = [str(item) for item in items] or [""]
    return f"{', '.join(earlier)} {last} {final}" if earlier else final


def bullets(lines: list[str], most: int = 200) -> str:
    """The lines as a list to end a message with."""
    more = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return "".join(f"\n- {line}" for line in lines[:most] + more)


def abridge(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
