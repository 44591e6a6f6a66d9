"""What tells whether something that was derived earlier may be used now."""

import torch
from torch import Tensor


def capturing() -> bool:
    """Whether the current stream is recording a CUDA graph."""
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def version(x: Tensor) -> int | None:
    """How often PyTorch has seen x change, or None if it does not count."""
    try:
        return x._version
    except RuntimeError:  # x was made under inference mode.
        return None
