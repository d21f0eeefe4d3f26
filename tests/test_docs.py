import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastreg

RELEASED = "1e3ec29"
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = {
    name: getattr(module, name)
    for module in (fastreg, fastreg.covariance, fastreg.features)
    for name in module.__all__
    if callable(getattr(module, name)) and name != "RankWarning"
}


def examples(text):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))


WITH_EXAMPLES = [page for page in PAGES if examples(page.read_text("utf-8"))]


def run(code, folder):
    if "import dask" in code:
        pytest.importorskip("dask")
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    run(examples(page.read_text("utf-8")), tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def released_pages():
    """The user docs of release 0.1.0, if this is a clone that has them."""
    git = ["git", "-C", str(ROOT)]
    listed = subprocess.run(
        [*git, "ls-tree", "-r", "--name-only", RELEASED, "README.md", "docs"], capture_output=True
    )
    names = [name for name in listed.stdout.decode().split() if name.endswith(".md")]
    pages = {name: subprocess.check_output([*git, "show", f"{RELEASED}:{name}"]).decode() for name in names}
    return {name: code for name, text in pages.items() if (code := examples(text))}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "code"), released_pages().items(), ids=lambda value: value[:30].split()[0])
def test_the_released_examples_still_run(name, code, tmp_path):
    run(code, tmp_path)


@pytest.mark.filterwarnings("ignore::fastreg.RankWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_call_has_an_example_that_runs(name):
    call, runner = (
        PUBLIC[name],
        doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS),
    )
    names = vars(sys.modules[call.__module__]).copy()
    for test in doctest.DocTestFinder().find(call, name, globs=names):
        runner.run(test)
    assert runner.tries > 0 and runner.failures == 0
    if inspect.signature(call).parameters and name != "Fits":  # which users only receive
        assert "Parameters" in call.__doc__
