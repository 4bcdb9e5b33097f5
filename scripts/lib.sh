# shellcheck shell=bash
# What the scripts share: system packages, the build, and Python environments. Source it from bash.
# Everything here writes to standard error, so that a script's own output stays clean.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${POOLPROOF_BUILD_DIR:-$root/build/release}
cache_dir=${POOLPROOF_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/poolproof}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
# With paths relative to the checkout, ccache lets other builds of it reuse the objects.
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$root}

say() { echo "poolproof: $*" >&2; }

# Installs those of the named Debian packages that are missing. Where it cannot, it says so and goes
# on: CMake fetches the libraries, and a missing tool fails with its own message.
need_packages() {
  command -v dpkg-query >/dev/null && command -v apt-get >/dev/null || return 0
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing missing packages with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    if [[ -t 0 ]]; then apt=(sudo "${apt[@]}"); else apt=(sudo -n "${apt[@]}"); fi
  fi
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
    say "could not install them; going on without"
}

# Installs the compiler, the build tools and the libraries.
need_build_packages() {
  local packages=(libeigen3-dev libhwy-dev libcli11-dev nlohmann-json3-dev catch2 libbenchmark-dev)
  command -v "${CXX:-c++}" >/dev/null || packages+=(g++)
  command -v cmake >/dev/null || packages+=(cmake)
  command -v ninja >/dev/null || packages+=(ninja-build)
  need_packages "${packages[@]}"
}

# Installs Clang with its sanitizer runtimes.
need_clang() {
  command -v clang++ >/dev/null || need_packages clang
  need_packages "libclang-rt-$(clang++ -dumpversion | cut -d. -f1)-dev"
}

# configure DIRECTORY [CMAKE_ARGUMENT...] sets up a build, with Ninja and ccache where they exist.
configure() {
  local directory=$1 options=(-DCMAKE_EXPORT_COMPILE_COMMANDS=ON)
  shift
  if [[ ! -f $directory/CMakeCache.txt ]]; then
    need_build_packages
    if command -v ninja >/dev/null; then options+=(-G Ninja); fi
    if command -v ccache >/dev/null; then
      options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache)
    fi
  fi
  cmake -S "$root" -B "$directory" "${options[@]}" "$@" >&2 && return
  # A half-made cache would keep the next attempt from installing what is missing.
  rm -f "$directory/CMakeCache.txt"
  return 1
}

# Builds the named targets, or all of them, in $build_dir. Silent if they are up to date.
build_targets() {
  mkdir -p "$build_dir"
  (
    set -o pipefail
    if command -v flock >/dev/null; then flock 9; fi
    [[ -f $build_dir/CMakeCache.txt && -f $build_dir/cmake_install.cmake ]] ||
      configure "$build_dir" || exit
    cmake --build "$build_dir" --parallel "$jobs" --target "${@:-all}" |
      { grep --line-buffered -vE 'no work to do|Re-checking globbed' >&2 || true; }
  ) 9>"$build_dir/.lock"
}

# Makes a virtual environment in the given directory, unless there is one.
need_venv() {
  [[ -x $1/bin/pip ]] && return
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv python3-dev
  python3 -m venv "$1" >&2
}

# install_requirements ENVIRONMENT NAME [PIP_ARGUMENT...] installs scripts/requirements/NAME.txt,
# unless that has been done since the file last changed.
install_requirements() {
  local environment=$1 list=$root/scripts/requirements/$2.txt stamp=$1/poolproof-$2.txt
  shift 2
  cmp -s "$list" "$stamp" && return
  say "installing $(basename "$list") in $environment"
  "$environment/bin/python" -m pip install --quiet --disable-pip-version-check "$@" -r "$list" >&2 &&
    cp "$list" "$stamp"
}

# Prints the path of a Python with the package's dependencies, ONNX Runtime and the development
# tools, but no PyTorch.
tools_python() {
  need_venv "$cache_dir/tools" && install_requirements "$cache_dir/tools" tools &&
    echo "$cache_dir/tools/bin/python"
}

# Prints the path of a Python that has PyTorch and the other frameworks as well.
frameworks_python() {
  local environment=$cache_dir/env
  if [[ ! -x $environment/bin/python ]] && command -v micromamba >/dev/null; then
    # conda-forge's CPU build of PyTorch is a tenth the size of the default wheel.
    say "installing PyTorch in $environment"
    micromamba create --yes --quiet --prefix "$environment" --channel conda-forge \
      python=3.11 pytorch-cpu=2.13 torchvision pip >&2 || return
  fi
  need_venv "$environment" && install_requirements "$environment" tools &&
    install_requirements "$environment" frameworks &&
    install_requirements "$environment" frameworks-no-deps --no-deps &&
    echo "$environment/bin/python"
}

# Prints a directory that, first on PYTHONPATH, gives the named version of ONNX Runtime.
onnxruntime_path() {
  local directory=$cache_dir/onnxruntime/$1 python
  if [[ ! -d $directory/onnxruntime ]]; then
    python=$(frameworks_python) || return
    say "installing ONNX Runtime $1 in $directory"
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps --target "$directory" \
      "onnxruntime==$1" >&2 || return
  fi
  echo "$directory"
}

# Prints the releases in scripts/requirements/runtimes.txt, or those of the named runtime.
further_targets() { grep -o "^${1:-[a-z-]*}@[^ ]*" "$root/scripts/requirements/runtimes.txt"; }

# Prints a directory that, first on PYTHONPATH, gives one of those.
runtime_path() {
  local directory=$cache_dir/runtimes/$1 python packages
  read -ra packages < <(sed -n "s/^$1 //p" "$root/scripts/requirements/runtimes.txt") ||
    { say "'$1' is not in scripts/requirements/runtimes.txt" && return 2; }
  if [[ ! -d $directory ]]; then
    python=$(frameworks_python) || return
    say "installing $1 in $directory"
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps --target "$directory" \
      "${packages[@]}" >&2 || return
  fi
  echo "$directory"
}

# Builds the Python extension for the given interpreter, so that PYTHONPATH=$build_dir/python works.
build_python() {
  grep -qxE "Python_EXECUTABLE:\w+=$1" "$build_dir/CMakeCache.txt" 2>/dev/null ||
    configure "$build_dir" -DPOOLPROOF_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$1" || return
  build_targets poolproof_python poolproof_cli
}
