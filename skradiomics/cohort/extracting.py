"""From a cohort table to a table of features, with its provenance."""

import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skradiomics._spelling import abridge, bullets, count
from skradiomics._version import __version__
from skradiomics.cohort.loading import Reading, read_cohort
from skradiomics.cohort.parts import Part, PartChoices
from skradiomics.cohort.protocols import File
from skradiomics.cohort.provenance import FACTS, RecordingExtractor, advise_on_levels, describe_scan
from skradiomics.errors import FailedScansWarning, collecting_failures
from skradiomics.evaluation.methods import library_versions, list_steps
from skradiomics.io.writing import check_replaceable, check_writable, whole_or_not_at_all


def extract_cohort(
    cohort: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    params: File | Mapping[str, File] | None = None,
    features: str | Sequence[str] | None = None,
    modality: str | Mapping[str, str] | None = None,
    spacing: float | Mapping[str, float] | None = None,
    ring: float | None = None,
    jobs: int = -1,
    cache: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    say: Callable[[str], object] | None = None,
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
    say = say or (lambda line: None)
    path = None if output is None else Path(output).expanduser()
    inputs = [cohort, reading.get("join"), *(params.values() if isinstance(params, Mapping) else [params])]
    for file in (path, _provenance_path(path)) if path else ():
        check_replaceable(file, overwrite, [Path(given).expanduser() for given in inputs if given])
    if path:
        check_writable(path, 0)
    table = read_cohort(cohort, Reading(**reading), say).complete()
    scans = table.scans().dropna(axis=1, how="all")

    parts = choices.by_column(scans, table.scan_columns, jobs, cache, say)
    is_prefixed = choices.are_a_studys or len(table.scan_columns) > 1
    # An image's regions go through one call, so that it is read once.
    alike: dict[tuple[str, ...], list[str]] = {}
    for name, own in parts.items():
        alike.setdefault((table.scan_columns[name], *(list_steps(part.steps) for part in own)), []).append(name)
    extractions = [_Job(scans[columns], parts[columns[0]], is_prefixed, jobs, cache) for columns in alike.values()]
    names = [feature for job in extractions for own in job.names.values() for feature in own]
    n_columns = table.beside(pd.DataFrame(columns=names, dtype=float)).shape[1]
    if path:
        check_writable(path, n_columns)
    notes = [
        f"{count(len(rows), 'patient')} without {name!r}, left empty: {abridge(list(table.row_names[rows]))}"
        for name, rows in table.gaps().items()
    ]

    blocks, records = [], []
    failures: list[str] = []
    for job in extractions:
        results, errors = job.run()
        failures += errors
        for name, (found, facts) in results.items():
            blocks.append(found.reindex(range(len(scans))))
            records += [describe_scan(scans[name].iloc[row].source, own) for row, own in facts.iterrows()]
            notes += filter(None, [advise_on_levels(name, facts)])
    n_scans = len(records) + len(failures)
    if not records:
        raise ValueError(f"Every scan failed{f', so {path} was not written' if path else ''}:{bullets(failures)}")
    for note in notes:
        say(note)
    values = pd.concat(blocks, axis=1).reindex(columns=names)
    if path:
        table.write_beside(values, path)
        recipes = {name: [list_steps(part.steps) for part in own] for name, own in parts.items()}
        _write_provenance(path, recipes=recipes, table_options=reading, scans=records, notes=notes, failures=failures)
        failed = f"; {len(failures)} of {n_scans} scans failed" if failures else ""
        say(f"Wrote {count(len(names), 'feature')} of {count(len(scans), 'patient')} to {path}{failed}.")
    if failures:
        warnings.warn(FailedScansWarning(failures, n_scans), stacklevel=2)
    return table.beside(values)


class _Job:
    """The extraction of columns that get the same steps. A scan that fails in one part gets no features at all."""

    def __init__(self, scans: pd.DataFrame, parts: list[Part], is_prefixed: bool, jobs: int, cache: Any) -> None:
        columns, rows = scans.notna().to_numpy().T.nonzero()
        self._places = pd.MultiIndex.from_arrays([scans.columns[columns], rows])
        # One column under the other. Without a name of its own, it leaves each scan its column's.
        self._scans = pd.DataFrame(scans.to_numpy()[rows, columns], scans.index[rows])
        self._pipelines = []
        self.names: dict[str, list[str]] = {column: [] for column in scans}
        for steps, is_ring, _ in parts:
            extractor = RecordingExtractor(**steps[-1].get_params())
            extractor.set_params(n_jobs=jobs, cache=cache, on_error="nan")
            pipeline = make_pipeline(*(clone(step) for _, step in steps.steps[:-1]), extractor)
            self._pipelines.append(pipeline.set_output(transform="pandas").fit(self._scans))
            for column, names in self.names.items():
                prefix = f"{column}_ring__" if is_ring else f"{column}__" if is_prefixed else ""
                names += [prefix + name for name in extractor.get_feature_names_out()[: -len(FACTS)]]

    def run(self) -> tuple[dict[str, tuple[pd.DataFrame, pd.DataFrame]], list[str]]:
        """For each column, the features and the facts of the scans that succeed, by row; and why the others fail."""
        kept, blocks = np.arange(len(self._scans)), []
        with collecting_failures(warnings.warn) as failures:
            for pipeline in self._pipelines:
                if len(kept):
                    blocks.append(pipeline.transform(self._scans.iloc[kept]).set_axis(kept))
                    kept = blocks[-1][FACTS].dropna(how="all").index.to_numpy()
        if not len(kept):
            return {}, failures
        features = pd.concat([block.loc[kept].drop(columns=FACTS) for block in blocks], axis=1)
        facts = blocks[0].loc[kept, FACTS]
        columns, rows = (self._places[kept].get_level_values(level) for level in (0, 1))
        results = {}
        for column, names in self.names.items():
            own = columns == column
            results[column] = features[own].set_axis(rows[own]).set_axis(names, axis=1), facts[own].set_axis(rows[own])
        return results, failures


def _provenance_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.provenance.json")


def _write_provenance(output: Path, **contents: Any) -> None:
    record = {"versions": {"skradiomics": __version__, **library_versions()}, **contents}
    with whole_or_not_at_all(_provenance_path(output)) as partial:
        partial.write_text(json.dumps(record, indent=1, ensure_ascii=False, default=str), encoding="utf-8")
