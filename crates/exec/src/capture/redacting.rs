//! Redacting a stream as it comes. A secret may be split between two chunks, and so between two results.

use std::borrow::Cow;

use toolrack_types::Secrets;

/// A prompt may well end with the first letters of a secret, and must be seen whole. So few give nothing away.
const MAX_EARLY_BYTES: usize = 3;

#[derive(Default)]
pub(super) struct Redactor {
    /// The end that may be the start of a secret.
    held: Vec<u8>,
    /// The start of `held` that has been shown all the same.
    shown_early: Vec<u8>,
}

pub(super) struct Redacted<'a> {
    /// For the file. It has no part of a secret.
    pub settled: Cow<'a, [u8]>,
    /// `None` if that is the same.
    to_show: Option<Vec<u8>>,
}

impl Redacted<'_> {
    /// For those who follow the output.
    pub fn to_show(&self) -> &[u8] {
        self.to_show.as_deref().unwrap_or(&self.settled)
    }
}

impl Redactor {
    pub fn push<'a>(&mut self, chunk: &'a [u8], secrets: &Secrets) -> Redacted<'a> {
        let settled = secrets.piece(&mut self.held, chunk);
        self.passing_on(settled)
    }

    /// Nothing more will come.
    pub fn finish(&mut self) -> Redacted<'static> {
        let rest = std::mem::take(&mut self.held);
        self.passing_on(rest.into())
    }

    fn passing_on<'a>(&mut self, settled: Cow<'a, [u8]>) -> Redacted<'a> {
        if self.held.is_empty() && self.shown_early.is_empty() {
            return Redacted { settled, to_show: None };
        }
        let repeated = settled.iter().zip(&self.shown_early).take_while(|(new, shown)| new == shown).count();
        let mut to_show = settled[repeated..].to_vec();
        if to_show.is_empty() {
            self.shown_early.drain(..repeated);
        } else {
            self.shown_early.clear();
        }
        if self.held.len() <= MAX_EARLY_BYTES {
            to_show.extend(self.held.iter().skip(self.shown_early.len()));
            self.shown_early = self.held.clone();
        }
        Redacted { settled, to_show: Some(to_show) }
    }
}
