"""Reads parameter files in YAML or JSON."""

import json
from pathlib import Path
from typing import Any

MAX_BYTES = 100_000
MAX_DEPTH = 10
MAX_VALUES = 10_000
"""Counted with aliases written out, since a few lines of those can stand for billions of values."""


def read_parameters(path: Path) -> Any:
    """Read a file's content. YAML is version 1.2, as in PyRadiomics, so ``5e1`` is a number."""
    from ruamel.yaml import YAML, YAMLError

    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is above the limit of {MAX_BYTES // 1000} kB, so it is no parameter file.")
    content = path.read_bytes()
    try:
        if path.suffix.lower() == ".json":
            parameters = json.loads(content, object_pairs_hook=_without_repeats)
        else:
            _check_size_of_yaml(content)
            parameters = YAML(typ="safe", pure=True).load(content)
        _count_values(parameters, depth=0)
    except (RecursionError, OverflowError):
        raise ValueError(
            f"{path} is above the limit of {MAX_DEPTH} nested levels or of {MAX_VALUES:,} values, with its aliases "
            "written out. A parameter file needs four levels."
        ) from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:  # ruamel lets the last three out.
        raise ValueError(f"{path} is not valid YAML or JSON: {error}") from None
    return parameters


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"found the duplicate key {key!r}")
        mapping[key] = value
    return mapping


def _check_size_of_yaml(content: bytes) -> None:
    """Raise OverflowError for YAML above the limits, before anything is built of it.

    The parser's time grows with the square of the depth, and merges copy their aliases.
    """
    from ruamel.yaml import YAML, events

    open_nodes: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    n_values = 0
    for event in YAML(typ="safe", pure=True).parse(content):
        if isinstance(event, events.CollectionStartEvent):
            open_nodes.append((event.anchor, n_values))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, n_before = open_nodes.pop()
            sizes[anchor] = n_values - n_before
        if isinstance(event, events.AliasEvent):
            n_values += sizes.get(event.anchor, 1)
        else:
            n_values += 1
        if len(open_nodes) > MAX_DEPTH or n_values > MAX_VALUES:
            raise OverflowError


def _count_values(value: object, depth: int) -> int:
    """Count what is nested in a value, and raise OverflowError above the limits, as for an alias that holds itself."""
    if depth > MAX_DEPTH:
        raise OverflowError
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return 1
    count = 1 + sum(_count_values(item, depth + 1) for item in value)
    if count > MAX_VALUES:
        raise OverflowError
    return count
