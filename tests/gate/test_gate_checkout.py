import pytest

from fastreg.bench.gate.checkout import CannotJudge, SuiteFiles, check_out, refuse_unfetched
from fastreg.bench.git import find_repository, path_within
from fastreg.bench.suites.finding import ASV, OBJECTS, PYTEST, FoundSuite
from fastreg.bench.worker.settings import SuiteSource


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


def test_a_hooks_variables_do_not_redirect_git(repository, tmp_path, monkeypatch):
    repository.commit({"src/a": "1"})
    tree = tmp_path / "tree"
    repository.git("worktree", "add", "-q", str(tree))
    (tree / "src" / "a").write_text("2")
    monkeypatch.setenv("GIT_DIR", str(repository.path / ".git" / "worktrees" / "tree"))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    found = find_repository(tree / "src" / "a")
    sides = (check_out(found, revision, "side", tmp_path) for revision in ("HEAD", None))
    assert (found, [files(side) for side in sides]) == (tree, [{"src/a": "1"}, {"src/a": "2"}])


@pytest.mark.parametrize("destination", ["{root}/code", "../a project/code", "{root}/../alias/code", "code"])
def test_a_link_into_the_repository_leads_into_the_copy(repository, tmp_path, destination):
    (tmp_path / "alias").symlink_to(repository.path)
    (repository.path / "link").symlink_to(destination.format(root=repository.path))
    repository.commit({"code/a": "1"})
    repository.write({"code/a": "2"})
    (store := tmp_path / "deep" / "store").mkdir(parents=True)
    sides = (check_out(repository.path, revision, "side", store) for revision in ("HEAD", None))
    assert [(side.root / "link" / "a").read_text() for side in sides] == ["1", "2"]


def test_a_link_to_data_outside_the_revision_keeps_working(repository, tmp_path):
    (tmp_path / "outside").write_text("far")
    (repository.path / "far").symlink_to("../outside")
    (repository.path / "near").symlink_to("ignored")
    repository.commit({".gitignore": "ignored", "ignored": "near"})
    (store := tmp_path / "store").mkdir()
    assert files(check_out(repository.path, "HEAD", "base", store)) == {
        ".gitignore": "ignored",
        "far": "far",
        "near": "near",
    }


def test_a_named_link_is_not_followed_since_another_revision_may_point_it_elsewhere(repository):
    repository.write({"slow.py": ""})
    (repository.path / "fit.py").symlink_to("slow.py")
    assert str(path_within(repository.path, repository.path / "fit.py")) == "fit.py"


@pytest.mark.parametrize("change", ["mv old new", "rm -q old"])
def test_a_moved_or_removed_submodule_is_still_in_the_base(repository, tmp_path, change):
    library = type(repository)(tmp_path / "library")
    library.commit({"a": "1"})
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "old")
    repository.commit({})
    repository.git(*change.split())
    base, head = (check_out(repository.path, revision, "side", tmp_path) for revision in ("HEAD", None))
    assert (files(base)["old/a"], "new/a" in files(head)) == ("1", change == "mv old new")


def test_a_submodule_that_was_never_fetched_is_refused_if_the_sides_differ_in_it(repository, tmp_path):
    (repository.path / "library").mkdir()
    for pinned in ("1" * 40, "2" * 40):
        repository.git("update-index", "--add", "--cacheinfo", f"160000,{pinned},library")
        repository.git("commit", "-qm", "Pin")
    old, new, tree = (check_out(repository.path, each, "side", tmp_path) for each in ("HEAD~", "HEAD", None))
    refuse_unfetched(new, tree)
    with pytest.raises(CannotJudge, match="commit 11111111 of the submodule library"):
        refuse_unfetched(old, tree)


@pytest.mark.parametrize(
    ("adapter", "path", "owned"),
    [
        (OBJECTS, "tests/speed/test_a.py", "tests/speed/test_a.py"),
        (ASV, "tests/speed", "tests/speed/test_a.py"),
        (PYTEST, "tests/speed", "conftest.py tests/helper.py tests/speed/test_a.py"),
        (PYTEST, ".", "conftest.py tests/speed/test_a.py"),
    ],
)
def test_the_base_gets_the_heads_suite_and_none_of_its_code(repository, tmp_path, adapter, path, owned):
    names = ["conftest.py", "mine/core.py", "tests/helper.py", "tests/speed/test_a.py"]
    repository.commit(dict.fromkeys(names, "old"))
    repository.write(dict.fromkeys(names, "new"))
    head = check_out(repository.path, None, "head", tmp_path)
    suite = SuiteFiles(head, FoundSuite(SuiteSource(adapter, path)).owns)
    base = check_out(repository.path, "HEAD", "base", tmp_path, suite)
    assert sorted(name for name, text in files(base).items() if text == "new") == owned.split()
