//! Packs the binary's relocations where the C library can read that. Unpacked, they are 3 MiB that each start loads.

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
    if is_for_here && var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "gnu") && glibc() >= Some((2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
