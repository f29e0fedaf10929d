"""The base of estimators that train a network on scans and describe scans with it."""

import functools
import hashlib
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import fit_context
from skradiomics._targets import encode_classes
from skradiomics._typing import Array, ArrayLike, Seed, TableLike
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
    from skradiomics.deep.network import Network


class NetworkExtractor(Extractor):
    """One network per column of X. A subclass says how scans are sampled and what the network is."""

    device: str
    max_epochs: int
    random_state: Seed
    _family: str
    """The word for its features in their names."""
    _gives_scores = False
    """Whether its outputs are the classes' scores, in place of the features that those are computed from."""

    def _design(self) -> tuple[Sampler, Architecture]:
        """Say, from the parameters, how scans are sampled and what the network is."""
        raise NotImplementedError

    def _pretrained(self) -> Path | None:
        return None

    def _needs_labels(self) -> bool:
        return True

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Prepare one network per column of X.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)
        y : array-like of shape (n_patients,)
            Each patient's class. Not needed for a network that stays frozen.
        """
        table = self._read_for_fit(X)
        self._sampler, self._architecture = self._design()
        if self._needs_labels():
            self.classes_, classes = encode_classes(self, y)
            check_consistent_length(table.columns[0].sources, classes)
        else:  # A frozen network has a last layer all the same, here with one class that is never scored.
            self.classes_ = np.zeros(1)
            classes = np.zeros(0, dtype=int)
        networks = [self._cached_network(column, classes) for column in table.columns]
        self._set_weights([network["weights"].copy() for network in networks])
        self.history_ = [history_table(network["losses"]) for network in networks]
        return self

    def class_activation_map(
        self, scan: Scan, target: Hashable = None, *, column: str | int | None = None, cam: str = "fine"
    ) -> Array:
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
        classes = self.classes_.tolist()
        is_unknown_target = target is not None and target not in classes
        if cam not in ("fine", "coarse") or is_unknown_target:
            raise ValueError(f'cam must be "fine" or "coarse", and target one of {classes}.')
        position = None if target is None else classes.index(target)
        return self._measure(index).activation_map(scan.load(), position, fine=cam == "fine")

    def named_weights(self) -> list[dict[str, Array]]:
        """Each column's network, as arrays under its layers' names."""
        check_is_fitted(self)
        network = self._build()
        return [network.name_weights(vector) for vector in self.weights_]

    def load_named_weights(self, networks: list[dict[str, Array]]) -> None:
        """Set ``weights_`` from what :meth:`named_weights` gave."""
        network = self._build()
        self._set_weights([network.join_weights(named) for named in networks])

    def _build(self) -> "Network":
        return self._architecture.build(n_classes=len(self.classes_))

    def _set_weights(self, vectors: list[Array]) -> None:
        self.weights_ = vectors
        # The cache tells networks apart by these.
        self._digests = [hashlib.sha256(weights.data).hexdigest() for weights in vectors]

    def _column_index(self, column: str | int | None) -> int:
        names = getattr(self, "feature_names_in_", np.array([])).tolist()
        if column in names:
            return names.index(column)
        positions = list(range(self.n_features_in_))
        if column in positions:
            return positions.index(column)
        if column is None and len(positions) == 1:
            return 0
        raise ValueError(f"Say whose network to use: column= must be one of {names or positions}.")

    def _cached_network(self, column: Column, classes: Array) -> Results:
        """Train a column's network, unless the cache has it."""
        schedule = Schedule.of(self)
        pretrained = self._pretrained()
        # Training without a seed would not repeat, and a network that is not trained costs nothing.
        is_worth_keeping = self.random_state is not None and self.max_epochs > 0
        store = open_store(self.cache, "networks") if is_worth_keeping else None
        key = self._network_key(column, classes, schedule, pretrained) if store else None
        if not store or not key:
            network, _ = self._train(column, classes, schedule, pretrained)
            return network

        if network := store.get(key):
            return network
        network, saw_all = self._train(column, classes, schedule, pretrained)
        # The key is made again, since a file may have changed during training.
        if saw_all and key == self._network_key(column, classes, schedule, pretrained):
            store.add(key, network)
        return network

    def _network_key(self, column: Column, classes: Array, schedule: Schedule, pretrained: Path | None) -> str | None:
        """Hash all that decides a trained network."""
        from skradiomics.deep.devices import pick_device

        scans = [source.digest() for source in column.sources]
        if None in scans:
            return None  # Reading the scan reports the cause.
        first_weights = None if pretrained is None else content_digest(pretrained)
        design = (self._sampler, self._architecture, first_weights)
        steps = column.recipe.key, [operation.code_version() for operation in column.recipe.foreign_operations]
        return make_key(scans, steps, classes.tolist(), design, schedule, pick_device(self.device))

    def _train(
        self, column: Column, classes: Array, schedule: Schedule, pretrained: Path | None
    ) -> tuple[Results, bool]:
        """Train a column's network. Return it, and whether no scan had to be left out."""
        from skradiomics.deep import training

        network = training.start_network(self._build(), schedule.seed, pretrained)
        if not schedule.max_epochs:
            return {"weights": network.to_vector(), "losses": np.zeros(0)}, True
        plan = Plan([Request(column.recipe, self._sampler)])
        tasks = [Task(source, plan) for source in column.sources]
        store = open_store(self.cache, "samples")
        with Spool(self._sampler.shape) as spool:
            sampled = run(tasks, n_jobs=self.n_jobs, store=store, on_error=self.on_error, description="Sampling")
            for row, (samples,) in sampled:
                spool.add(row, samples)
            patients = spool.finish()
            if len(np.unique(classes[patients])) < 2:
                raise ValueError("The scans that could be read are of fewer than two classes: nothing to learn from.")
            trained = training.train(network, training.Examples(spool, patients, classes), schedule, self.device)
        saw_all = len(np.unique(patients)) == len(tasks)
        return trained, saw_all

    def _measure(self, index: int) -> "MeanOutput":
        from skradiomics.deep.devices import pick_device
        from skradiomics.deep.inference import MeanOutput

        return MeanOutput(
            sampler=self._sampler,
            architecture=self._architecture,
            n_classes=len(self.classes_),
            scores=self._gives_scores,
            device=pick_device(self.device),
            digest=self._digests[index],
            weights=self.weights_[index],
        )

    def _blocks(self) -> list[Block]:
        n_outputs = len(self.classes_) if self._gives_scores else self._architecture.n_features
        blocks = []
        for group in self._groups:
            plan = Plan(Request(self._recipes[index], self._measure(index)) for index in group)
            variants = tuple(self._recipes[index].variant for index in group)
            blocks.append(Block(plan, _names(variants, self._family, n_outputs)))
        return blocks

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_labels()
        return tags


@functools.lru_cache(maxsize=8)
def _names(variants: tuple[str, ...], family: str, count: int) -> Array:
    return np.array([f"{variant}_{family}_{index}" for variant in variants for index in range(count)], dtype=object)
