# Sourced by the other scripts: makes .venv and installs the project into it, again whenever its needs change.
# Set PYTHON to choose the interpreter (3.11 or newer).

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

set_up() {
  local extras=$1 stamp="$root/.venv/installed$1"
  [ -x "$root/.venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$root/.venv"
  if ! cat "$root/pyproject.toml" "$root/scripts/constraints.txt" | cmp -s - "$stamp"; then
    echo "Installing into .venv; the first time takes a few minutes." >&2
    "$root/.venv/bin/python" -m pip install --quiet -c "$root/scripts/constraints.txt" -e "$root$extras" >&2
    cat "$root/pyproject.toml" "$root/scripts/constraints.txt" > "$stamp"
  fi
  export PATH="$root/.venv/bin:$PATH"
}
