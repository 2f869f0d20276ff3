"""Noticing that a model's parameters have changed, at a small cost for each call.

A tensor's version misses a write through `tensor.data`, so its memory is watched too.

- Memory that PyTorch owns is marked copy-on-write, with no other owner. Whatever next asks to write
  to it takes the mark off, and copies nothing. What has asked already would not ask again, so
  memory that is lent to NumPy or through DLPack is not watched. A bare address leaves no trace, so
  a few words of each tensor are compared too.
- A privately mapped file, as `transformers` loads, is copy-on-write for Linux, which says what
  pages it has copied, and when the file was last written.

Other memory cannot be watched: NumPy or another process may write to it at any time.
"""

import ctypes
import gc
import hashlib
import mmap
import os
import resource
import threading
import weakref
from collections.abc import Collection, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch

from texc._types import Array
from texc.torch._launch import address_of, array_on, is_copy_on_write

_SWAPPED, _PRESENT = 0b010, 0b100  # the top of a page's entry in pagemap, unless it is a file's
_PROBES = 8  # words of each tensor

_version = attrgetter("_version")
_watches: "weakref.WeakSet[Watch]" = weakref.WeakSet()
_lock = threading.Lock()


def _is_lent_to_numpy(tensor: torch.Tensor) -> bool:
    """`numpy()` fixes the size of a storage for good, and holds it while the array lives."""
    storage = tensor.untyped_storage()
    owners = tensor, storage
    return not storage.resizable() and torch._C._storage_Use_Count(storage._cdata) > len(owners)


def _storage_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _accumulator(tensor: torch.Tensor) -> object:
    """Of its gradient, or None. A kept loss keeps one alive, so it is made, and can be counted."""
    with torch.inference_mode(False), torch.enable_grad():
        node = tensor.view_as(tensor).grad_fn if tensor.is_leaf else None
    return node and node.next_functions[0][0]


def _holders(tensor: Any) -> int:
    return int(tensor._use_count() + torch._C._storage_Use_Count(_storage_of(tensor)))


def _maybe_exported(tensors: Sequence[torch.Tensor]) -> set[int]:
    """Their storages that anything holds but Python's own tensors, as a DLPack export does."""
    aliases: dict[int, dict[int, torch.Tensor]] = {}
    for tensor in tensors:
        aliases.setdefault(_storage_of(tensor), {})[tensor._cdata] = tensor

    def has_others(storage: int) -> bool:  # the storage's Python object holds it too
        return torch._C._storage_Use_Count(storage) > len(aliases[storage]) + 1

    def is_held(storage: int) -> bool:  # a view holds its base, and an accumulator its tensor
        own: Collection[Any] = aliases[storage].values()
        accumulators = list(filter(None, map(_accumulator, own)))
        known = len(accumulators) + sum(1 + each._is_view() for each in own)
        return bool(sum(each._use_count() for each in own) > known)

    if any(map(has_others, aliases)):  # such as a state_dict
        for each in gc.get_referrers(torch.Tensor, torch.nn.Parameter):
            if type(each) in (torch.Tensor, torch.nn.Parameter):
                with suppress(RuntimeError):  # it has no storage
                    aliases.get(_storage_of(each), {})[each._cdata] = each
    return {storage for storage in aliases if has_others(storage) or is_held(storage)}


def _mark(tensor: torch.Tensor) -> bool:
    if _is_lent_to_numpy(tensor):
        return False
    with suppress(RuntimeError):
        torch._lazy_clone(tensor.detach())
    return is_copy_on_write(tensor)


