"""The scripts of action.yml, with stand-ins for `gh` and `fastreg`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / ".github" / "action"
pytestmark = pytest.mark.skipif(not (shutil.which("bash") and shutil.which("jq")), reason="needs bash and jq")

# It keeps a pull request's comments in a file, and runs --jq through jq, as gh does.
GH = """
import argparse, json, os, pathlib, subprocess, sys

parser = argparse.ArgumentParser()
for name in ("api", "path", "--jq", "--method", "--field"):
    parser.add_argument(name)
for name in ("--paginate", "--silent"):
    parser.add_argument(name, action="store_true")
args = parser.parse_args()
store = pathlib.Path(os.environ["COMMENTS"])
comments = json.loads(store.read_text())
if args.path == "user" or (args.method and os.environ["GH_TOKEN"] == "read-only"):
    print('{"message": "Resource not accessible by integration"}')
    sys.exit(1)
body = args.field and pathlib.Path(args.field.removeprefix("body=@")).read_text()
if args.method == "PATCH":
    [comment] = (each for each in comments if args.path == f"repos/a/b/issues/comments/{each['id']}")
    comment["body"] = body
elif args.method == "POST":
    assert args.path == "repos/a/b/issues/7/comments" and len(body) <= 65536
    comments.append({"id": len(comments) + 1, "user": {"login": "github-actions[bot]"}, "body": body})
else:
    assert args.path == "repos/a/b/issues/7/comments" and args.paginate
    subprocess.run(["jq", "-r", args.jq], input=json.dumps(comments), text=True, check=True)
store.write_text(json.dumps(comments))
"""


def program(path, text):
    path.write_text(f"#!{sys.executable} -S\n{text}")
    path.chmod(0o755)


@pytest.fixture
def publish(tmp_path):
    program(tmp_path / "gh", GH)
    forged = {"id": 1, "user": {"login": "visitor"}, "body": "<!-- fastreg check: gate --> mine"}
    (tmp_path / "comments").write_text(json.dumps([forged]))

    def run(report, **changes):
        (tmp_path / "check.md").write_text(report)
        variables = {
            "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
            "COMMENTS": str(tmp_path / "comments"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
            "GITHUB_REPOSITORY": "a/b",
            "FOLDER": str(tmp_path),
        }
        variables |= {"STATUS": "0", "COMMENT": "true", "NAME": "gate", "PULL_REQUEST": "7", "GH_TOKEN": "t"}
        done = subprocess.run(
            ["bash", SCRIPTS / "publish.sh"], env=variables | changes, capture_output=True, text=True
        )
        comments = json.loads((tmp_path / "comments").read_text())
        assert comments[0] == forged
        return done, [comment["body"].partition("\n")[2] for comment in comments[1:]]

    return run


def test_one_comment_is_kept_up_to_date_for_each_name(publish, tmp_path):
    done, comments = publish("failed $(false) `x`\n", STATUS="1")
    assert (done.returncode, comments) == (1, ["failed $(false) `x`\n"])
    done, comments = publish("passed\n")
    assert (done.returncode, comments) == (0, ["passed\n"])
    assert publish("other\n", NAME='a "b" -->')[1] == ["passed\n", "other\n"]
    assert (tmp_path / "summary").read_text() == "failed $(false) `x`\npassed\nother\n"


@pytest.mark.parametrize("changes", [{"PULL_REQUEST": ""}, {"COMMENT": "false"}, {"GH_TOKEN": "read-only"}])
def test_without_a_comment_the_verdict_stands(publish, tmp_path, changes):
    done, comments = publish("passed\n", **changes)
    assert (done.returncode, comments, (tmp_path / "summary").read_text()) == (0, [], "passed\n")
    assert ("::warning::" in done.stdout) == ("GH_TOKEN" in changes)


def test_a_long_report_is_cut_between_lines(publish):
    _, [comment] = publish("| µs |\n" * 20_000)
    assert comment.endswith("| µs |\n\nThe rest is in the job summary.\n")


def test_a_shallow_checkout_fetches_the_base_and_passes_the_inputs_as_text(repository, tmp_path):
    repository.commit({"a": "1"})
    target = repository.git("rev-parse", "HEAD").strip()
    repository.commit({"a": "2"})
    clone = tmp_path / "clone"
    repository.git("clone", "-q", "--depth=1", repository.path.as_uri(), str(clone))
    program(tmp_path / "fastreg", "import json, sys; print(json.dumps(sys.argv[1:])); sys.exit(1)")
    variables = {
        "FASTREG": str(tmp_path / "fastreg"),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": str(tmp_path / "output"),
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_SHA": repository.git("rev-parse", "HEAD").strip(),
    }
    variables |= {
        "TARGET": "",
        "BASE": "",
        "SUITE": "my $(suite).py",
        "BUILD": "true",
        "ARGUMENTS": "--filter\n*",
    }
    printed = subprocess.check_output(["bash", SCRIPTS / "check.sh"], cwd=clone, env=os.environ | variables)
    outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
    options = ["--filter", "*", "--out", outputs["folder"], "--suite=my $(suite).py", "--build"]
    assert (json.loads(printed), outputs["exit"]) == (["check", *options, "--", target, "HEAD"], "1")
    assert subprocess.check_output(["git", "show", f"{target}:a"], cwd=clone) == b"1"
