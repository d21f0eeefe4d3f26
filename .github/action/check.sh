#!/bin/bash
# Run `fastreg check` for action.yml. It leaves failing to publish.sh, so that a red result is published too.
set -euo pipefail

# Read from the commit itself, since a shallow clone hides its parents from other commands.
first_parent() {
    git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | sed -n 1p
}

default_base() {
    if [[ $GITHUB_EVENT_NAME == pull_request && $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; then
        first_parent # HEAD is the pull request merged into its target
    elif [[ $TARGET == *[1-9a-f]* ]]; then # the first push of a branch has only zeros
        echo "$TARGET"
    else
        first_parent
    fi
}

base=${BASE:-$(default_base)}
if ! git cat-file -e "$base^{commit}" 2>/dev/null && git fetch --quiet --depth=1 origin -- "$base"; then
    base=$(git rev-parse FETCH_HEAD)
fi

folder=$(mktemp -d "$RUNNER_TEMP/fastreg-check.XXXXXX")
read -r -d '' -a options <<<"$ARGUMENTS" || true # it reports the end of its input as a failure
options+=(--out "$folder")
if [[ -n $SUITE ]]; then
    options+=("--suite=$SUITE")
fi
if [[ $BUILD == true ]]; then
    options+=(--build)
else
    options+=(--base-python python --head-python python)
fi

status=0
"$FASTREG" check "${options[@]}" -- "$base" HEAD || status=$?
printf 'exit=%s\nfolder=%s\n' "$status" "$folder" >>"$GITHUB_OUTPUT"
