//! Small helpers that many crates need.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use sha2::Digest;

use crate::{Result, error};

/// Locks a mutex whose data stays valid when a holder panics, so that one failed call does not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tells the person on stderr. Unlike `eprintln!`, it does not panic if nobody reads it.
pub fn warn(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "toolrack: {message}");
}

/// `prefix` and nine letters and digits that are not easily taken for one another. It is an id, not a secret.
pub fn random_name(prefix: char) -> String {
    const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let clock = |_| SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    let mut bits = getrandom::u64().unwrap_or_else(clock);
    let mut name = String::from(prefix);
    for _ in 0..9 {
        name.push(DIGITS[bits as usize % DIGITS.len()].into());
        bits /= DIGITS.len() as u64;
    }
    name
}

/// 24 bytes that cannot be guessed, in hexadecimal.
pub fn random_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|cause| error!(Failed, "the system gives no random numbers: {cause}"))?;
    Ok(hex::encode(bytes))
}

/// Standard base64, with padding.
pub fn base64(bytes: &[u8]) -> String {
    base64::prelude::BASE64_STANDARD.encode(bytes)
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(sha2::Sha256::digest(bytes))
}

/// Splits `text` at white space. What stands between two of the `quotes` is one word.
pub fn split_words<'a>(text: &'a str, quotes: &[char]) -> Vec<&'a str> {
    let mut words = Vec::new();
    let mut is_quoted = false;
    for piece in text.split(quotes) {
        if is_quoted {
            words.push(piece);
        } else {
            words.extend(piece.split_whitespace());
        }
        is_quoted = !is_quoted;
    }
    words
}
