//! Refs: the names, such as `d3`, that snapshots give to controls.

use std::sync::Mutex;

use toolrack_api::util::lock;

use crate::accessibility::Accessible;

/// When there are this many, the next snapshot starts afresh.
const MAX_REFS: usize = 10_000;

/// The controls that a session's snapshots have shown.
///
/// A number is never given twice, so a stale ref cannot come to mean another control.
#[derive(Default)]
pub(crate) struct Refs {
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// In the order of their numbers, which start after those of the forgotten ones.
    controls: Vec<Accessible>,
    forgotten: usize,
}

impl Refs {
    /// Call it before a snapshot is numbered, so that all the refs of that one stay valid.
    pub fn forget_if_full(&self) {
        let mut known = lock(&self.known);
        if known.controls.len() >= MAX_REFS {
            known.forgotten += known.controls.len();
            known.controls.clear();
        }
    }

    /// The number that `control` has already, or a new one.
    pub fn number_for(&self, control: Accessible) -> usize {
        let mut known = lock(&self.known);
        if let Some(index) = known.controls.iter().position(|other| *other == control) {
            return known.forgotten + index + 1;
        }
        known.controls.push(control);
        known.forgotten + known.controls.len()
    }

    /// Only the digits of `ref_id` count, so `d3`, `[d3]` and `3` are the same.
    pub fn control(&self, ref_id: &str) -> Option<Accessible> {
        let digits = ref_id.trim_matches(|c: char| !c.is_ascii_digit());
        let number: usize = digits.parse().ok()?;

        let known = lock(&self.known);
        known.controls.get(number.checked_sub(known.forgotten + 1)?).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn control(number: usize) -> Accessible {
        let mut control = Accessible::default();
        control.window_title = number.to_string();
        control
    }

    #[test]
    fn a_full_list_is_forgotten_and_its_numbers_are_not_given_again() {
        let refs = Refs::default();
        for number in 1..=MAX_REFS {
            refs.forget_if_full();
            assert_eq!(refs.number_for(control(number)), number);
        }
        assert!(refs.control("d1") == Some(control(1)));

        refs.forget_if_full();
        assert_eq!(refs.number_for(control(1)), MAX_REFS + 1);
        assert_eq!(refs.number_for(control(1)), MAX_REFS + 1);
        assert!(refs.control(&format!("d{}", MAX_REFS + 1)) == Some(control(1)));
        assert!(refs.control("d1").is_none());
    }
}
