#!/usr/bin/env bash
# Runs the judge, always publishes the summary and the outputs, and exits with the judge's exit code.
set -euo pipefail

command -v jq >/dev/null || {
  echo "the Action needs jq" >&2
  exit 2
}
started=$(mktemp "$RUNNER_TEMP/judge-XXXXXX")
folder=${INPUT_OUT:-$started-results}

args=(run "--out=$folder")
[[ -z ${INPUT_TARGET:-} ]] || args+=("--target=$INPUT_TARGET")
[[ -z ${INPUT_APP:-} ]] || args+=("--app=$INPUT_APP")
[[ ${INPUT_REFERENCE:-} != true ]] || args+=(--reference)
# xargs splits words as a shell does, but expands nothing.
words=$(xargs printf '%s\n' <<<"${INPUT_ARGS:-}")
while IFS= read -r word; do
  [[ -z $word ]] || args+=("$word")
done <<<"$words"

# The judge prints the server's replies. Stop the runner from reading them as workflow commands.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
status=0
"$RUNNER_TEMP/judge-bin/judge" "${args[@]}" || status=$?
echo "::$token::"

# The exit code gives the result even if the reports could not be saved.
case $status in
0) result=pass ;;
1) result=fail ;;
3) result=inconclusive ;;
*) result=error ;;
esac

# After an error, any reports in the folder belong to a baseline or to another run.
verdict=error score=0
if [[ $result != error && $folder/report.json -nt $started && -f $folder/summary.md ]]; then
  verdict=$(jq -r .verdict "$folder/report.json")
  score=$(jq -r .score "$folder/report.json")
  cat "$folder/summary.md" >>"$GITHUB_STEP_SUMMARY"
else
  echo "The judge wrote no report (exit code $status). The step's log says why." >>"$GITHUB_STEP_SUMMARY"
fi
printf '%s\n' "result=$result" "verdict=$verdict" "score=$score" "folder<<$token" "$folder" "$token" >>"$GITHUB_OUTPUT"
exit "$status"
