//! Lays the binary out for a quick start, on Linux.
//!
//! `hot-code.ld` puts the code that a start runs together. The relocations are packed where the C library can read that.
//! Unpacked, they are 3 MiB that each start loads.

use std::env::var;
use std::process::Command;

fn glibc() -> Option<(u32, u32)> {
    let said = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = said.trim().strip_prefix("glibc ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // With a linker of the user's choice, the binary may be meant for an older system than this one.
    let is_for_here = var("HOST") == var("TARGET") && var("RUSTC_LINKER").is_err();
    if !is_for_here || glibc().is_none() {
        return;
    }
    if glibc() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    // Other linkers, such as mold, cannot read the script.
    let has_usual_linker = !var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().contains("fuse-ld");
    if has_usual_linker && var("PROFILE").is_ok_and(|profile| profile == "release") {
        println!("cargo::rerun-if-changed=hot-code.ld");
        println!("cargo::rustc-link-arg-bins=-T{}/hot-code.ld", var("CARGO_MANIFEST_DIR").unwrap_or_default());
    }
}
