"""Where a program comes from, in a form that can travel to another machine."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from texc import _native

AnyPath = str | os.PathLike[str]
AnySource = AnyPath | bytes | Mapping[Any, Any]
Packed = bytes | dict[str, bytes]  # an expression, or a model's files by suffix

# More bytes than the library accepts, so that it refuses a file that is cut short here.
_PAST_ANY_PROGRAM = 128 << 20


class Source(Protocol):
    def read(self, options: "_native.Options") -> "_native.Program": ...
    def packed(self) -> Packed: ...


class Text:
    """An expression in memory."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def read(self, options: "_native.Options") -> "_native.Program":
        return _native.read_program(self.content, False, options)

    def packed(self) -> Packed:
        return self.content


class Model:
    """A model's files. They are large, so they are only copied when it is pickled."""

    def __init__(self, path: Path, mapping: Path | None) -> None:
        self.path, self.mapping = path, mapping
        self.stamps = self._stamps()

    def _files(self) -> dict[str, Path]:
        return {
            ".xml": self.path,
            ".bin": self.path.with_suffix(".bin"),
            ".mapping": self.mapping or self.path.with_suffix(".mapping"),
        }

    def _stamps(self) -> dict[str, tuple[int, int]]:
        found = {suffix: path.stat() for suffix, path in self._files().items() if path.exists()}
        return {suffix: (stat.st_size, stat.st_mtime_ns) for suffix, stat in found.items()}

    def _check_unchanged(self) -> None:
        if self._stamps() != self.stamps:
            raise RuntimeError(f"the files of {self.path} have changed since it was compiled")

    def read(self, options: "_native.Options") -> "_native.Program":
        self._check_unchanged()
        if self.mapping:
            _native.set_mapping(options, bytes(self.mapping))
        return _native.read_program(bytes(self.path), True, options)

    def packed(self) -> Packed:
        self._check_unchanged()
        files = self._files()
        return {suffix: files[suffix].read_bytes() for suffix in self.stamps}


class PackedModel:
    """The contents of a model's files, by suffix."""

    def __init__(self, contents: dict[str, bytes]) -> None:
        self.contents = contents

    def read(self, options: "_native.Options") -> "_native.Program":
        with tempfile.TemporaryDirectory() as folder:
            for suffix, content in self.contents.items():
                Path(folder, f"model{suffix}").write_bytes(content)
            return Model(Path(folder, "model.xml"), None).read(options)

    def packed(self) -> Packed:
        return self.contents


def unpacked(packed: Packed) -> Source:
    return Text(packed) if isinstance(packed, bytes) else PackedModel(packed)


def _is_path(string: str) -> bool:
    """Every program has one of these characters, and few paths do."""
    return not any(mark in string for mark in "={<\n") or os.path.exists(string)


def _is_xml(content: bytes) -> bool:
    byte_order_marks_and_blanks = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"
    return content.lstrip(byte_order_marks_and_blanks).startswith(b"<")


def source_from(source: AnySource, mapping: AnyPath | None) -> Source:
    """What `texc.compile` was given, told apart."""
    if isinstance(source, Mapping):
        return Text(json.dumps(dict(source)).encode())
    if isinstance(source, bytes):
        return Text(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path, text or a dict, not {type(source).__name__}")
    if isinstance(source, str) and not _is_path(source):
        return Text(source.encode())
    with open(source, "rb") as file:
        content = file.read(_PAST_ANY_PROGRAM)
    if _is_xml(content):
        return Model(Path(source).absolute(), Path(mapping).absolute() if mapping else None)
    return Text(content)
