"""Trains a network with skorch: seeded, class-balanced, and validated by patient."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import skorch
import torch
from skorch.callbacks import Callback, EarlyStopping, LRScheduler
from skorch.helper import predefined_split
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from skradiomics._parallel import progress
from skradiomics._typing import Array
from skradiomics.deep.devices import has_room, pick_device, repeatable
from skradiomics.deep.network import Network
from skradiomics.deep.resnet import ResNet18
from skradiomics.deep.schedule import Schedule
from skradiomics.deep.spool import Spool
from skradiomics.scan.cache import Results

_PATIENCE = 3
_MEASURED_BATCHES = 32
_BYTES_AT_ONCE = 2**27
Batch = tuple[Tensor, tuple[Tensor, Tensor]]
"""Samples, with their classes and their weights."""


class Stack(Protocol):
    """Anything that gives a stack of samples for an array of row numbers."""

    def __getitem__(self, rows: Array, /) -> Array | Tensor: ...


class Examples(NamedTuple):
    """The samples of all patients, with each one's patient, and each patient's class from 0."""

    samples: Stack
    patients: Array
    classes: Array


def start_network(network: Network, seed: int, pretrained: Path | None = None) -> Network:
    """Give a network its first weights. Global random states are neither used nor changed."""
    if pretrained is None:
        return network.initialize(torch.Generator().manual_seed(seed))
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    assert isinstance(network, ResNet18)  # No other network has pretrained weights.
    try:
        return network.load_pretrained(load_file(pretrained))
    except SafetensorError as error:
        raise ValueError(f"Cannot read the weights in {pretrained} ({error}). Download them again.") from None


def train(network: Network, examples: Examples, schedule: Schedule, device: str) -> Results:
    """Return the ``weights`` of the last epoch or, with validation, of the best; and each epoch's two ``losses``."""
    device = pick_device(device)
    rng = np.random.default_rng(schedule.seed)
    if isinstance(examples.samples, Spool) and has_room(device, examples.samples.n_bytes):
        examples = examples._replace(samples=_on_device(examples.samples, len(examples.patients), device))
    training, validation = _split(examples, schedule.validation_fraction, rng)

    fewest = 2 if network.learns_norms else 1  # Batch normalisation cannot train on a single sample.
    batches = _Batches(training, schedule.batch_size, fewest, rng)
    n_steps = schedule.max_epochs * len(batches)
    stopping = EarlyStopping(patience=_PATIENCE, threshold=0, load_best=True, sink=lambda text: None)
    callbacks = [LRScheduler("CosineAnnealingLR", T_max=n_steps, step_every="batch", event_name=None), _ShowProgress()]
    if network.learns_norms:
        callbacks.append(_MeasureNorms(batches))
    if validation:
        callbacks.append(stopping)
    net = skorch.NeuralNet(
        network.placed(device),
        criterion=_WeightedCrossEntropy,
        optimizer=torch.optim.Adam,
        optimizer__fused=True,
        lr=schedule.learning_rate,
        max_epochs=schedule.max_epochs,
        batch_size=schedule.batch_size,
        iterator_train=partial(_Batches, fewest=fewest, rng=rng),
        iterator_valid=partial(_Batches, fewest=1),
        train_split=predefined_split(validation) if validation else None,
        callbacks=callbacks,
        device=device,
        verbose=0,
    )
    with repeatable(device):
        net.fit(training, None)
    epochs = [epoch for epoch in net.history if "dur" in epoch]  # Only an epoch that ended has a duration.
    stopped_early = getattr(stopping, "misses_", 0) >= _PATIENCE
    if len(epochs) < schedule.max_epochs and not stopped_early:
        raise KeyboardInterrupt  # skorch takes Ctrl-C for an early stop, and the cache would keep half a network.

    weights = network.to_vector()
    losses = np.array([(epoch["train_loss"], epoch.get("valid_loss", np.nan)) for epoch in epochs], dtype=np.float32)
    if not (np.isfinite(weights).all() and np.isfinite(losses[:, 0]).all()):
        raise ValueError(f"Training diverged. Lower learning_rate from {schedule.learning_rate:g}.")
    return {"weights": weights, "losses": losses.ravel()}


