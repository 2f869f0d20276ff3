"""From whatever the caller passed to NumPy arrays, with errors that name the argument."""

from typing import Any

import numpy as np

from texc._types import Array, Tensor

_DLPACK_CPU = 1


def view(value: Any, label: str) -> Array:
    """`value` as an array, on the same memory if it has any."""
    try:
        if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
            return np.asarray(value)
        if value.__dlpack_device__()[0] != _DLPACK_CPU:
            raise BufferError("it is not in the CPU's memory")
        if hasattr(value, "is_neg") and value.is_neg():  # PyTorch would export it without the sign
            raise BufferError("it is negated lazily; use resolve_neg()")
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as cause:
        raise TypeError(f"{label} cannot be used as an array: {cause}") from cause


def _check(array: Array, tensor: Tensor, label: str) -> None:
    if array.dtype.newbyteorder("=") != tensor.dtype:
        raise TypeError(f"{label} has elements of type {array.dtype}, expected {tensor.dtype}")
    if array.shape != tensor.shape:
        raise ValueError(f"{label} has shape {array.shape}, expected {tensor.shape}")


def readable(value: Any, tensor: Tensor) -> Array:
    """`value` as the kernel reads it: row-major, aligned and in this machine's byte order."""
    label = f"input {tensor.name!r}"
    array = view(value, label)
    has_no_type = type(value) in (int, float, list, tuple)
    if has_no_type and (array.size == 0 or np.can_cast(array.dtype, tensor.dtype, "same_kind")):
        try:
            array = np.asarray(value, tensor.dtype)
        except OverflowError as cause:
            raise ValueError(f"{label} does not fit in {tensor.dtype}: {cause}") from cause
    _check(array, tensor, label)
    return np.require(array, tensor.dtype, ("C", "A"))


def writable(value: Any, tensor: Tensor) -> Array:
    """An array of any layout on the memory of `value`."""
    label = f"output {tensor.name!r}"
    array = view(value, label)
    if array is not value and array.base is None:
        raise TypeError(f"{label} must be an array, not {type(value).__name__}")
    _check(array, tensor, label)
    if not array.flags.writeable:
        raise ValueError(f"{label} is read-only")
    return array
