import os
from pathlib import Path

import pytest

from fastreg.bench.folder import MANIFEST, Folder, check_folder

FILES = {"index.html": b"page", "summary.md": b"summary", "results.json": b"{}", "plots/a.svg": b"plot"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def out(tmp_path):
    Folder(tmp_path).write(FILES)
    return tmp_path


def test_only_fastregs_own_files_are_replaced_or_removed(out):
    Folder(out).write({"plots/edited.svg": b"plot"})
    mine = dict.fromkeys(("notes.txt", "plots/mine.svg", "plots/edited.svg"), b"mine")
    for name, content in mine.items():
        (out / name).write_bytes(content)
    new = {"index.html": b"new", "plots/b.svg": b"new"}
    Folder(out).write(new, replacing="plots/")
    assert contents(out) == {"summary.md": b"summary", "results.json": b"{}"} | mine | new


@pytest.mark.parametrize("name", ["index.html", "results.json", "summary.md"])
@pytest.mark.parametrize("after_a_report", [False, True])
def test_a_users_file_is_never_overwritten(tmp_path, name, after_a_report):
    if after_a_report:
        Folder(tmp_path).write(FILES)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    for attempt in (lambda: check_folder(tmp_path), lambda: Folder(tmp_path).write(FILES)):
        with pytest.raises(ValueError, match=f"{name} was not written by fastreg"):
            attempt()
    assert contents(tmp_path) == before


def test_a_folder_of_the_first_release_is_reused_unless_edited(out):
    (out / MANIFEST).write_text("\n".join(FILES))
    check_folder(out)
    later = (out / MANIFEST).stat().st_mtime + 60
    os.utime(out / "summary.md", (later, later))
    with pytest.raises(ValueError, match=r"summary\.md"):
        check_folder(out)


def failing_on(marker, action):
    def fail(path, argument):
        if marker in str(argument):
            raise OSError("No space left on device")
        return action(path, argument)

    return fail


def test_a_full_disk_leaves_the_earlier_report_whole(out, monkeypatch):
    monkeypatch.setattr(Path, "write_bytes", failing_on("second", Path.write_bytes))
    with pytest.raises(OSError, match="No space"):
        Folder(out).write({"index.html": b"first", "summary.md": b"second"})
    assert contents(out) == FILES


def test_a_crash_between_two_files_leaves_a_folder_that_can_be_reused(out, monkeypatch):
    new = {"index.html": b"first", "summary.md": b"second"}
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(Path, "replace", failing_on("summary.md", Path.replace))
        Folder(out).write(new)
    Folder(out).write(new)
    assert contents(out) == FILES | new
