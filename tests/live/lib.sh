# shellcheck shell=bash
# What scripts/record and scripts/test-live share. Source it after scripts/lib.sh.
# shellcheck disable=SC2154

live=$root/tests/live
recordings=$root/tests/recorded/data
python=$(frameworks_python)
# Models are built and runtimes are driven by the adapters of the package.
build_python "$python"
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1

# Prints each release that answers the suites other than `valid`, as a target.
every_target() {
  head -qn 1 "$recordings"/random/*-*.txt | cut -d ' ' -f 3 | sort --version-sort
}

# Prints the path of a Python that has the named version of PyTorch, as pip installs it: about 5 GB.
torch_python() {
  local environment=$cache_dir/torch/$1 numpy=numpy
  if [[ $("$python" -c 'import torch; print(torch.__version__)') == "$1"* ]]; then
    echo "$python"
    return
  fi
  if ! "$environment/bin/python" -c 'import torch, ml_dtypes' 2>/dev/null; then
    # Releases before 2.3 were built for NumPy 1.
    [[ $1 == 2.[012].* ]] && numpy='numpy<2'
    say "installing PyTorch $1 in $environment"
    need_venv "$environment" &&
      "$environment/bin/pip" install --quiet --disable-pip-version-check "torch==$1" "$numpy" \
        ml_dtypes >&2 || return
  fi
  echo "$environment/bin/python"
}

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
  local target=$1 path= interpreter=$python
  shift
  case $target in
    onnxruntime@*) path=$(onnxruntime_path "${target#*@}") ;;
    onnx-inference@*) path=$(onnx_path "${target#*@}") ;;
    torch@*) interpreter=$(torch_python "${target#*@}") ;;
    torch | onnx-inference | onnxruntime) ;;
    *) path=$(runtime_path "$target") || return ;;
  esac
  say "asking $target"
  PYTHONPATH=$build_dir/python${path:+:$path} "${emulator[@]}" "$interpreter" "$live/record.py" "${target%@*}" "$@"
}
