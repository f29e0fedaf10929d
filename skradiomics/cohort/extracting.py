"""From a cohort table to a table of features, with its provenance."""

import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skradiomics._spelling import abridge, bullets, count
from skradiomics._typing import FilePath, Say, say_nothing
from skradiomics._version import __version__
from skradiomics.cohort.loading import Reading, read_cohort
from skradiomics.cohort.parts import Part, PartChoices
from skradiomics.cohort.provenance import FACTS, RecordingExtractor, advise_on_levels, describe_scan
from skradiomics.errors import FailedScansWarning, collecting_failures
from skradiomics.evaluation.methods import library_versions, list_steps
from skradiomics.io.writing import check_replaceable, check_writable, whole_or_not_at_all


def extract_cohort(
    cohort: FilePath,
    output: FilePath | None = None,
    *,
    params: FilePath | Mapping[str, FilePath] | None = None,
    features: str | Sequence[str] | None = None,
    modality: str | Mapping[str, str] | None = None,
    spacing: float | Mapping[str, float] | None = None,
    ring: float | None = None,
    jobs: int = -1,
    cache: FilePath | None = None,
    overwrite: bool = False,
    say: Say | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Compute the features of a table's patients, as ``skradiomics extract`` does and with the same result.

    A scan that a patient lacks gets empty cells. So does one that fails, and a :class:`FailedScansWarning` lists those.

    Parameters
    ----------
    cohort : path
    output : path, optional
        A ``.csv``, ``.xlsx`` or ``.parquet`` file. ``<name>.provenance.json`` is written beside it.
    params : path or dict, optional
        A PyRadiomics parameter file, for all scans or by column.
    features : str or list of str, optional
        For scans without ``params``: as in :class:`TextureExtractor`.
    modality, spacing, ring : optional
        As in :class:`StudySettings`. With any of them, or with ``params`` by column, each column is processed as a
        study would, and by default gets a study's features. ``modality="auto"`` asks for that alone.
    jobs : int, default=-1
        Scans to process at once.
    cache : path, optional
        A folder that lets a later run skip what is done.
    overwrite : bool, default=False
    say : callable, optional
        Such as ``print``. It is told of missing scans, of too few grey levels, and what was written.
    **reading
        The options of :func:`load_cohort`.

    Returns
    -------
    DataFrame
        The table's IDs and other cells as text, then the features.

    Examples
    --------
    >>> extract_cohort("cohort.csv", "features.csv", params="pyradiomics.yaml")  # doctest: +SKIP
    """
    choices = PartChoices(params, features, modality, spacing, ring)
    say = say or say_nothing
    path = None if output is None else Path(output).expanduser()
    if path:
        parameter_files = params.values() if isinstance(params, Mapping) else [params]
        _check_output(path, overwrite, inputs=[cohort, reading.get("join"), *parameter_files])
    table = read_cohort(cohort, Reading(**reading), say).complete()
    scans = table.scans().dropna(axis=1, how="all")

    parts = choices.by_column(scans, table.scan_columns, jobs, cache, say)
    is_prefixed = choices.are_a_studys or len(table.scan_columns) > 1
    recipes = {name: [list_steps(part.steps) for part in own] for name, own in parts.items()}
    extractions = [
        _Extraction(scans[columns], parts[columns[0]], is_prefixed, jobs, cache)
        for columns in _group_columns(recipes, table.scan_columns)
    ]
    names = [feature for extraction in extractions for own in extraction.names.values() for feature in own]
    n_columns = table.beside(pd.DataFrame(columns=names, dtype=float)).shape[1]
    if path:
        check_writable(path, n_columns)
    notes = [
        f"{count(len(rows), 'patient')} without {name!r}, left empty: {abridge(list(table.row_names[rows]))}"
        for name, rows in table.gaps().items()
    ]

    blocks = []
    records = []
    failures: list[str] = []
    for extraction in extractions:
        results, errors = extraction.run()
        failures += errors
        for name, result in results.items():
            blocks.append(result.features.reindex(range(len(scans))))
            records += [describe_scan(scans[name].iloc[row].source, facts) for row, facts in result.facts.iterrows()]
            if advice := advise_on_levels(name, result.facts):
                notes.append(advice)
    n_scans = len(records) + len(failures)
    if not records:
        consequence = f", so {path} was not written" if path else ""
        raise ValueError(f"Every scan failed{consequence}:{bullets(failures)}")
    for note in notes:
        say(note)

    values = pd.concat(blocks, axis=1).reindex(columns=names)
    if path:
        table.write_beside(values, path)
        _write_provenance(path, recipes=recipes, table_options=reading, scans=records, notes=notes, failures=failures)
        failed = f"; {len(failures)} of {n_scans} scans failed" if failures else ""
        say(f"Wrote {count(len(names), 'feature')} of {count(len(scans), 'patient')} to {path}{failed}.")
    if failures:
        warnings.warn(FailedScansWarning(failures, n_scans), stacklevel=2)
    return table.beside(values)


def _check_output(path: Path, overwrite: bool, inputs: list[FilePath | None]) -> None:
    sources = [Path(given).expanduser() for given in inputs if given]
    check_replaceable(path, overwrite, sources)
    check_replaceable(_provenance_path(path), overwrite, sources)
    check_writable(path, n_columns=0)


def _group_columns(recipes: dict[str, list[str]], images: dict[str, str]) -> list[list[str]]:
    """Group the columns that share images and steps, so that one call reads an image for all its regions."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, steps in recipes.items():
        alike.setdefault((images[name], *steps), []).append(name)
    return list(alike.values())


class _Result(NamedTuple):
    """Of one column's scans that succeed, indexed by their rows in the table."""

    features: pd.DataFrame
    facts: pd.DataFrame


class _Extraction:
    """The extraction of columns that get the same steps. A scan that fails in one part gets no features at all."""

    def __init__(
        self, scans: pd.DataFrame, parts: list[Part], is_prefixed: bool, jobs: int, cache: FilePath | None
    ) -> None:
        positions, rows = scans.notna().to_numpy().T.nonzero()
        # One column under the other. Without a name of its own, it leaves each scan its column's.
        self._scans = pd.DataFrame(scans.to_numpy()[rows, positions], scans.index[rows])
        self._columns = scans.columns[positions]
        self._rows = rows
        self._pipelines = []
        self.names: dict[str, list[str]] = {column: [] for column in scans}
        for part in parts:
            *image_steps, last = [step for _, step in part.steps.steps]
            extractor = RecordingExtractor(**last.get_params())
            extractor.set_params(n_jobs=jobs, cache=cache, on_error="nan")
            pipeline = make_pipeline(*map(clone, image_steps), extractor)
            self._pipelines.append(pipeline.set_output(transform="pandas").fit(self._scans))
            features = extractor.get_feature_names_out()[: -len(FACTS)]
            for column, names in self.names.items():
                prefix = part.prefix(column) if is_prefixed else ""
                names += [prefix + feature for feature in features]

    def run(self) -> tuple[dict[str, _Result], list[str]]:
        """Return each column's result, and why the scans that are not in it fail."""
        kept = np.arange(len(self._scans))
        blocks = []
        with collecting_failures(warnings.warn) as failures:
            for pipeline in self._pipelines:
                if not len(kept):
                    break
                block = pipeline.transform(self._scans.iloc[kept]).set_axis(kept)
                blocks.append(block)
                # A feature may be NaN in a sound scan, but all the facts are so only in one that failed.
                kept = block[FACTS].dropna(how="all").index.to_numpy()
        if not len(kept):
            return {}, failures

        features = pd.concat([block.loc[kept].drop(columns=FACTS) for block in blocks], axis=1)
        facts = blocks[0].loc[kept, FACTS]
        results = {}
        for column, names in self.names.items():
            is_own = self._columns[kept] == column
            rows = self._rows[kept][is_own]
            own_features = features[is_own].set_axis(rows).set_axis(names, axis=1)
            results[column] = _Result(own_features, facts[is_own].set_axis(rows))
        return results, failures


def _provenance_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.provenance.json")


def _write_provenance(output: Path, **contents: object) -> None:
    record = {"versions": {"skradiomics": __version__, **library_versions()}, **contents}
    with whole_or_not_at_all(_provenance_path(output)) as partial:
        partial.write_text(json.dumps(record, indent=1, ensure_ascii=False, default=str), encoding="utf-8")
