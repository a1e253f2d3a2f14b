# shellcheck shell=bash
# Shared by the scripts: installs what is missing, and builds the server.

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/quorate
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
missing=()
# shellcheck source=scripts/lib/rocksdb.sh
source "$root/scripts/lib/rocksdb.sh"

say() {
  echo "==> $*" >&2
}

# not_checked WHAT: says that a check was left out, also in the summary of scripts/test.
not_checked() {
  say "NOT CHECKED: $*"
  echo "$*" >>"${QUORATE_NOT_CHECKED:-/dev/null}"
}

die() {
  echo "error: $*" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

project_version() {
  sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q;}' "$root/Cargo.toml"
}

# want PACKAGE CHECK...: notes a Debian package for install_missing, unless the check passes.
want() {
  "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

install_missing() {
  ((${#missing[@]})) || return 0
  has apt-get ||
    die "install these with your package manager, then run this again (Debian's names): ${missing[*]}"

  local sudo=()
  if ((EUID != 0)); then
    # sudo may ask for a password only if somebody is there to type it.
    if ! has sudo || ! { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; then
      die "not allowed to install packages. Run this as root, then try again:
  apt-get update && apt-get install -y ${missing[*]}"
    fi
    sudo=(sudo)
  fi
  say "installing ${missing[*]}"
  ${sudo[@]+"${sudo[@]}"} apt-get update -qq >&2
  ${sudo[@]+"${sudo[@]}"} env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  missing=()
}

require_node() {
  local needed
  needed=$(sed -n 's/.*"node": ">=\(.*\)".*/\1/p' "$root/console/package.json")
  printf 'v%s\n%s\n' "$needed" "$(node --version)" | sort -CV ||
    die "the console needs Node $needed or later. Put a newer one first on the PATH, from
https://nodejs.org or conda-forge's package nodejs, then run this again"
}

has_libclang() {
  # Apple's compiler comes with it.
  [[ -n ${LIBCLANG_PATH-} || $OSTYPE == darwin* ]] ||
    compgen -G '/usr/lib/llvm*/lib/libclang.so*' || compgen -G '/usr/lib*/libclang.so*'
}

set_up_compilers() {
  want g++ has c++
  want libclang-dev has_libclang
  want curl has curl
  has cargo || want ca-certificates test -d /etc/ssl/certs
  install_missing
  if ! has cargo; then
    say "installing Rust with rustup"
    curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path >&2
  fi
}

set_up_build() {
  set_up_compilers
  share_rocksdb
}

# What the chaos runs break things with. Without Linux and root they leave those faults out.
want_fault_tools() {
  want faketime has faketime
  if [[ $OSTYPE == linux* ]] && ((EUID == 0)); then
    want iproute2 has ip
    want nftables has nft
    want e2fsprogs has mkfs.ext4
    want xfsprogs has xfs_io
  fi
}

# Builds the server without the slowest optimisations, and sets $quorate to its path.
build_server() {
  set_up_build
  cargo build --manifest-path "$root/Cargo.toml" --locked --profile quick
  # shellcheck disable=SC2034 # for the caller
  quorate=${CARGO_TARGET_DIR:-$root/target}/quick/quorate
}
