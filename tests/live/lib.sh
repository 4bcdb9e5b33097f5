# shellcheck shell=bash
# What scripts/record and scripts/test-live share. Source it after scripts/lib.sh.
# shellcheck disable=SC2154

live=$root/tests/live
recordings=$root/tests/recorded/data
python=$(frameworks_python)
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1

# Prints each recorded version of a framework as a target, oldest first.
recorded_targets() {
  local file
  for file in "$recordings/random/$1"-*.txt; do
    head -n 1 "$file" | cut -d ' ' -f 3
  done | sort --version-sort
}

every_target() { echo torch && recorded_targets onnx-inference && recorded_targets onnxruntime; }

# Prints a directory that, first on PYTHONPATH, gives the named version of the onnx package.
onnx_path() {
  local directory=$cache_dir/onnx/$1
  if [[ ! -d $directory/onnx ]]; then
    say "installing onnx $1 in $directory"
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps --target "$directory" \
      "onnx==$1" >&2 || return
  fi
  echo "$directory"
}

# record TARGET SUITE... asks a framework every case. Without a version it is the installed one.
# It runs under the command in the array `emulator`, if that is set.
record() {
  local target=$1 path=
  shift
  case $target in
    onnxruntime@*) path=$(onnxruntime_path "${target#*@}") ;;
    onnx-inference@*) path=$(onnx_path "${target#*@}") ;;
    torch | onnx-inference | onnxruntime) ;;
    *)
      say "'$target' is not torch, onnx-inference[@VERSION] or onnxruntime[@VERSION]"
      return 2
      ;;
  esac
  say "asking $target"
  PYTHONPATH=$path "${emulator[@]}" "$python" "$live/record.py" "${target%@*}" "$@"
}
