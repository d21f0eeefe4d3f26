"""The output folder. Only files that fastreg wrote there are ever replaced or removed."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

RESULTS, PREVIOUS, PAGE, SUMMARY = "results.json", "results.previous.json", "index.html", "summary.md"
MANIFEST = ".fastreg-files"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        manifest = path / MANIFEST
        self.ours = set(manifest.read_text("utf-8").splitlines()) if manifest.is_file() else set()

    def refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.ours and os.path.lexists(self.path / name):
                raise ValueError(
                    f"{self.path / name} was not written by fastreg; move it, or choose another --out"
                )

    def write(self, files: dict[str, bytes], replacing: str | None = None) -> None:
        """All files are on disk before any takes its place. Ours in the subfolder `replacing` then go."""
        self.refuse_foreign(files)
        self.path.mkdir(parents=True, exist_ok=True)
        present = self.path.glob(f"{replacing}*") if replacing else ()
        stale = {path.relative_to(self.path).as_posix() for path in present} & (self.ours - set(files))
        kept = {name for name in self.ours - stale if (self.path / name).exists()}
        self.ours = kept | set(files)
        files = {MANIFEST: "".join(f"{name}\n" for name in sorted(self.ours)).encode()} | files
        with tempfile.TemporaryDirectory(dir=self.path, prefix=".writing-") as staging:
            for index, content in enumerate(files.values()):
                Path(staging, str(index)).write_bytes(content)
            for index, name in enumerate(files):
                (self.path / name).parent.mkdir(exist_ok=True)
                Path(staging, str(index)).replace(self.path / name)
        for name in stale:
            (self.path / name).unlink()


def check_folder(path: Path, with_results: bool = True) -> None:
    """Refuse now, and not after minutes of measuring, a folder that cannot take a report."""
    existing = next(place for place in (path, *path.absolute().parents) if os.path.lexists(place))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise ValueError(f"{existing} is not a folder that can be written to; choose another --out")
    blocked = ["plots"] * (path / "plots").is_file()
    Folder(path).refuse_foreign([PAGE, SUMMARY, *blocked, *[RESULTS, PREVIOUS] * with_results])
