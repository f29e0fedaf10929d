"""A ResNet-18 over the rows of a feature table. Model files name its class, so it imports torch only when it runs."""

from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from skradiomics._targets import encode_classes
from skradiomics._typing import Array, ArrayLike, Seed, TableLike
from skradiomics.deep.schedule import Schedule, history_table

if TYPE_CHECKING:
    from torch import Tensor

    from skradiomics.deep.network import Network

_JITTER = 0.5
"""The standard deviation of the noise in training, where each column's own is 1."""
_CELLS_PER_BATCH = 1 << 15


class _Jittered:
    """Rows with fresh noise each time. It keeps the network from learning the rows by heart."""

    def __init__(self, rows: Array, seed: int) -> None:
        self._rows = rows
        self._rng = np.random.default_rng([seed, 1])  # Another stream than that which orders the batches.

    def __getitem__(self, batch: Array) -> Array:
        return self._rng.normal(self._rows[batch], _JITTER).astype(np.float32)


class TableNetwork(ClassifierMixin, BaseEstimator):
    """The part of :class:`ResNet18Classifier` for tables, with its parameters. It holds only NumPy arrays."""

    def __init__(
        self,
        max_epochs: int = 20,
        cam: str = "fine",
        batch_size: int = 32,
        learning_rate: float = 0.001,
        validation_fraction: float = 0,
        device: str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.max_epochs = max_epochs
        self.cam = cam
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        from skradiomics.deep import training

        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, classes = encode_classes(self, y)
        self.scaler_ = StandardScaler().set_output(transform="default").fit(X)
        schedule = Schedule.of(self)
        rows = _Jittered(self.scaler_.transform(X), schedule.seed)
        examples = training.Examples(rows, patients=np.arange(len(X)), classes=classes)
        network = training.start_network(self._build(), schedule.seed)
        trained = training.train(network, examples, schedule, self.device)
        self.weights_ = trained["weights"]
        self.history_ = [history_table(trained["losses"])]
        self.feature_importances_ = self._importances(X, classes)
        return self

    def class_scores(self, X: TableLike) -> Array:
        import torch

        from skradiomics.deep.devices import repeatable

        network, batches = self._prepare(validate_data(self, X, dtype=np.float64, reset=False))
        with repeatable(str(batches[0].device)), torch.no_grad():
            return torch.cat([network(batch) for batch in batches]).cpu().numpy()

    def named_weights(self) -> dict[str, Array]:
        return self._build().name_weights(self.weights_)

    def load_named_weights(self, named: dict[str, Array]) -> None:
        self.weights_ = self._build().join_weights(named)

    def _importances(self, X: Array, classes: Array) -> Array:
        """Each column's evidence for the rows' own classes, averaged over each class and then over the classes."""
        import torch

        from skradiomics.deep.devices import repeatable

        network, batches = self._prepare(X)
        device = batches[0].device
        targets = torch.tensor(classes, dtype=torch.int64, device=device).split(len(batches[0]))
        maps = []
        with repeatable(str(device)):
            for rows, own_classes in zip(batches, targets, strict=True):
                maps.append(network.activation_map(rows, own_classes, fine=self.cam == "fine"))
        class_sizes = np.bincount(classes)
        return np.average(np.concatenate(maps), axis=0, weights=1 / class_sizes[classes])

    def _build(self) -> "Network":
        from skradiomics.deep.resnet import ColumnResNet18

        return ColumnResNet18(self.n_features_in_, len(self.classes_))

    def _prepare(self, X: Array) -> tuple["Network", tuple["Tensor", ...]]:
        """Put the fitted network and the standardised rows, in batches, on the device."""
        import torch

        from skradiomics.deep.devices import pick_device

        # In double precision, since in single a row's scores would depend visibly on its batch.
        device = pick_device(self.device)
        network = self._build().load_vector(self.weights_).to(device, torch.float64).eval()
        rows = torch.tensor(self.scaler_.transform(X), device=device)
        batch_size = max(1, _CELLS_PER_BATCH // max(X.shape[1], 64))
        return network, rows.split(batch_size)
