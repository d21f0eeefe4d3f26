#!/bin/bash
# Write the job summary, keep one comment on the pull request up to date, and exit as the check did.
set -euo pipefail

MAX_COMMENT_BYTES=60000 # GitHub takes 65,536 characters
report=$FOLDER/check.md
export MARKER="<!-- fastreg check: ${NAME//[^[:alnum:]_.]/_} -->"

comment() {
    local body=$FOLDER/comment.md comments=repos/$GITHUB_REPOSITORY/issues/$PULL_REQUEST/comments ids
    echo "$MARKER" >"$body"
    if (($(wc -c <"$report") > MAX_COMMENT_BYTES)); then
        head -c "$MAX_COMMENT_BYTES" "$report" | sed '$d' >>"$body"
        printf '\nThe rest is in the job summary.\n' >>"$body"
    else
        cat "$report" >>"$body"
    fi

    # The workflow's own token may not ask who it is. Anyone else can post the marker too.
    AUTHOR=$(gh api user --jq .login 2>/dev/null) || AUTHOR='github-actions[bot]'
    export AUTHOR
    ids=$(gh api "$comments" --paginate \
        --jq '.[] | select(.user.login == env.AUTHOR and (.body | startswith(env.MARKER))) | .id') || return
    if [[ -n $ids ]]; then
        gh api "repos/$GITHUB_REPOSITORY/issues/comments/${ids%%$'\n'*}" --method PATCH --field "body=@$body" --silent
    else
        gh api "$comments" --method POST --field "body=@$body" --silent
    fi
}

if [[ ! -f $report ]]; then
    printf '## fastreg check: could not judge\n\nThe log of the job says why.\n' >"$report"
fi
cat "$report" >>"$GITHUB_STEP_SUMMARY"
if [[ $COMMENT == true && -n $PULL_REQUEST ]]; then
    comment || echo "::warning::fastreg could not comment. That needs 'pull-requests: write', which a fork's pull request lacks."
fi
exit "$STATUS"
