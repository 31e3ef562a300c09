//! The failures that a script has neither waited for nor caught. Without a word on them, it would seem to have worked.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use rquickjs::{Runtime, Value};
use toolrack_api::clip;

const MAX_KEPT: usize = 1000;
const MAX_MESSAGE_BYTES: usize = 300;

struct Rejection {
    /// Stands for the promise.
    id: u64,
    message: String,
}

#[derive(Clone, Default)]
pub(crate) struct Rejections(Rc<RefCell<Vec<Rejection>>>);

impl Rejections {
    pub fn follow(&self, runtime: &Runtime) {
        let own = self.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, promise, reason, is_handled| {
            own.note(&promise, &reason, is_handled);
        })));
    }

    /// A promise is first reported as not handled, and again if a handler comes later.
    fn note(&self, promise: &Value, reason: &Value, is_handled: bool) {
        let mut hasher = DefaultHasher::new();
        promise.hash(&mut hasher);
        let id = hasher.finish();
        // This can run the script's own code, so nothing is borrowed yet.
        let message = reason.as_exception().and_then(|exception| exception.message());
        let message = message.or_else(|| reason.as_string()?.to_string().ok()).unwrap_or_else(|| "no message".into());

        let mut known = self.0.borrow_mut();
        if !is_handled && known.len() < MAX_KEPT {
            known.push(Rejection { id, message: clip(&message, MAX_MESSAGE_BYTES).into() });
        } else if is_handled && let Some(index) = known.iter().rposition(|rejection| rejection.id == id) {
            known.remove(index);
        }
    }

    /// For the script's log. `None` if there are none.
    pub fn line(&self) -> Option<String> {
        let known = self.0.borrow();
        let first = &known.first()?.message;
        Some(format!("[{} failed where the script did not wait for it; the first: {first}]", known.len()))
    }
}
