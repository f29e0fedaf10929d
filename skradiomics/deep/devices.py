"""Where torch computes, and how exactly."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


def pick_device(device: str) -> str:
    """Resolve ``"auto"`` on the machine that is about to compute."""
    if device != "auto":
        return device
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_room(device: str, n_bytes: int) -> bool:
    """Whether a GPU can hold so much, and still leave most of its memory to the network."""
    if torch.device(device).type != "cuda":
        return False
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return n_bytes < free_bytes / 3


@contextmanager
def repeatable(device: str) -> Iterator[None]:
    """Have a GPU use repeatable algorithms in full single precision. A CPU needs no setting for that.

    One setting at a time, since ``cudnn.flags`` raises once a user has touched ``fp32_precision``.
    """
    with ExitStack() as restore:
        if torch.device(device).type == "cuda":
            cudnn: Any = torch.backends.cudnn  # Its settings are hidden from type checkers.
            wanted = [
                (cudnn, "benchmark", False),
                (cudnn, "deterministic", True),
                (cudnn.conv, "fp32_precision", "ieee"),
            ]
            for owner, name, value in wanted:
                restore.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
        yield
