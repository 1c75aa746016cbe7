# shellcheck shell=bash
# Sourced by the scripts that run a suite.

# Makes sure of each COMMAND:DEBIAN-PACKAGE, installing it if we may and naming it if not.
need() {
    local tool missing=()
    for tool in "$@"; do
        command -v "${tool%:*}" >/dev/null || missing+=("${tool#*:}")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
        echo "$0: install these first (Debian's names): ${missing[*]}" >&2
        exit 2
    fi
    # Two suites may be running, and apt fails rather than wait for itself.
    flock /var/lib/apt apt-get update -qq
    DEBIAN_FRONTEND=noninteractive flock /var/lib/apt \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
}
