"""The model file: a zip of a JSON manifest and named arrays."""

import json
import zipfile
from pathlib import Path
from typing import Any

from skradiomics._typing import Estimator, FilePath
from skradiomics._version import __version__
from skradiomics.evaluation.methods import library_versions
from skradiomics.io.writing import check_folder, whole_or_not_at_all
from skradiomics.persistence.encoding import Encoder, decode
from skradiomics.persistence.manifest import describe_inputs, describe_outcome, describe_study
from skradiomics.persistence.pickles import is_pickle
from skradiomics.persistence.record import StudyFacts
from skradiomics.persistence.release_0_1 import read_pickle
from skradiomics.persistence.trust import RefusedModel, Trusted

FORMAT = "skradiomics model"
FORMAT_VERSION = 1
MAX_BYTES = 8 * 10**9
_MANIFEST = "manifest.json"


def save_model(model: Estimator, path: FilePath) -> Path:
    """Write a model to a file that later releases open, and that holds no patient ID, path or cache folder.

    Our estimators, pipelines, column transformers and scalers are stored as plain data, whatever the
    versions of scikit-learn, pandas and torch. Any other estimator is stored by skops, and wants the
    version of its library that saved it. A kernel model holds its training rows' features and
    classes, sorted by their values.

    Parameters
    ----------
    model : estimator
        Such as the ``model`` of an :class:`Evaluation`.
    path : path
        By convention ``model.skr``. It is written whole or not at all.

    Returns
    -------
    Path

    Examples
    --------
    >>> save_model(result.model, "model.skr")  # doctest: +SKIP
    >>> load_model("model.skr").predict_table(new_patients)  # doctest: +SKIP
    """
    if not hasattr(model, "get_params"):
        raise TypeError(f"save_model takes an estimator, such as result.model; got a {type(model).__name__}.")
    path = Path(path).expanduser()
    check_folder(path)
    encoder = Encoder()
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "libraries": {"skradiomics": __version__, **library_versions()},
        "inputs": describe_inputs(model),
        "outcome": describe_outcome(model),
        "study": _as_json(describe_study(model)),
        "model": encoder.encode(model),
    }
    with whole_or_not_at_all(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, default=str))
        for name, content in encoder.files.items():
            archive.writestr(name, content, compresslevel=1)
    return path


def _as_json(facts: StudyFacts) -> dict[str, Any]:
    """Replace NaN by None. An interval can be NaN, which JSON lacks."""
    return json.loads(json.dumps(facts, default=str), parse_constant=lambda name: None)


def load_model(path: FilePath, *, trusted: Trusted = False) -> Estimator:
    """Open a file of :func:`save_model`, or a ``model.joblib`` of release 0.1.0. No code from the file is run.

    Parameters
    ----------
    path : path
    trusted : bool or list of str, default=False
        Types to allow beyond ours and those of scikit-learn and imbalanced-learn, by the names that
        the error gives; ``True`` for all. Loading those can run any code.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is damaged, is from a later version, or names a type that is neither known nor trusted.
    """
    path = Path(path).expanduser()
    with path.open("rb") as stream:
        start = stream.read(6)
    is_zip = start.startswith(b"PK")
    if not (is_zip or is_pickle(start)):
        raise ValueError(f"{path} is {'no model file' if start else 'empty'}. Give the model.skr of a study.")
    try:
        return _read_archive(path, trusted) if is_zip else read_pickle(path, trusted)
    except RefusedModel as error:
        raise ValueError(f"Cannot load {path}. {error}") from None
    except Exception as error:  # Damage shows in zipfile, zlib, json, NumPy or a constructor.
        raise ValueError(
            f"Cannot load {path}: it is truncated or damaged ({type(error).__name__}: {error}). Copy it again."
        ) from error


def _read_archive(path: Path, trusted: Trusted) -> Estimator:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise RefusedModel(f"Unpacked, it is above the limit of {MAX_BYTES / 1e9:.0f} GB.")
        manifest = json.loads(archive.read(_MANIFEST)) if _MANIFEST in archive.namelist() else {}
        if manifest.get("format") != FORMAT:
            raise RefusedModel("It is a zip file, but no model file. Give the model.skr of a study.")
        if manifest["version"] > FORMAT_VERSION:
            author = manifest.get("libraries", {}).get("skradiomics", "unknown")
            raise RefusedModel(
                f"It is from a later version of skradiomics ({author}): its format is version {manifest['version']}, "
                f"and this one reads up to {FORMAT_VERSION}. Upgrade skradiomics."
            )
        return decode(manifest["model"], archive.read, trusted)
