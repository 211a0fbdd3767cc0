# Sourced by every script: where the checkout and its tools are, and what the binary may do.
# shellcheck shell=bash disable=SC2034

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Debian keeps servers in sbin, which an ordinary user's PATH leaves out.
export PATH="$root/.tools/bin:$PATH:/usr/local/sbin:/usr/sbin"
export DENO_NO_UPDATE_CHECK=1

# `init` is why it may write. It never starts a program or loads a library.
permissions=(--no-prompt --allow-net --allow-env --allow-read --allow-write)

# Having seen some requests wait for Postgres, V8 would allocate all their objects as long-lived, which makes
# collecting them slow. Its default heaps take far more memory, and smaller ones than these cost speed.
v8_flags=--v8-flags=--no-allocation-site-pretenuring,--max-semi-space-size=16,--heap-growing-percent=100

say() { printf '%s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

has() { command -v "$1" >/dev/null; }
