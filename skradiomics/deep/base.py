"""The base of estimators that train a network on scans and describe scans with it."""

import functools
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import fit_context
from skradiomics._targets import encode_classes
from skradiomics._typing import Array
from skradiomics.deep.architecture import Architecture
from skradiomics.deep.sampling import Sampler
from skradiomics.deep.schedule import Schedule, history_table
from skradiomics.deep.spool import Spool
from skradiomics.io.formats import content_digest
from skradiomics.scan.cache import Results, make_key, open_store
from skradiomics.scan.extractor import Block, Extractor
from skradiomics.scan.plan import Request
from skradiomics.scan.runner import Plan, Task, run
from skradiomics.scan.scan import Scan
from skradiomics.scan.table import Column

if TYPE_CHECKING:
    from skradiomics.deep.inference import MeanOutput


class NetworkExtractor(Extractor):
    """One network per column of X. A subclass says how scans are sampled and what the network is."""

    device: str
    max_epochs: int
    random_state: Any
    _family: str
    """The word for its features in their names."""
    _gives_scores = False

    def _design(self) -> tuple[Sampler, Architecture]:
        raise NotImplementedError

    def _pretrained(self) -> Path | None:
        return None

    def _needs_labels(self) -> bool:
        return True

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Prepare one network per column of X.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)
        y : array-like of shape (n_patients,)
            Each patient's class. Not needed for a network that stays frozen.
        """
        table = self._read_for_fit(X)
        self._sampler, self._architecture = self._design()
        self.classes_, classes = np.zeros(1), np.zeros(0, dtype=int)
        if self._needs_labels():
            self.classes_, classes = encode_classes(self, y)
            check_consistent_length(table.columns[0].sources, classes)
        networks = [self._cached_network(column, classes) for column in table.columns]
        self._set_weights([network["weights"].copy() for network in networks])
        self.history_ = [history_table(network["losses"]) for network in networks]
        return self

    def class_activation_map(self, scan: Scan, target: Any = None, *, column: Any = None, cam: str = "fine") -> Array:
        """Show where in a scan the network finds evidence for a class.

        Parameters
        ----------
        scan : Scan
            After the steps that come before this estimator.
        target : class, optional
            By default, the one that the network favours for this scan.
        column : str or int, optional
            Whose network to use, if X had several columns.
        cam : {"fine", "coarse"}, default="fine"
            ``"coarse"`` is the classical map of the last convolution. For a ResNet, ``"fine"`` is
            an earlier layer's, with a cell per 4 pixels, or per 8 with pretrained weights.

        Returns
        -------
        ndarray of the shape of ``scan.load().image``
            Positive for the class, negative against it, and 0 outside the region.
            ``plotting.plot_scan(scan, heat_map)`` lays it over the scan.
        """
        check_is_fitted(self)
        index = self._column_index(column)
        if not len(self.history_[index]):
            raise ValueError("This network has not been trained on classes. Fit it with max_epochs above 0.")
        if not isinstance(scan, Scan) or scan.recipe != self._recipes[index]:
            raise ValueError(
                f"class_activation_map takes one Scan that went through {self._recipes[index]}, as in fit. "
                "Take it from the output of the pipeline's earlier steps."
            )
        if cam not in ("fine", "coarse") or not (target is None or target in self.classes_.tolist()):
            raise ValueError(f'cam must be "fine" or "coarse", and target one of {self.classes_.tolist()}.')
        position = None if target is None else self.classes_.tolist().index(target)
        return self._measure(index).activation_map(scan.load(), position, cam == "fine")

    def named_weights(self) -> list[dict[str, Array]]:
        """Each column's network, as arrays under its layers' names."""
        check_is_fitted(self)
        return list(map(self._architecture.build(len(self.classes_)).name_weights, self.weights_))

    def load_named_weights(self, networks: list[dict[str, Array]]) -> None:
        """Set ``weights_`` from what :meth:`named_weights` gave."""
        self._set_weights(list(map(self._architecture.build(len(self.classes_)).join_weights, networks)))

    def _set_weights(self, vectors: list[Array]) -> None:
        self.weights_ = vectors
        self._digests = [hashlib.sha256(weights.data).hexdigest() for weights in vectors]

    def _column_index(self, column: Any) -> int:
        names = getattr(self, "feature_names_in_", np.array([])).tolist()
        if column in names:
            return names.index(column)
        if column in range(self.n_features_in_) or (column is None and self.n_features_in_ == 1):
            return column or 0
        raise ValueError(f"Say whose network to use: column= must be one of {names or [*range(self.n_features_in_)]}.")

    def _cached_network(self, column: Column, classes: Array) -> Results:
        from skradiomics.deep.devices import pick_device

        schedule, pretrained = Schedule.of(self), self._pretrained()
        store = open_store(self.cache, "networks") if self.random_state is not None and self.max_epochs else None

        def key() -> str | None:
            scans = [source.digest() for source in column.sources]
            if None in scans:
                return None  # Reading the scan reports the cause.
            design = (self._sampler, self._architecture, pretrained and content_digest(pretrained))
            return make_key(scans, column.recipe.key, classes.tolist(), design, schedule, pick_device(self.device))

        group = key() if store else None
        if store and group and (network := store.get(group)):
            return network
        network, saw_all = self._train(column, classes, schedule, pretrained)
        if store and group and saw_all and group == key():
            store.add(group, network)
        return network

    def _train(
        self, column: Column, classes: Array, schedule: Schedule, pretrained: Path | None
    ) -> tuple[Results, bool]:
        """The network, and whether no scan had to be left out."""
        from skradiomics.deep import training

        network = training.start_network(self._architecture.build(len(self.classes_)), schedule.seed, pretrained)
        if not schedule.max_epochs:
            return {"weights": network.to_vector(), "losses": np.zeros(0)}, True
        plan = Plan([Request(column.recipe, self._sampler)])
        tasks = [Task(source, plan) for source in column.sources]
        store = open_store(self.cache, "samples")
        with Spool(self._sampler.shape) as spool:
            for row, (samples,) in run(
                tasks, n_jobs=self.n_jobs, store=store, on_error=self.on_error, description="Sampling"
            ):
                spool.add(row, samples)
            patients = spool.finish()
            if len(np.unique(classes[patients])) < 2:
                raise ValueError("The scans that could be read are of fewer than two classes: nothing to learn from.")
            trained = training.train(network, training.Examples(spool, patients, classes), schedule, self.device)
        return trained, len(np.unique(patients)) == len(tasks)

    def _measure(self, index: int) -> "MeanOutput":
        from skradiomics.deep.devices import pick_device
        from skradiomics.deep.inference import MeanOutput

        network = (self._architecture, len(self.classes_), self._gives_scores, pick_device(self.device))
        return MeanOutput(self._sampler, *network, self._digests[index], self.weights_[index])

    def _blocks(self) -> list[Block]:
        n_outputs = len(self.classes_) if self._gives_scores else self._architecture.n_features
        return [
            Block(
                Plan(Request(self._recipes[index], self._measure(index)) for index in group),
                _names(tuple(self._recipes[index].variant for index in group), self._family, n_outputs),
            )
            for group in self._groups
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_labels()
        return tags


@functools.lru_cache(maxsize=8)
def _names(variants: tuple[str, ...], family: str, count: int) -> Array:
    return np.array([f"{variant}_{family}_{index}" for variant in variants for index in range(count)], dtype=object)
