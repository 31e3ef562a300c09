# shellcheck shell=bash
# Shared by the scripts and bench/run, which source it from the project's root.

# Otherwise `set -e` is off inside $(...), and a function that is called there goes on after a failure.
shopt -s inherit_errexit

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

apt_install() {
  if ! command -v apt-get >/dev/null; then
    echo "Please install: $*" >&2
    return 1
  fi
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
}

# need PROGRAM:PACKAGE... installs the Debian package of each program or path that is missing.
need() {
  local pair missing=()
  for pair in "$@"; do
    [[ $pair = /* && -e ${pair%%:*} ]] || command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  [ ${#missing[@]} = 0 ] || apt_install "${missing[@]}"
}

# Prints the bin folder of a virtual environment that holds tests/requirements.txt.
python_tools() {
  python_environment venv tests/requirements.txt
}

# python_environment NAME REQUIREMENTS prints the bin folder of a virtual environment that holds those.
python_environment() {
  local venv="$target/$1" requirements=$2
  if ! cmp -s "$requirements" "$venv/requirements.txt"; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv || return
    python3 -m venv --clear "$venv" >&2 || return
    "$venv/bin/pip" install -q -r "$requirements" >&2 || return
    cp "$requirements" "$venv/requirements.txt"
  fi
  echo "$venv/bin"
}

# conda_install FOLDER PROGRAM PACKAGE... puts packages of conda-forge under $target/FOLDER, unless PROGRAM is there.
conda_install() {
  local folder=$target/$1 program=$2
  shift 2
  [ ! -x "$folder/bin/$program" ] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Please install micromamba (https://mamba.readthedocs.io), which fetches $program from conda-forge." >&2
    echo "Or run TOOLRACK_SKIP_CONDA=1 scripts/test, which leaves out the checks that need conda-forge." >&2
    return 1
  fi
  micromamba create -q -y -p "$folder" -c conda-forge "$@" >&2
}

# fetch_model TOOLRACK puts the embedding model under $target/model, where the tests and the benchmark look for it.
fetch_model() {
  TOOLRACK_HOME="$target/model" "$1" memory setup >/dev/null
}

# Puts the packages of tests/package.json under $target/npm.
node_tools() {
  cmp -s tests/package.json "$target/npm/installed.json" && return
  mkdir -p "$target/npm"
  cp tests/package.json "$target/npm/"
  npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$target/npm" >&2
  cp tests/package.json "$target/npm/installed.json"
}

# Puts what the TypeScript SDK is built and tested with into its node_modules.
typescript_tools() {
  local folder=sdk/typescript
  cmp -s $folder/package.json $folder/node_modules/installed.json && return
  npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock --prefix $folder >&2
  cp $folder/package.json $folder/node_modules/installed.json
}

# llama_server PYTHON puts llama.cpp and a small model under $target/llama.
llama_server() {
  conda_install llama llama-server 'llama.cpp=*=cpu*'
  [ -f "$target/llama/model.gguf" ] || "$1" scripts/make_gguf.py "$target/llama/model.gguf"
}

# Puts the source of Rust's standard library under $target/rust-src, for rust-analyzer.
rust_source() {
  [ -d "$target/rust-src/lib/rustlib/src" ] || conda_install rust-src rust-src --no-deps rust-src=1.95
}

# Puts a Piper voice under $target/piper.
piper_voice() {
  local file address=${HF_ENDPOINT:-https://huggingface.co}/rhasspy/piper-voices/resolve/main/en/en_US/ljspeech/medium
  for file in en_US-ljspeech-medium.onnx{,.json}; do
    [ -f "$target/piper/$file" ] && continue
    curl -fsSL --retry 3 --create-dirs -o "$target/piper/part" "$address/$file"
    mv "$target/piper/part" "$target/piper/$file"
  done
}

# Prints a folder that holds cargo-deny, and a Rust with the standard libraries of macOS and Windows.
cross_tools() {
  local version=1.96.0
  conda_install cross cargo-deny cargo-deny {rust,rust-std-aarch64-apple-darwin,rust-std-x86_64-pc-windows-msvc}=$version
  echo "$target/cross/bin"
}

# is_light [OPTION...] fails if the package that cargo tree is asked about needs SQLite, TLS or a JavaScript engine.
is_light() {
  local crates
  crates=$(cargo tree --edges normal,build --prefix none "$@") || return
  if ! grep -q '^toolrack ' <<<"$crates"; then
    echo "cargo tree does not list toolrack, so its answer says nothing." >&2
    return 1
  fi
  ! grep -E '^(libsqlite3-sys|rustls|ring|openssl|rquickjs)' <<<"$crates"
}

# in_clean_environment COMMAND... runs it with none of the machine's variables, and a home of its own.
in_clean_environment() {
  local home status=0
  home=$(mktemp -d)
  env -i "PATH=$PATH:$target/powershell/bin" "HOME=$home" "TOOLCHAIN=$(rustc --print sysroot)" \
    "CARGO_TARGET_DIR=$target" "$@" || status=$?
  rm -rf "$home"
  return "$status"
}
