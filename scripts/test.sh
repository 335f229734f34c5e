#!/usr/bin/env bash
# Sets up all that the tests need, then runs them. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
set_up "[test]"
cd "$root"

# Qt and a compiler for the PythonQt host, EGL for rendering, and the tools that check our DICOM and PDF files.
packages=(cmake g++ make dpkg-dev qtbase5-dev qtbase5-private-dev qttools5-dev libegl1 libgl1-mesa-dri
  fonts-dejavu-core dicom3tools dcm2niix poppler-utils)
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
build_host() {
  if command -v apt-get > /dev/null; then
    if ! dpkg -s "${packages[@]}" > /dev/null 2>&1; then
      as_root apt-get update -qq || true  # one unreachable source must not stop the rest
      as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" > /dev/null || return
    fi
  fi
  python Testing/host/build.py
}
if ! build_host; then
  [ -z "${CI:-}" ] || exit 1
  echo "The PythonQt host could not be built, so the GUI tests will be skipped." >&2
fi

# One thread a process, as the processes already fill the cores.
OMP_NUM_THREADS=1 exec pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
