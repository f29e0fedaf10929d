"""The migration from the ``model.joblib`` of release 0.1.0, which pickled that release's classes."""

import itertools
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import InconsistentVersionWarning

from skradiomics._typing import Array, Estimator
from skradiomics.deep.base import NetworkExtractor
from skradiomics.deep.featurizer import CNN3DFeaturizer
from skradiomics.deep.resnet_classifier import ResNet18Classifier
from skradiomics.deep.schedule import history_table
from skradiomics.deep.tabular import TableNetwork
from skradiomics.features.robustness import RobustnessSelector
from skradiomics.fusion.fused_kernel import FusedKernel
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.fusion.svm import SupportVectorMachine
from skradiomics.model_selection.calibrated import CalibratedModel
from skradiomics.model_selection.calibration import Calibration
from skradiomics.model_selection.walk import last_estimator
from skradiomics.persistence.codecs import State, later_parameters
from skradiomics.persistence.encoding import Encoder, decode
from skradiomics.persistence.names import OUR_TYPES
from skradiomics.persistence.pickles import Record, contents, unpickle
from skradiomics.persistence.trust import RefusedModel, Trusted, check_trusted, resolve
from skradiomics.preprocessing.gradient import GradientMagnitude
from skradiomics.scan.base import ScanTransformer
from skradiomics.scan.recipe import Stage

_AS_RECORDS = ("pandas.", "pyarrow.", "pathlib.", "skradiomics.evaluation.calibrated.PatientFolds")
"""These differ between versions and machines, so what matters in them is read from their records."""
_GRADIENT = "skradiomics.preprocessing.gradient.Gradient"
"""An operation of that release for which this one has no class."""
_MOVED = {"skradiomics.evaluation.diagnostics._score": "skradiomics.metrics.diagnostics._score"}


def read_pickle(path: Path, trusted: Trusted) -> Estimator:
    """Load a model of release 0.1.0 into this release's classes."""

    def find(name: str) -> Any:
        name = _MOVED.get(name, name)
        if name.startswith(_AS_RECORDS) or name == _GRADIENT:
            return Record.named(name)
        stable_name = name.rpartition(".")[2].lstrip("_")
        if name.startswith("skradiomics.") and stable_name in OUR_TYPES:
            return OUR_TYPES[stable_name]
        check_trusted([name], trusted)
        return resolve(name)

    with warnings.catch_warnings():
        # What a study's model has of scikit-learn is rebuilt below. Other estimators warn again there.
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        model = unpickle(path.read_bytes(), find, _upgrade)
    if not isinstance(model, BaseEstimator):
        raise RefusedModel("It holds no model. Give the model file of a study.")
    # The way through the model file's form rebuilds scikit-learn's objects for the version that is installed.
    encoder = Encoder()
    return decode(encoder.encode(model), encoder.files.__getitem__, trusted=True)


def _upgrade(value: Any) -> None:
    """Bring an object from 0.1.0's attributes to today's. Those within it have had their turn."""
    if isinstance(value, Stage):
        operation = vars(value)["operation"]
        if isinstance(operation, Record):
            vars(value)["operation"] = GradientMagnitude()._operation(**operation.state)
    if not isinstance(value, BaseEstimator):
        return
    state = vars(value)
    if type(value) in OUR_TYPES.values():
        state.update(later_parameters(type(value)) | state)
    if isinstance(value, CalibratedModel) and "thresholds" in state:
        _upgrade_calibrated(state)
    if isinstance(value, MultiKernelSVC) and "_svc" in state:
        _upgrade_svc(value, state)
    if isinstance(value, ScanTransformer) and "_recipes" in state:
        state.setdefault("_labels", (None,) * len(state["_recipes"]))
        state.setdefault("_keeps_units", True)  # That release converted no PET.
        if "_groups" in state:
            state.setdefault("_kinds", [""] * len(state["_groups"]))
    if isinstance(value, CNN3DFeaturizer) and "weights_" in state:
        value._set_weights([_in_order_of_layers(value, weights) for weights in value.weights_])
    if isinstance(value, ResNet18Classifier) and "_network" in state:
        _upgrade_resnet_classifier(state)

    if isinstance(value, OmegaSearchCV) and "held_out_" in state:
        del state["held_out_"]
        views = list(last_estimator(value).views_)
        value.view_scores_ = pd.Series(_numbers(value.view_scores_), index=views, name="auc")
    if isinstance(value, RobustnessSelector) and "icc_" in state:
        value.icc_ = pd.Series(_numbers(value.icc_), index=value.extractor_.get_feature_names_out(), name="icc")
    if isinstance(value, NetworkExtractor) and "history_" in state:
        value.history_ = [history_table(_numbers(table).T) for table in value.history_]
    state.update({key: _without_records(held) for key, held in state.items()})


