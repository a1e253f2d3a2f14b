# shellcheck shell=bash
# The summary that ends scripts/test: the seconds of each stage, and whatever was not checked.

stage_name=
stage_started=0
stage_times=

# begin_summary FOLDER: scripts and tests add what they leave out to a file there, a line each.
begin_summary() {
  mkdir -p "$1"
  QUORATE_NOT_CHECKED=$(mktemp "$1/not-checked.XXXXXX")
  export QUORATE_NOT_CHECKED
  trap 'print_summary $?' EXIT
  # Otherwise an interrupted run would end with the status of its last finished command.
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
}

# stage NAME: ends the stage before, and begins this one.
stage() {
  end_stage
  stage_name=$1 stage_started=$SECONDS
  say "$1"
}

end_stage() {
  [[ -n $stage_name ]] || return 0
  stage_times+=$(printf '%6d s  %s' $((SECONDS - stage_started)) "$stage_name")$'\n'
}

# print_summary STATUS
print_summary() {
  end_stage
  say "summary"
  printf '%s%6d s  in all\n' "$stage_times" "$SECONDS"
  if [[ -s $QUORATE_NOT_CHECKED ]]; then
    echo "NOT CHECKED:"
    awk '!seen[$0]++ { print "  - " $0 }' "$QUORATE_NOT_CHECKED"
  fi
  rm -f "$QUORATE_NOT_CHECKED"
  if (($1 == 0)); then
    echo "Every check that ran has passed."
  else
    echo "FAILED in the stage \"$stage_name\". Nothing after the failure was checked."
  fi
} >&2
