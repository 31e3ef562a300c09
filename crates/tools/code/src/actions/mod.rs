//! The actions of `code`, each in a file of its name. `hover` is with `definition`.

pub(crate) mod definition;
pub(crate) mod diagnostics;
pub(crate) mod map;
pub(crate) mod outline;
pub(crate) mod references;
pub(crate) mod rename;

use std::path::Path;

use toolrack_api::Place;
use toolrack_api::fs::{Kind, Scope};

/// The root that holds `file`, in which its names are looked for.
fn root_of(file: &Path, scope: &Scope) -> Place {
    let root = scope.root_of(file).unwrap_or(scope.roots().base());
    scope.place(root.into(), Some(Kind::Directory))
}
