#!/usr/bin/env bash
# Builds the judge from the Action's own checkout, and installs Redis and MariaDB if an app needs them.
set -euo pipefail

# With an older Go, this fetches the toolchain that go.mod asks for.
GOTOOLCHAIN=auto GOWORK=off CGO_ENABLED=0 go -C "$GITHUB_ACTION_PATH" build -o "$RUNNER_TEMP/judge-bin/" ./cmd/judge

[[ ${INSTALL_STORES:-} == true ]] || exit 0
PATH="$PATH:/usr/sbin"
missing=()
command -v redis-server >/dev/null || missing+=(redis-server)
command -v mariadbd >/dev/null || missing+=(mariadb-server)
# Without apt, the judge itself says what to install.
if ((${#missing[@]})) && command -v apt-get >/dev/null; then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}"
fi
