# shellcheck shell=bash
# Runs one command of scripts/test beside the next stages, which often leave a core free.

meanwhile_job=
meanwhile_output=

# meanwhile FILE COMMAND...: starts the command, with its output in FILE.
meanwhile() {
  meanwhile_output=$1
  # In a process group of its own, all of which ends with this script, however that ends.
  set -m
  {
    (while kill -0 $$ 2>/dev/null; do sleep 1; done && kill 0) &
    "${@:2}"
  } </dev/null >"$meanwhile_output" 2>&1 &
  meanwhile_job=$!
  set +m
}

# Waits for the command, prints its output, and returns its status.
finish_meanwhile() {
  local status=0
  wait "$meanwhile_job" || status=$?
  cat "$meanwhile_output"
  return "$status"
}