def _pages_of(tensor: torch.Tensor) -> range:
    start = address_of(tensor)
    return range(start // mmap.PAGESIZE, -(-(start + array_on(tensor).nbytes) // mmap.PAGESIZE))


def _private_files() -> dict[range, bytes]:
    """The path of each, by its pages."""
    found = {}
    with suppress(OSError):
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            addresses, permissions, _, _, inode, *path = line.split(maxsplit=5)
            if permissions.endswith(b"p") and int(inode):
                pages = range(*(int(a, 16) // mmap.PAGESIZE for a in addresses.split(b"-")))
                found[pages] = b"".join(path)
    return found


def _stamp(path: bytes) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_ctime_ns
    return None


def _are_written(pages: range) -> Array:
    """For each page of a private file. They all count as written if Linux does not say."""
    with suppress(OSError), open("/proc/self/pagemap", "rb", buffering=0) as file:
        entries = np.frombuffer(os.pread(file.fileno(), 8 * len(pages), 8 * pages.start), np.uint64)
        if len(entries) == len(pages):
            flags = entries >> 61
            written: Array = (flags == _SWAPPED) | (flags == _PRESENT)
            return written
    return np.ones(len(pages), bool)


def _page_faults() -> tuple[int, int]:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return os.getpid(), usage.ru_minflt + usage.ru_majflt


class _Mapped:
    """Of some tensors, by position, those in private files whose pages have not been written."""

    def __init__(self, tensors: dict[int, torch.Tensor]) -> None:
        self.positions: list[int] = []
        self._faults = _page_faults()
        self._written: dict[range, Array] = {}
        self._stamps: dict[bytes, tuple[int, ...]] = {}
        pages = {position: _pages_of(t) for position, t in tensors.items() if t.numel()}
        for file, path in _private_files().items() if pages else ():
            inside = {at: own for at, own in pages.items() if own[0] in file and own[-1] in file}
            if inside and (stamp := _stamp(path)):
                self._stamps[path] = stamp
                first = min(own.start for own in inside.values())
                span = range(first, max(own.stop for own in inside.values()))
                written = self._written[span] = _are_written(span)
                self.positions += [
                    position
                    for position, own in inside.items()
                    if not written[own.start - first : own.stop - first].any()
                ]

    def are_unchanged(self) -> bool:
        """The first write to a page is a fault, and counting those is quicker than looking."""
        if any(_stamp(path) != stamp for path, stamp in self._stamps.items()):
            return False
        if not self.positions or (faults := _page_faults()) == self._faults:
            return True
        if any((_are_written(span) != before).any() for span, before in self._written.items()):
            return False
        self._faults = faults
        return True


class _Sample:
    """Words that are spread over each of some tensors, which must outlive any use of it."""

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        spans = [(address_of(each), array_on(each).nbytes // 4) for each in tensors]
        starts, words = np.array([span for span in spans if span[1]], np.int64).reshape(-1, 2).T
        addresses = (starts + 4 * ((words - 1) * np.c_[:_PROBES] // (_PROBES - 1))).ravel()
        first, last = (int(addresses.min()), int(addresses.max())) if len(addresses) else (0, 0)
        memory = (ctypes.c_char * (last - first + 4)).from_address(first)
        self._memory: Array = np.ndarray(last - first + 1, np.uint32, memory, strides=1)
        self._offsets = addresses - first
        self._words = self._memory[self._offsets].tobytes()

    def is_unchanged(self) -> bool:
        return bool(self._memory[self._offsets].tobytes() == self._words)


def _versions(tensors: Sequence[torch.Tensor]) -> list[int]:
    try:
        return list(map(_version, tensors))
    except RuntimeError:
        return [tensor._version for tensor in tensors if not tensor.is_inference()]


class Watch:
    """Tells whether anything may have written to some tensors since it was made.

    Attributes:
        positions: Of the tensors that can be watched. It says nothing of the others.
    """

    _storages: set[int]  # that it has marked
    _is_alarmed = False
    _sample: _Sample | None = None  # once it is settled

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        self._held: dict[int, int] = {}  # by position, the holders of what may be exported
        storages = list(map(_storage_of, tensors))
        with _lock:
            bare = {s for s, t in zip(storages, tensors, strict=True) if not is_copy_on_write(t)}
            for other in _watches:  # they must not take the new marks for their own
                other._is_alarmed |= not bare.isdisjoint(other._storages)
            marked = {position for position, tensor in enumerate(tensors) if _mark(tensor)}
            self._storages = {storages[position] for position in marked}
            _watches.add(self)
        self._mapped = _Mapped({at: t for at, t in enumerate(tensors) if at not in marked})
        self._watch(tensors, marked)

    def _watch(self, tensors: Sequence[torch.Tensor], marked: set[int]) -> None:
        self._marked = marked
        self.positions = sorted([*marked, *self._mapped.positions])
        self._marks = [position in marked for position in self.positions]
        self._versions = _versions([tensors[position] for position in self.positions])

    def is_quiet(self, tensors: Sequence[torch.Tensor]) -> bool:
        """`tensors` must lie where those did that it was made with."""
        watched = [tensors[position] for position in self.positions]
        return (
            list(map(is_copy_on_write, watched)) == self._marks
            and _versions(watched) == self._versions
            and not self._is_alarmed
            and self._mapped.are_unchanged()
            and all(_holders(tensors[at]) >= count for at, count in self._held.items())
            and (not self._sample or self._sample.is_unchanged())
        )

    def settle(self, tensors: Sequence[torch.Tensor]) -> bytes:
        """The slow part, for before packing. Gives a digest of which are watched, with values."""
        exported = _maybe_exported([tensors[position] for position in self._marked])
        held = {at for at in self._marked if _storage_of(tensors[at]) in exported}
        self._held = {position: _holders(tensors[position]) for position in held}
        self._watch(tensors, self._marked - held)
        self._sample = _Sample([tensors[position] for position in self.positions])
        hashed = hashlib.sha256(repr(self.positions).encode())
        for position in self.positions:
            hashed.update(array_on(tensors[position]).reshape(-1).view(np.uint8).data)
        return hashed.digest()