def _split(examples: Examples, fraction: float, rng: np.random.Generator) -> tuple["_Samples", "_Samples | None"]:
    """Divide the samples by patient, into those for training and any for validation."""
    present = np.unique(examples.patients)
    held_out = present[hold_out_patients(examples.classes[present], fraction, rng)]
    is_held_out = np.isin(examples.patients, held_out)
    training = _Samples(examples, np.flatnonzero(~is_held_out))
    validation = _Samples(examples, np.flatnonzero(is_held_out)) if len(held_out) else None
    return training, validation


def _on_device(spool: Spool, n_samples: int, device: str) -> Tensor:
    """Move all samples in large pieces once, and not batch by batch in every epoch."""
    pieces = np.array_split(np.arange(n_samples), 1 + spool.n_bytes // _BYTES_AT_ONCE)
    return torch.cat([torch.from_numpy(spool[rows]).to(device) for rows in pieces])


def hold_out_patients(classes: Array, fraction: float, rng: np.random.Generator) -> Array:
    """Mark that share of each class's patients, rounded up, but never a whole class."""
    held_out = np.zeros(len(classes), dtype=bool)
    for label in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == label))
        n_held_out = min(math.ceil(fraction * len(members)), len(members) - 1)
        held_out[members[:n_held_out]] = True
    return held_out


def balanced_weights(patients: Array, classes: Array) -> Array:
    """Sample weights of mean 1 under which all classes, and all patients of a class, weigh the same."""
    samples_per_patient = np.bincount(patients)
    weights = 1 / samples_per_patient[patients]
    sample_classes = classes[patients]
    class_totals = np.bincount(sample_classes, weights=weights)
    weights /= class_totals[sample_classes]
    return weights / weights.mean()


class _Samples(torch.utils.data.Dataset):
    """Some of the examples, fetched a batch at a time."""

    def __init__(self, examples: Examples, rows: Array) -> None:
        self._samples = examples.samples
        self._rows = rows
        patients = examples.patients[rows]
        self._targets = torch.from_numpy(examples.classes[patients].astype(np.int64))
        self._weights = torch.from_numpy(balanced_weights(patients, examples.classes)).float()

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, batch: Array) -> Batch:
        samples = torch.as_tensor(self._samples[self._rows[batch]])
        return samples, (self._targets[batch], self._weights[batch])


@dataclass
class _Batches:
    """Even batches, in a new order each time if there is an ``rng``."""

    samples: _Samples
    batch_size: int
    fewest: int
    """The fewest samples that a batch may have."""
    rng: np.random.Generator | None = None

    def __len__(self) -> int:
        wanted = math.ceil(len(self.samples) / self.batch_size)
        possible = len(self.samples) // self.fewest
        return max(1, min(wanted, possible))

    def __iter__(self) -> Iterator[Batch]:
        order = self.rng.permutation(len(self.samples)) if self.rng else np.arange(len(self.samples))
        return (self.samples[batch] for batch in np.array_split(order, len(self)))


class _WeightedCrossEntropy(nn.Module):
    def forward(self, scores: Tensor, truth: tuple[Tensor, Tensor]) -> Tensor:
        targets, weights = truth
        return (functional.cross_entropy(scores, targets, reduction="none") * weights).mean()


class _MeasureNorms(Callback):
    """Measures batch normalisation's statistics before they are used. Running means lag far behind a short training."""

    def __init__(self, batches: _Batches) -> None:
        self.batches = batches
        self.are_current = False

    def on_batch_begin(
        self, net: skorch.NeuralNet, batch: Batch | None = None, training: bool | None = None, **_: object
    ) -> None:
        if training:
            self.are_current = False
        else:
            self._measure(net)

    def on_train_end(self, net: skorch.NeuralNet, X: _Samples | None = None, y: None = None, **_: object) -> None:
        self._measure(net)

    def _measure(self, net: skorch.NeuralNet) -> None:
        if not self.are_current:
            update_bn(itertools.islice(self.batches, _MEASURED_BATCHES), net.module_, net.device)
        self.are_current = True


class _ShowProgress(Callback):
    def on_train_begin(self, net: skorch.NeuralNet, X: _Samples | None = None, y: None = None, **_: object) -> None:
        self.epochs = iter(progress(range(net.max_epochs), net.max_epochs, "Training", "epoch"))

    def on_epoch_begin(self, net: skorch.NeuralNet, *_: object, **__: object) -> None:
        next(self.epochs)
