#!/usr/bin/env bash
# The amyloidpet command, set up on first use.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
set_up ""
exec amyloidpet "$@"
