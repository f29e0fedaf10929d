"""A ResNet-18 over the rows of a feature table. Model files name its class, so it imports torch only when it runs."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.preprocessing import StandardScaler

from skradiomics._typing import Array
from skradiomics.deep.schedule import Schedule

if TYPE_CHECKING:
    from torch import Tensor

    from skradiomics.deep.network import Network

_JITTER = 0.5
_CELLS_PER_BATCH = 1 << 15


class _Jittered:
    """Rows with fresh noise each time. It keeps the network from learning the rows by heart."""

    def __init__(self, rows: Array, seed: int) -> None:
        self._rows, self._rng = rows, np.random.default_rng([seed, 1])

    def __getitem__(self, batch: Array) -> Array:
        return self._rng.normal(self._rows[batch], _JITTER).astype(np.float32)


class TableNetwork:
    """Standardises the columns and trains on construction. It holds only NumPy arrays."""

    def __init__(self, X: Array, classes: Array, schedule: Schedule, device: str) -> None:
        from skradiomics.deep import training

        self._scaler = StandardScaler().set_output(transform="default").fit(X)
        self._n_classes = int(classes.max()) + 1
        examples = training.Examples(_Jittered(self._scaler.transform(X), schedule.seed), np.arange(len(X)), classes)
        trained = training.train(training.start_network(self._build(), schedule.seed), examples, schedule, device)
        self.weights_, self.losses = trained["weights"], trained["losses"]

    def named_weights(self) -> dict[str, Array]:
        return self._build().name_weights(self.weights_)

    def load_named_weights(self, named: dict[str, Array]) -> None:
        self.weights_ = self._build().join_weights(named)

    def scores(self, X: Array, device: str) -> Array:
        import torch

        from skradiomics.deep.devices import reproducible

        network, batches = self._prepare(X, device)
        with reproducible(), torch.no_grad():
            return torch.cat([network(batch) for batch in batches]).cpu().numpy()

    def importances(self, X: Array, classes: Array, fine: bool, device: str) -> Array:
        """Each column's evidence for the rows' own classes, averaged over each class and then over the classes."""
        import torch

        from skradiomics.deep.devices import reproducible

        network, batches = self._prepare(X, device)
        targets = torch.tensor(classes, dtype=torch.int64, device=batches[0].device).split(len(batches[0]))
        with reproducible():
            maps = [network.activation_map(*batch, fine) for batch in zip(batches, targets, strict=True)]
        return np.average(np.concatenate(maps), axis=0, weights=1 / np.bincount(classes)[classes])

    def _build(self) -> "Network":
        from skradiomics.deep.resnet import ColumnResNet18

        return ColumnResNet18(self._scaler.n_features_in_, self._n_classes)

    def _prepare(self, X: Array, device: str) -> tuple["Network", tuple["Tensor", ...]]:
        import torch

        from skradiomics.deep.devices import pick_device

        # In double precision, since in single a row's scores would depend visibly on its batch.
        device = pick_device(device)
        network = self._build().load_vector(self.weights_).to(device, torch.float64).eval()
        rows = torch.tensor(self._scaler.transform(X), device=device)
        return network, rows.split(max(1, _CELLS_PER_BATCH // max(X.shape[1], 64)))
