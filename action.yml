name: fastreg check
description: Fail a pull request that makes the project's benchmarks slower, and say where.

inputs:
  suite:
    description: A file of Benchmark objects, an asv suite or pytest benchmarks. By default, the asv.conf.json found.
    default: ""
  base:
    description: The revision to compare with. By default, the target of the pull request, or the commit before a push.
    default: ""
  build:
    description: Install each revision with its own dependencies. With "false", both run in the job's own `python`.
    default: "true"
  arguments:
    description: More options for `fastreg check`, parted by spaces, such as `--threshold 10`.
    default: ""
  comment:
    description: Keep one comment on the pull request up to date. It needs the permission `pull-requests:write`.
    default: "true"
  name:
    description: Tells this check's comment from those of others in the same pull request.
    default: ${{ github.job }}
  token:
    description: For the comment. The code under test never sees it.
    default: ${{ github.token }}

outputs:
  exit:
    description: 0 if it passed, 1 if it failed, and 2 if it could not judge.
    value: ${{ steps.check.outputs.exit }}
  folder:
    description: Where check.json and check.md are.
    value: ${{ steps.check.outputs.folder }}

runs:
  using: composite
  steps:
    - name: Install fastreg
      shell: bash
      run: |
        python -m venv "$RUNNER_TEMP/fastreg"
        "$RUNNER_TEMP/fastreg/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Compare with the base
      id: check
      shell: bash
      env:
        FASTREG: ${{ runner.temp }}/fastreg/bin/fastreg
        SUITE: ${{ inputs.suite }}
        BASE: ${{ inputs.base }}
        BUILD: ${{ inputs.build }}
        ARGUMENTS: ${{ inputs.arguments }}
        TARGET: ${{ github.event.pull_request.base.sha || github.event.before }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/check.sh"
    - name: Publish the result
      shell: bash
      env:
        FOLDER: ${{ steps.check.outputs.folder }}
        STATUS: ${{ steps.check.outputs.exit }}
        COMMENT: ${{ inputs.comment }}
        NAME: ${{ inputs.name }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/publish.sh"
