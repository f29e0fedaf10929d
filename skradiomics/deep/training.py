"""Trains a classifier with skorch: seeded, class-balanced, and validated by patient."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import skorch
import torch
from skorch.callbacks import LRScheduler
from skorch.helper import predefined_split
from torch import Tensor, nn

from skradiomics.deep.devices import pick_device, reproducible
from skradiomics.deep.schedule import Schedule
from skradiomics.scan.runner import progress
from skradiomics.volume import Array

_PATIENCE = 3
_SHARD = 8
"""Samples per piece of a batch on a CPU: few enough for their activations to stay in cache."""


class Examples(NamedTuple):
    """The samples of all patients in one array, with each one's patient, and each patient's class."""

    samples: Any
    patients: Array
    classes: Array


class Trained(NamedTuple):
    weights: Array
    losses: Array
    """Per epoch, the training loss and the validation loss, which is NaN without validation."""


def train(
    build: Callable[[torch.Generator], nn.Module],
    examples: Examples,
    schedule: Schedule,
    seed: int,
    device: str,
) -> Trained:
    """Train the network that ``build`` makes. Global random states are neither used nor changed."""
    module = build(torch.Generator().manual_seed(seed))
    rng = np.random.default_rng(seed)
    held_out = hold_out_patients(examples.classes, schedule.validation_fraction, rng)[examples.patients]
    training = _Samples(examples, np.flatnonzero(~held_out))
    validation = _Samples(examples, np.flatnonzero(held_out)) if held_out.any() else None
    n_steps = schedule.max_epochs * -(-len(training) // schedule.batch_size)

    with reproducible() as n_threads, ThreadPoolExecutor(n_threads) as pool:
        net = _Net(
            module,
            criterion=nn.CrossEntropyLoss,
            criterion__reduction="none",
            optimizer=torch.optim.Adam,
            optimizer__fused=True,
            lr=schedule.learning_rate,
            batch_size=schedule.batch_size,
            train_split=validation and predefined_split(validation),
            callbacks=[LRScheduler("CosineAnnealingLR", T_max=n_steps, step_every="batch", event_name=None)],
            device=pick_device(device),
            verbose=0,
        )
        net.pool, net.rng = pool, rng
        weights = _run_epochs(net, training, schedule.max_epochs)
    losses = [(epoch["train_loss"], epoch.get("valid_loss", np.nan)) for epoch in net.history]
    if not (np.isfinite(weights).all() and np.isfinite([loss for loss, _ in losses]).all()):
        raise ValueError(f"Training diverged. Lower learning_rate from {schedule.learning_rate:g}.")
    return Trained(weights, np.reshape(losses, (-1, 2)))


def _run_epochs(net: "_Net", training: "_Samples", max_epochs: int) -> Array:
    """Return the weights of the last epoch or, with validation, of the best.

    skorch's own loop takes Ctrl-C for an early stop, and would hand a half-trained network to the cache.
    """

    def current_weights() -> Array:
        return nn.utils.parameters_to_vector(net.module_.parameters()).detach().cpu().numpy()

    net.initialize().notify("on_train_begin", X=training, y=None)
    weights, n_worse = current_weights(), 0
    for _ in progress(range(max_epochs), max_epochs, "Training", "epoch"):
        net.fit_loop(training, epochs=1)
        if net.history[-1].get("valid_loss_best", True):
            weights, n_worse = current_weights(), 0
        elif (n_worse := n_worse + 1) == _PATIENCE:
            break
    return weights


def hold_out_patients(classes: Array, fraction: float, rng: np.random.Generator) -> Array:
    """Mark that share of each class's patients, rounded up, but never a whole class."""
    held_out = np.zeros(len(classes), dtype=bool)
    for label in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == label))
        held_out[members[: min(int(np.ceil(fraction * len(members))), len(members) - 1)]] = True
    return held_out


def balanced_weights(patients: Array, classes: Array) -> Array:
    """Sample weights of mean 1 under which all classes, and all patients of a class, weigh the same."""
    _, patient, n_samples = np.unique(patients, return_inverse=True, return_counts=True)
    weights = 1 / n_samples[patient]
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
        return torch.from_numpy(self._samples[self._rows[batch]]), (
            self._targets[batch],
            self._weights[batch],
        )


class _Net(skorch.NeuralNet):
    """Splits each batch into fixed pieces for a pool of threads, and adds their gradients in order."""

    pool: ThreadPoolExecutor
    rng: np.random.Generator

    def get_iterator(self, dataset: _Samples, training: bool = False) -> Iterator[Any]:
        order = self.rng.permutation(len(dataset)) if training else np.arange(len(dataset))
        batches = np.split(order, range(self.batch_size, len(order), self.batch_size))
        return (dataset[batch] for batch in batches)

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

        size = _SHARD if self.device == "cpu" else len(samples)
        pieces = self.pool.map(differentiate, samples.split(size), targets.split(size), weights.split(size))
        loss, *gradients = (sum(parts[1:], parts[0]) for parts in zip(*pieces, strict=True))
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
        return {"loss": loss, "y_pred": None}
