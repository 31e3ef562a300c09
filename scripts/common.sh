# shellcheck shell=bash
# Shared by scripts/test and bench/run, which source it from the project's root.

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
  local venv="$target/venv"
  if ! cmp -s tests/requirements.txt "$venv/requirements.txt"; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv || return
    python3 -m venv --clear "$venv" >&2 || return
    "$venv/bin/pip" install -q -r tests/requirements.txt >&2 || return
    cp tests/requirements.txt "$venv/"
  fi
  echo "$venv/bin"
}

# Prints a folder that holds pwsh. Debian has no PowerShell, so it comes from conda-forge; without micromamba, the
# folder stays empty and the PowerShell tests are skipped.
powershell_folder() {
  if ! command -v pwsh >/dev/null && [ ! -x "$target/powershell/bin/pwsh" ] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$target/powershell" -c conda-forge powershell >&2
  fi
  echo "$target/powershell/bin"
}

# fetch_model TOOLRACK puts the embedding model under $target/model, where the tests and the benchmark look for it.
fetch_model() {
  TOOLRACK_HOME="$target/model" "$1" memory setup >/dev/null
}

# Puts the packages of tests/package.json under $target/npm, and the Node.js 22 that some need under $target/node.
node_tools() {
  if [ ! -x "$target/node/bin/node" ] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$target/node" -c conda-forge nodejs=22 >&2
  fi
  cmp -s tests/package.json "$target/npm/installed.json" && return
  mkdir -p "$target/npm"
  cp tests/package.json "$target/npm/"
  npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$target/npm" >&2
  cp tests/package.json "$target/npm/installed.json"
}

# llama_server PYTHON puts llama.cpp and a small model under $target/llama. Without micromamba its test is skipped.
llama_server() {
  [ ! -f "$target/llama/model.gguf" ] && command -v micromamba >/dev/null || return 0
  [ -x "$target/llama/bin/llama-server" ] || micromamba create -q -y -p "$target/llama" -c conda-forge 'llama.cpp=*=cpu*' >&2
  "$1" scripts/make_gguf.py "$target/llama/model.gguf"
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
  [ -x "$target/cross/bin/cargo-deny" ] || micromamba create -q -y -p "$target/cross" -c conda-forge cargo-deny \
    {rust,rust-std-aarch64-apple-darwin,rust-std-x86_64-pc-windows-msvc}=$version >&2 || return
  echo "$target/cross/bin"
}

# is_light [OPTION...] fails if the package that cargo tree is asked about needs SQLite, TLS or a JavaScript engine.
is_light() {
  local crates
  crates=$(cargo tree --edges normal,build --prefix none "$@") || return
  ! grep -E '^(libsqlite3-sys|rustls|ring|openssl|rquickjs)' <<<"$crates"
}
