"""Trains a network with skorch: seeded, class-balanced, and validated by patient."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import skorch
import torch
from skorch.callbacks import LRScheduler
from torch import Tensor, nn

from skradiomics._parallel import progress
from skradiomics._typing import Array
from skradiomics.deep.devices import Map, pick_device, reproducible
from skradiomics.deep.network import Network
from skradiomics.deep.schedule import Schedule
from skradiomics.scan.cache import Results

_PATIENCE = 3
_SETTLING_BATCHES = 32


class Examples(NamedTuple):
    """The samples of all patients, with each one's patient, and each patient's class from 0."""

    samples: Any
    patients: Array
    classes: Array


def start_network(network: Any, seed: int, pretrained: Path | None = None) -> Network:
    """Give a network its first weights. Global random states are neither used nor changed."""
    if pretrained is None:
        return network.initialize(torch.Generator().manual_seed(seed))
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        return network.load_pretrained(load_file(pretrained))
    except SafetensorError as error:
        raise ValueError(f"Cannot read the weights in {pretrained} ({error}). Download them again.") from None


def train(network: Network, examples: Examples, schedule: Schedule, device: str) -> Results:
    """Return the ``weights``, and as ``losses`` each epoch's training and validation loss."""
    rng = np.random.default_rng(schedule.seed)
    present = np.unique(examples.patients)
    held_out = np.isin(
        examples.patients, present[hold_out_patients(examples.classes[present], schedule.validation_fraction, rng)]
    )
    training = _Samples(examples, np.flatnonzero(~held_out))
    validation = _Samples(examples, np.flatnonzero(held_out)) if held_out.any() else None
    n_steps = schedule.max_epochs * -(-len(training) // schedule.batch_size)

    with reproducible() as spread:
        net = _Net(
            network,
            criterion=nn.CrossEntropyLoss,
            criterion__reduction="none",
            optimizer=torch.optim.Adam,
            optimizer__fused=True,
            lr=schedule.learning_rate,
            batch_size=schedule.batch_size,
            train_split=None,
            callbacks=[LRScheduler("CosineAnnealingLR", T_max=n_steps, step_every="batch", event_name=None)],
            device=pick_device(device),
            verbose=0,
        )
        net.spread, net.rng = spread if net.device == "cpu" else map, rng
        weights, losses = _run_epochs(net, training, validation, schedule.max_epochs)
    if not (np.isfinite(weights).all() and np.isfinite(losses[:, 0]).all()):
        raise ValueError(f"Training diverged. Lower learning_rate from {schedule.learning_rate:g}.")
    return {"weights": weights, "losses": losses.ravel().astype(np.float32)}


def _run_epochs(
    net: "_Net", training: "_Samples", validation: "_Samples | None", max_epochs: int
) -> tuple[Array, Array]:
    """Keep the weights of the last epoch or, with validation, of the best.

    skorch's own loop takes Ctrl-C for an early stop, and would hand a half-trained network to the cache.
    """
    net.initialize().notify("on_train_begin", X=training, y=None)
    network, losses, best = net.module_, np.full((max_epochs, 2), np.nan), 0
    weights = network.to_vector()
    for epoch in progress(range(max_epochs), max_epochs, "Training", "epoch"):
        net.fit_loop(training, epochs=1)
        losses[epoch, 0] = net.history[-1, "train_loss"]
        if validation is None and epoch + 1 < max_epochs:
            continue
        batches = zip(range(_SETTLING_BATCHES), net.get_iterator(training, training=True), strict=False)
        network.settle(samples.to(net.device) for _, (samples, _) in batches)
        if validation is not None:
            total = sum(
                net.validation_step(batch)["loss"].item() * len(batch[0]) for batch in net.get_iterator(validation)
            )
            losses[epoch, 1] = total / len(validation)
        if not losses[epoch, 1] >= losses[best, 1] or epoch == 0:
            weights, best = network.to_vector(), epoch
        elif epoch - best == _PATIENCE:
            return weights, losses[: epoch + 1]
    return weights, losses


def hold_out_patients(classes: Array, fraction: float, rng: np.random.Generator) -> Array:
    """Mark that share of each class's patients, rounded up, but never a whole class."""
    held_out = np.zeros(len(classes), dtype=bool)
    for label in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == label))
        held_out[members[: min(int(np.ceil(fraction * len(members))), len(members) - 1)]] = True
    return held_out


def balanced_weights(patients: Array, classes: Array) -> Array:
    """Sample weights of mean 1 under which all classes, and all patients of a class, weigh the same."""
    weights = 1 / np.bincount(patients)[patients]
    weights /= np.bincount(classes[patients], weights)[classes[patients]]
    return weights / weights.mean()


class _Samples(torch.utils.data.Dataset):
    """Some of the examples, fetched a batch at a time."""

    def __init__(self, examples: Examples, rows: Array) -> None:
        self._samples, self._rows = examples.samples, rows
        self._targets = torch.from_numpy(examples.classes[examples.patients[rows]].astype(np.int64))
        self._weights = torch.from_numpy(balanced_weights(examples.patients[rows], examples.classes)).float()

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, batch: Array) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        return torch.from_numpy(self._samples[self._rows[batch]]), (self._targets[batch], self._weights[batch])


class _Net(skorch.NeuralNet):
    """Splits each batch into fixed pieces for a pool of threads, and adds their gradients in order.

    Batches and pieces are cut evenly, so that none is left with a single sample.
    """

    spread: Map
    rng: np.random.Generator

    def get_iterator(self, dataset: _Samples, training: bool = False) -> Iterator[Any]:
        order = self.rng.permutation(len(dataset)) if training else np.arange(len(dataset))
        return (dataset[batch] for batch in np.array_split(order, -(-len(order) // self.batch_size)))

    def get_loss(self, y_pred: Tensor, y_true: Any, X: Any = None, training: bool = False) -> Tensor:
        targets, weights = (part.to(self.device) for part in y_true)
        return (self.criterion_(y_pred, targets) * weights).mean()

    def train_step_single(self, batch: Any, **fit_params: Any) -> dict[str, Any]:
        self._set_training(True)
        samples, (targets, weights) = batch
        parameters = list(self.module_.parameters())

        def differentiate(samples: Tensor, *truth: Tensor) -> tuple[Tensor, ...]:
            loss = self.get_loss(self.infer(samples), truth) * (len(samples) / len(targets))
            return loss.detach(), *torch.autograd.grad(loss, parameters)

        n_pieces = -(-len(samples) // self.module_.piece_size) if self.device == "cpu" else 1
        pieces = self.spread(differentiate, *(part.tensor_split(n_pieces) for part in (samples, targets, weights)))
        loss, *gradients = (sum(parts[1:], parts[0]) for parts in zip(*pieces, strict=True))
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
        return {"loss": loss, "y_pred": None}
