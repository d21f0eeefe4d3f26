from fastreg.bench.gate.checkout import check_out


def files(side):
    return {str(p.relative_to(side.root)): p.read_text() for p in side.root.rglob("*") if p.is_file()}


def test_both_sides_are_copied_and_the_repository_is_only_read(repository, tmp_path):
    rules = {".gitignore": "ignored\n", ".gitattributes": "kept export-ignore\n"}
    committed = rules | {"kept": "1", "edited": "1", "staged": "1", "deleted": "1"}
    repository.commit(committed)
    repository.write({"edited": "2", "staged": "2", "new/ü file": "2", "ignored": "2"})
    repository.git("add", "staged")
    (repository.path / "deleted").unlink()
    before = repository.contents()

    base, head = (check_out(repository.path, revision, "side", tmp_path) for revision in ("HEAD", None))

    assert files(base) == committed
    assert files(head) == rules | {"kept": "1", "edited": "2", "staged": "2", "new/ü file": "2"}
    assert repository.contents() == before


def test_a_copy_is_reused_until_any_file_changes(repository):
    repository.commit({"a": "1"})
    store = repository.path / "cache"
    store.mkdir()
    first = check_out(repository.path, None, "head", store)
    (first.root / "compiled").write_text("kernel")
    assert "compiled" in files(check_out(repository.path, None, "head", store))
    assert files(check_out(repository.path, "HEAD", "base", store)) == {"a": "1"}
    repository.write({"a": "2"})
    assert files(check_out(repository.path, None, "head", store)) == {"a": "2"}


def test_a_submodule_is_copied_at_the_commit_that_each_side_names(repository, tmp_path):
    library = type(repository)(repository.path / "library")
    library.commit({"a": "1"})
    repository.commit({"b": "1"})
    library.commit({"a": "2"})
    sides = (check_out(repository.path, revision, "side", tmp_path) for revision in ("HEAD", None))
    assert [files(side)["library/a"] for side in sides] == ["1", "2"]
