"""Send an object to a child process with its arrays in a mapped file, not through a pipe."""

import mmap
import pickle
from pathlib import Path
from typing import Any, BinaryIO

import cloudpickle

Parcel = tuple[bytes, list[tuple[int, int]]]  # the pickle, and where its arrays lie in the file

ALIGNMENT = 64


def pack(content: Any, file: BinaryIO) -> Parcel:
    """Overwrites the arrays of the parcel before."""
    spans: list[tuple[int, int]] = []

    def write(buffer: pickle.PickleBuffer) -> None:
        start = -(-spans[-1][1] // ALIGNMENT) * ALIGNMENT if spans else 0
        file.seek(start)
        spans.append((start, start + file.write(buffer.raw())))

    message = cloudpickle.dumps(content, protocol=5, buffer_callback=write)
    file.flush()
    return message, spans


class Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._mapped = path, memoryview(bytearray())

    def unpack(self, parcel: Parcel) -> Any:
        message, spans = parcel
        if max((end for start, end in spans if end > start), default=0) > len(self._mapped):
            with self._path.open("r+b") as file:
                self._mapped = memoryview(mmap.mmap(file.fileno(), 0))
        return pickle.loads(message, buffers=[self._mapped[start:end] for start, end in spans])
