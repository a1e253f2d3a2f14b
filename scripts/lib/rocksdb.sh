# shellcheck shell=bash
# One RocksDB for all scripts and all clones. Part of setup.sh.
# shellcheck disable=SC2154 # setup.sh sets $root and $cache

# crate_folder NAME: prints where the source of that dependency is.
crate_folder() {
  cargo metadata --manifest-path "$root/Cargo.toml" --locked --format-version 1 --filter-platform host-tuple |
    sed -n "s|.*\"manifest_path\":\"\([^\"]*/$1-[0-9][^\"/]*\)/Cargo.toml\".*|\1|p" | grep .
}

# fetch_rocksdb VERSION: links to conda-forge's build, which is there in seconds.
fetch_rocksdb() {
  local prefix=$cache/rocksdb-$1-conda-forge
  if [[ ! -f $prefix/complete ]]; then
    say "fetching RocksDB $1 from conda-forge into $prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "rocksdb=$1" >&2 || return
    touch "$prefix/complete"
  fi
  local find_it="-C link-arg=-Wl,-rpath,$prefix/lib"
  export ROCKSDB_LIB_DIR=$prefix/lib
  export RUSTFLAGS="${RUSTFLAGS-} $find_it" RUSTDOCFLAGS="${RUSTDOCFLAGS-} $find_it"
}

# compile_rocksdb VERSION: links to a static library, compiled from the source in the crate.
compile_rocksdb() {
  local library
  library=$cache/rocksdb-$1-lz4-$(rustc -vV | sed -n 's/^host: //p')
  if [[ ! -f $library/librocksdb.a ]]; then
    say "compiling RocksDB into $library; this happens once"
    mkdir -p "$library"
    compile_in_units "$library"
  fi
  export ROCKSDB_LIB_DIR=$library ROCKSDB_STATIC=1
}

# compile_in_units FOLDER: as the crate's build script would, but with many files in each unit, as
# in RocksDB's own unity build. File by file, most of the time goes to the same headers.
compile_in_units() (
  source=$(crate_folder librocksdb-sys)
  lz4=$(crate_folder lz4-sys)
  flags=(-std=c++20 -O3 -fPIC -ffunction-sections -fdata-sections -w -include cstdint
    -ffile-prefix-map="$source/="
    -I"$source/rocksdb" -I"$source/rocksdb/include" -I"$source/rocksdb/third-party/gtest-1.8.1/fused-src"
    -I"$lz4/liblz4/lib" -DLZ4 -DNDEBUG -DHAVE_ALIGNED_NEW -DHAVE_UINT128_EXTENSION
    -DROCKSDB_{PLATFORM,LIB_IO}_POSIX)
  case $OSTYPE in
    linux*) flags+=(-DOS_LINUX -DROCKSDB_{SCHED_GETCPU,AUXV_GETAUXVAL,FALLOCATE,RANGESYNC}_PRESENT) ;;
    darwin*) flags+=(-DOS_MACOSX) ;;
    *) die "build RocksDB yourself on $OSTYPE, and name its folder in ROCKSDB_LIB_DIR" ;;
  esac

  work=$(mktemp -d "$1/build.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work" || exit
  cp "$source/build_version.cc" .
  awk 'NF && !/build_version/ { print "#include \"" $1 "\"" > ("unit-" int(NR / 44) ".cc") }' \
    "$source/rocksdb_lib_sources.txt"
  # A unit takes up to 2 GiB of memory.
  cores=$(getconf _NPROCESSORS_ONLN) room=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) >> 31))
  printf '%s\n' ./*.cc | xargs -n 1 -P $((room >= cores ? cores : room ? room : 1)) "${CXX:-c++}" "${flags[@]}" -c
  ar crs librocksdb.a ./*.o
  mv librocksdb.a "$1"
)

# Left to itself, cargo compiles RocksDB again for every profile, for clippy and in every clone.
# One library serves them all, unless the caller has chosen another.
share_rocksdb() {
  [[ -z ${ROCKSDB_LIB_DIR-} ]] || return 0
  local version
  version=$(sed -n '/^name = "librocksdb-sys"/{n;s/.*"\(.*\)".*/\1/p;}' "$root/Cargo.lock")
  if [[ -z ${ROCKSDB_STATIC-} ]] && has micromamba && fetch_rocksdb "${version#*+}"; then
    return 0
  fi
  compile_rocksdb "$version"
}
