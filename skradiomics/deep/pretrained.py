"""Finds pretrained weights."""

from pathlib import Path

from skradiomics._typing import FilePath

_REPOSITORY = "timm/resnet18.a1_in1k"
_FILE = "model.safetensors"
_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
"""Pinned, so that an update of the repository cannot change anyone's features."""


def locate_weights(weights: FilePath) -> Path:
    """Find the file for ``"imagenet"``, which is downloaded once, or for a path."""
    if weights != "imagenet":
        path = Path(weights).expanduser()
        if not path.is_file() or path.suffix != ".safetensors":
            raise ValueError(f'weights must be "imagenet" or an existing .safetensors file; got {str(weights)!r}.')
        return path

    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(_REPOSITORY, _FILE, revision=_REVISION)
        if isinstance(cached, str):
            return Path(cached)
        return Path(huggingface_hub.hf_hub_download(_REPOSITORY, _FILE, revision=_REVISION))
    except Exception as error:  # Its HTTP client has errors of its own.
        raise OSError(
            f"Cannot download the ImageNet weights ({type(error).__name__}). On a machine with a network, save "
            f"https://huggingface.co/{_REPOSITORY}/resolve/{_REVISION}/{_FILE}, copy it to any folder here, and pass "
            f'weights="that/folder/{_FILE}".'
        ) from error
