# shellcheck shell=bash
# Shared by the checks of deploy/: finds their tools, and the server. Needs setup.sh.
# shellcheck disable=SC2154 # setup.sh sets $root and $cache

# from_conda_forge PROGRAM FOLDER PACKAGE...: puts the program on the PATH, or fails.
from_conda_forge() {
  local prefix=$cache/$2
  ! has "$1" || return 0
  if [[ ! -f $prefix/complete ]]; then
    has micromamba || return
    say "fetching ${*:3} from conda-forge into $prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${@:3}" >&2 || return
    touch "$prefix/complete"
  fi
  PATH=$prefix/bin:$PATH
}

find_helm() {
  from_conda_forge helm helm kubernetes-helm
}

# prometheus_program NAME: prints the path of prometheus or promtool.
# Unpacked rather than installed, since Debian 12's package would start a service.
prometheus_program() {
  ! command -v "$1" || return 0
  if [[ ! -x $cache/$1 ]]; then
    has apt-get || die "put Prometheus's $1 on the PATH, then run this again"
    say "fetching Debian's $1"
    ((EUID != 0)) || apt-get update -qq >&2
    local package folder
    # Later releases have a package for promtool alone.
    package=$(apt-cache search --names-only "^$1\$" | cut -d ' ' -f 1)
    folder=$(mktemp -d)
    (cd "$folder" && apt-get download -qq "${package:-prometheus}" && dpkg -x ./*.deb .) >&2 ||
      die "cannot fetch Debian's $1"
    # By way of another name, so that a concurrent run never finds half a file.
    install -D "$folder/usr/bin/$1" "$cache/$1.$$"
    mv "$cache/$1.$$" "$cache/$1"
    rm -rf "$folder"
  fi
  echo "$cache/$1"
}

# run_isolated SCRIPT ARGUMENT...: runs a script of tests/deploy with a scratch folder, and with
# `quorate`, `promtool` and `prometheus` on the PATH. It has namespaces of its own, so it can reach
# nothing else, and all that it starts ends with it.
run_isolated() {
  [[ $OSTYPE == linux* ]] || die "this check needs Linux's namespaces"
  want iproute2 has ip
  install_missing
  local quorate=${QUORATE_BINARY-} scratch program path user=()
  [[ -n $quorate ]] || build_server
  scratch=$(mktemp -d)
  mkdir "$scratch/bin"
  ln -s "$(realpath "$quorate")" "$scratch/bin/quorate"
  for program in promtool prometheus; do
    path=$(prometheus_program "$program")
    ln -s "$path" "$scratch/bin/$program"
  done
  ((EUID == 0)) || user=(--map-root-user)
  # Pods get addresses of this network, and the Python client does not start with loopback alone.
  local network='ip link set lo up && ip address add 10.1.0.1/24 dev lo && exec "$@"'
  unshare "${user[@]}" --net --pid --mount-proc --kill-child sh -c "$network" sh \
    env --ignore-environment PATH="$scratch/bin:$PATH" HOME="$scratch" \
    "$(python3 -c 'import sys; print(sys.executable)')" -B "$root/tests/deploy/$1" "$scratch" "${@:2}" ||
    die "the check has failed; its logs are in $scratch"
  rm -rf "$scratch"
}
