"""From a cohort table to a table of features, with its provenance."""

import json
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics._spelling import abridge, count
from skradiomics._version import __version__
from skradiomics.cohort.loading import Reading, read_cohort
from skradiomics.cohort.provenance import FACTS, RecordingExtractor, advise_on_levels, describe_scan
from skradiomics.errors import FailedScansWarning, collecting_failures
from skradiomics.evaluation.methods import describe_model, library_versions
from skradiomics.features.extractor import TextureExtractor
from skradiomics.features.pyradiomics import from_pyradiomics
from skradiomics.io.writing import check_replaceable, check_writable, whole_or_not_at_all
from skradiomics.scan.scan import source_of


def extract_cohort(
    cohort: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    params: str | os.PathLike[str] | None = None,
    features: str | Sequence[str] | None = None,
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
    params : path, optional
        A PyRadiomics parameter file.
    features : str or list of str, optional
        Without ``params``: as in :class:`TextureExtractor`.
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
    if params and features:
        raise ValueError("A parameter file names the features itself. Leave out features.")
    say = say or (lambda line: None)
    path = None if output is None else Path(output).expanduser()
    for file in (path, _provenance_path(path)) if path else ():
        check_replaceable(file, overwrite, [Path(given).expanduser() for given in (cohort, params) if given])
    table = read_cohort(cohort, Reading(**reading), say).complete()
    steps = from_pyradiomics(params) if params else make_pipeline(TextureExtractor(features or "texture"))
    steps[-1].set_params(n_jobs=jobs, cache=cache, on_error="nan")

    scans = table.scans()
    present = {name: scans[name].notna().to_numpy() for name in scans if scans[name].notna().any()}
    pipelines = {name: _recording(steps).fit(scans.loc[rows, [name]]) for name, rows in present.items()}
    prefixes = {name: f"{name}__" if scans.shape[1] > 1 else "" for name in pipelines}
    names = [
        prefixes[name] + own for name in pipelines for own in pipelines[name].get_feature_names_out()[: -len(FACTS)]
    ]
    n_columns = table.beside(pd.DataFrame(columns=names, dtype=float)).shape[1]
    if path:
        check_writable(path, n_columns)
    notes = [
        f"{count(len(rows), 'patient')} without {name!r}, left empty: {abridge(list(table.row_names[rows]))}"
        for name, rows in table.gaps().items()
    ]

    parts, records = [], []
    failures: list[str] = []
    for name, rows in present.items():
        with collecting_failures(warnings.warn) as errors:
            found = pipelines[name].transform(scans.loc[rows, [name]]).set_axis(rows.nonzero()[0])
        failures += errors
        facts = found[FACTS].dropna(how="all")
        parts.append(found.drop(columns=FACTS).add_prefix(prefixes[name]).reindex(range(len(scans))))
        records += [describe_scan(source_of(scans[name].iloc[row]), own) for row, own in facts.iterrows()]
        notes += filter(None, [advise_on_levels(name, facts)])
    n_scans = len(records) + len(failures)
    if not records:
        listed = "".join(f"\n- {failure}" for failure in failures)
        raise ValueError(f"Every scan failed{f', so {path} was not written' if path else ''}:{listed}")
    for note in notes:
        say(note)
    values = pd.concat(parts, axis=1)
    if path:
        table.write_beside(values, path)
        _write_provenance(path, steps, table_options=reading, scans=records, notes=notes, failures=failures)
        failed = f"; {len(failures)} of {n_scans} scans failed" if failures else ""
        say(f"Wrote {count(len(names), 'feature')} of {count(len(scans), 'patient')} to {path}{failed}.")
    if failures:
        warnings.warn(FailedScansWarning(failures, n_scans), stacklevel=2)
    return table.beside(values)


def _recording(steps: Pipeline) -> Pipeline:
    return make_pipeline(
        *(clone(step) for _, step in steps.steps[:-1]), RecordingExtractor(**steps[-1].get_params())
    ).set_output(transform="pandas")


def _provenance_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.provenance.json")


def _write_provenance(output: Path, steps: Pipeline, **contents: Any) -> None:
    record = {
        "versions": {"skradiomics": __version__, **library_versions()},
        "recipe": describe_model(steps),
        **contents,
    }
    with whole_or_not_at_all(_provenance_path(output)) as partial:
        partial.write_text(json.dumps(record, indent=1, ensure_ascii=False, default=str), encoding="utf-8")
