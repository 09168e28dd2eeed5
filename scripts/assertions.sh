# shellcheck shell=bash
# Sourced by scripts that start services.

# Repeats a command for up to two minutes, until it succeeds. Only the last attempt's output is shown, if it failed.
wait_until() {
  local output deadline=$((SECONDS + 120))
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || { printf '%s\nStill failing: %s\n' "$output" "$*" >&2 && return 1; }
    sleep 0.3
  done
}

# prints TEXT COMMAND...: the command's output has the text, whatever its exit code.
prints() {
  local output
  output=$("${@:2}" 2>&1) || true
  [[ $output == *"$1"* ]] || { printf '%s\nNo "%s" from: %s\n' "$output" "$1" "${*:2}" >&2 && return 1; }
}
