"""Compiles kernels."""

import functools
import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult


@functools.cache
def source_digest(*words: bytes) -> str:
    """Hash the package's source, which unlike its version also tells two commits apart.

    With ``words``, only the files that contain one of them count.
    """
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        content = path.read_bytes()
        if not words or any(word in content for word in words):
            digest.update(content)
    return digest.hexdigest()


class _MendingCache(FunctionCache):
    """Numba's cache, which starts afresh where a full disk or a power cut has left one of its files unreadable."""

    def load_overload(self, sig: tuple[numba.types.Type, ...], target_context: BaseContext) -> CompileResult | None:
        try:
            return super().load_overload(sig, target_context)
        except (EOFError, pickle.UnpicklingError):
            self.flush()
            return None


def kernel(function: Callable[..., Any] | None = None, *, any_order: bool = False, brief: bool = False) -> Any:
    """Compile on first use, keep the machine code on disk, and run without the GIL.

    A ``brief`` kernel keeps the GIL, which would take longer to get back than the kernel runs.
    ``any_order`` lets sums of floats be vectorised. Their order then depends on their length alone.
    """
    if function is None:
        return functools.partial(kernel, any_order=any_order, brief=brief)
    # Numba names the stored code after the function, and would miss an edit to a kernel that it calls in another file.
    function.__qualname__ += "_" + source_digest(b"@kernel", b"intrinsic")[:8]
    options: dict[str, Any] = {
        "nogil": not brief,
        "error_model": "numpy",  # Division by 0 gives infinity or NaN, and needs no check.
        "fastmath": {"reassoc"} if any_order else set(),
    }
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache folder can be written to.
        compiled._cache = _MendingCache(function)  # Where cache=True puts Numba's own.
    return compiled