def _upgrade_calibrated(state: State) -> None:
    """Turn what that release took as parameters into fitted attributes."""
    fitted = state["estimator"]
    thresholds = state.pop("thresholds")
    calibration = state.pop("calibration")
    state.update(
        estimator=clone(fitted),
        threshold="youden",
        pos_label=next(iter(thresholds)) if len(thresholds) == 1 else None,
        estimator_=fitted,
        calibration_=calibration or Calibration.identity(len(state["classes_"])),
        thresholds_=thresholds,
        outcome_name_=None,
    )


def _upgrade_svc(svc: MultiKernelSVC, state: State) -> None:
    """Move the kernel into an object of its own, and scikit-learn's SVC into plain arrays."""
    state.update({key: _without_records(state[key]) for key in ("views", "omega")})
    kernel = FusedKernel.of(svc)
    kernel.views_ = state.pop("views_")
    kernel.omega_ = state.pop("omega_")
    kernel.kernel_ = state.pop("kernel_")
    kernel.rows_ = state.pop("_rows")
    kernel.n_features_in_ = state["n_features_in_"]
    kernel._shares = np.full(len(kernel.rows_), 1 / len(kernel.rows_))
    kernel._spreads = []
    kernel._centering = None
    if "feature_names_in_" in state:
        kernel.feature_names_in_ = state["feature_names_in_"]
    del state["support_"]
    state["fused_kernel_"] = kernel
    state["_machine"] = SupportVectorMachine.from_libsvm(state.pop("_svc"), state["_classes"])


def _in_order_of_layers(featurizer: CNN3DFeaturizer, vector: Array) -> Array:
    """Reorder a network's weights. That release kept all layers' weights, and then all their biases."""
    network = featurizer._architecture.build(len(featurizer.classes_))
    shapes = {name: array.shape for name, array in network.name_weights(vector).items()}
    names = sorted(shapes, key=lambda name: name.endswith("bias"))
    ends = np.cumsum([np.prod(shapes[name]) for name in names])
    pieces = np.split(vector, ends[:-1])
    return network.join_weights({name: piece.reshape(shapes[name]) for name, piece in zip(names, pieces, strict=True)})


def _upgrade_resnet_classifier(state: State) -> None:
    """Move its fitted attributes into its part."""
    part = state.pop("_network")
    is_on_scans = state.pop("_on_scans")
    fitted = {name: state.pop(name) for name in list(state) if name.endswith("_")}
    if not is_on_scans:
        old = dict(vars(part))
        part = TableNetwork(**{name: state[name] for name in TableNetwork().get_params()})
        part.__dict__.update(
            fitted, scaler_=old["_scaler"], weights_=old["weights"], history_=[history_table(old["losses"])]
        )
    state["estimator_"] = part


def _numbers(record: Record) -> Array:
    """The floats of a Series, or those of a DataFrame with a row per column."""
    return next(item for item in contents(record) if isinstance(item, np.ndarray) and item.dtype.kind == "f")


def _without_records(value: Any) -> Any:
    """Replace each record within a value by plain data, or refuse it."""
    if type(value) in (list, tuple):
        return type(value)(map(_without_records, value))
    if type(value) is dict:
        return {key: _without_records(item) for key, item in value.items()}
    if not isinstance(value, Record):
        return value
    if value.name.endswith("PatientFolds"):  # It held the training patients' IDs.
        return value.state["cv"]
    if value.name.startswith("pathlib."):
        return "/".join(value.arguments)
    if value.name.endswith("_new_Index"):
        return _labels(value)
    masks = [item for item in contents(value) if isinstance(item, np.ndarray) and item.dtype == bool]
    if value.name.endswith("Series") and masks:  # It picks columns, as X.dtypes == float does.
        return masks[0].copy()
    raise RefusedModel(f"It holds a {value.name} where we expect none. Fit it again under this version.")


def _labels(index: Record) -> list[Any]:
    """Read the labels of a pandas Index that picks columns."""
    _, fields = index.arguments
    if "data" not in fields:  # A RangeIndex.
        return list(range(fields["start"], fields["stop"], fields["step"]))
    for item in contents(fields["data"]):
        if isinstance(item, np.ndarray):
            return item.tolist()
        if isinstance(item, Record) and item.name.endswith("_restore_array"):
            return _arrow_strings(item)
    raise RefusedModel("It picks columns by an index that cannot be read. Fit it again under this version.")


def _arrow_strings(array: Record) -> list[str]:
    """Read an Arrow array of text, which is one buffer of bytes and one of the offsets at which its strings start."""
    (description,) = array.arguments
    _type, length, _n_nulls, first, buffers, *_ = description
    _validity, offsets, text = buffers
    bounds = np.frombuffer(offsets.arguments[0], np.int64)[first : first + length + 1]
    return [bytes(text.arguments[0][start:stop]).decode() for start, stop in itertools.pairwise(bounds)]
