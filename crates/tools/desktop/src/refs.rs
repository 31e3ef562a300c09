//! Refs: the names, such as `d3`, that snapshots give to controls.

use std::sync::Mutex;

use toolrack_api::util::lock;

use crate::accessibility::Accessible;

/// The controls that a session's snapshots have shown. A ref's number is a place in this list, counted from 1.
#[derive(Default)]
pub(crate) struct Refs {
    controls: Mutex<Vec<Accessible>>,
}

impl Refs {
    /// The number that `control` has already, or a new one.
    pub fn number_for(&self, control: Accessible) -> usize {
        let mut controls = lock(&self.controls);
        if let Some(index) = controls.iter().position(|known| *known == control) {
            return index + 1;
        }
        controls.push(control);
        controls.len()
    }

    /// Only the digits of `ref_id` count, so `d3`, `[d3]` and `3` are the same.
    pub fn control(&self, ref_id: &str) -> Option<Accessible> {
        let digits = ref_id.trim_matches(|c: char| !c.is_ascii_digit());
        let number: usize = digits.parse().ok()?;
        lock(&self.controls).get(number.checked_sub(1)?).cloned()
    }
}
