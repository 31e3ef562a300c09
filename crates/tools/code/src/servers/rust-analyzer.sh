# shellcheck shell=sh
# Starts rust-analyzer, which is "$@", so that it knows the standard library with no network.
#
# If the library has a Cargo.toml, rust-analyzer has cargo fetch the library's own dependencies, and without them it cannot
# even expand println!. Links to the crates alone make it use its built-in list of them.
library=${RUST_SRC_PATH:-$(rustc --print sysroot)/lib/rustlib/src/rust/library}
links=$CARGO_TARGET_DIR/library-$(echo "$library" | cksum | cut -d ' ' -f 1)
if [ -d "$library/core" ] && [ ! -d "$library/vendor" ] && mkdir -p "$links"; then
  for crate in "$library"/*/; do
    [ -e "$links/$(basename "$crate")" ] || ln -s "$crate" "$links/"
  done
  export RUST_SRC_PATH="$links"
fi
exec "$@"
