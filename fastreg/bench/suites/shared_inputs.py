"""Inputs in a file that both sides of the gate map, so that they read the very same pages."""

import hashlib
import mmap
import os
import pickle
from pathlib import Path
from typing import Any

from fastreg.bench.cases import Workload

ALIGNMENT = 64  # bytes, a cache line


class SharedInputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.mapped: dict[Workload, tuple[Any, ...]] = {}

    def _paths(self, workload: Workload) -> tuple[Path, Path]:
        """The file of the arrays' bytes, and that of everything else."""
        stem = self.folder / hashlib.sha256(repr(workload).encode()).hexdigest()[:16]
        return stem.with_suffix(".arrays"), stem.with_suffix(".layout")

    def write(self, workload: Workload, inputs: tuple[Any, ...]) -> None:
        """Only the first side to ask writes."""
        arrays, layout = self._paths(workload)
        try:
            file = arrays.open("xb")
        except FileExistsError:
            return
        buffers: list[pickle.PickleBuffer] = []
        skeleton, spans = pickle.dumps(inputs, protocol=5, buffer_callback=buffers.append), []
        with file:
            for buffer in buffers:
                start = file.tell()
                spans.append((start, start + file.write(buffer.raw())))
                file.write(bytes(ALIGNMENT - file.tell() % ALIGNMENT))
        if spans:
            draft = layout.with_suffix(".draft")
            draft.write_bytes(pickle.dumps((skeleton, spans)))
            os.replace(draft, layout)

    def read(self, workload: Workload) -> tuple[Any, ...] | None:
        """None if they were never written. A change to them stays private to this process."""
        arrays, layout = self._paths(workload)
        if workload not in self.mapped and layout.exists():
            skeleton, spans = pickle.loads(layout.read_bytes())
            with arrays.open("rb") as file:
                pages = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
            self.mapped[workload] = pickle.loads(skeleton, buffers=[pages[a:b] for a, b in spans])
        return self.mapped.get(workload)
