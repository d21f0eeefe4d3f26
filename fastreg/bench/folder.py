"""The output folder. A file there is replaced or removed only while it holds what fastreg wrote."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

RESULTS, PREVIOUS, PAGE, SUMMARY = "results.json", "results.previous.json", "index.html", "summary.md"
MANIFEST = ".fastreg-files"
WRITING_SECONDS = 2


def _line(name: str, content: bytes) -> str:
    """A line of the manifest, in the form that `sha256sum` prints."""
    return f"{hashlib.sha256(content).hexdigest()}  {name}"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        manifest = path / MANIFEST
        lines = manifest.read_text("utf-8", "replace").splitlines() if manifest.is_file() else []
        self.ours: dict[str, str] = {}  # the manifest's line for each file that is still as it was written
        for line in lines:
            name = re.sub(r"^[0-9a-f]{64}  ", "", line)
            file = path / name
            if file.is_symlink() or not file.is_file():
                continue
            present = _line(name, file.read_bytes())
            # The first release listed names alone. Such a file is untouched if it is no newer than the list.
            untouched = line == name and file.stat().st_mtime < manifest.stat().st_mtime + WRITING_SECONDS
            if line == present or untouched:
                self.ours[name] = present

    def refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.ours and os.path.lexists(self.path / name):
                raise ValueError(
                    f"{self.path / name} was not written by fastreg, or has been changed since; "
                    "move it, or choose another --out"
                )

    def write(self, files: dict[str, bytes], replacing: str | None = None) -> None:
        """All files are on disk before any takes its place. Ours in the subfolder `replacing` then go."""
        self.refuse_foreign(files)
        self.path.mkdir(parents=True, exist_ok=True)
        present = self.path.glob(f"{replacing}*") if replacing else ()
        stale = {path.relative_to(self.path).as_posix() for path in present} & (set(self.ours) - set(files))
        after = {name: line for name, line in self.ours.items() if name not in stale}
        after |= {name: _line(name, content) for name, content in files.items()}

        # While files are being moved, the manifest vouches for the old and the new, in case of a crash.
        during = "\n".join([*self.ours.values(), *after.values()])
        final = "".join(f"{after[name]}\n" for name in sorted(after))
        moves = [(MANIFEST, during.encode()), *files.items(), (MANIFEST, final.encode())]
        with tempfile.TemporaryDirectory(dir=self.path, prefix=".writing-") as staging:
            for index, (_, content) in enumerate(moves):
                Path(staging, str(index)).write_bytes(content)
            for index, (name, _) in enumerate(moves):
                (self.path / name).parent.mkdir(exist_ok=True)
                Path(staging, str(index)).replace(self.path / name)
        for name in stale:
            (self.path / name).unlink()
        self.ours = after


def check_folder(path: Path, with_results: bool = True) -> None:
    """Refuse now, and not after minutes of measuring, a folder that cannot take a report."""
    existing = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise ValueError(f"{existing} is not a folder that can be written to; choose another --out")
    names = [PAGE, SUMMARY]
    if with_results:
        names += [RESULTS, PREVIOUS]
    if (path / "plots").is_file():
        names.append("plots")
    Folder(path).refuse_foreign(names)
