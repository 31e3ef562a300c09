//! The live call by which `toolrack check` proves that a tool works.

use serde_json::Value;

/// What must hold after the call.
#[derive(Debug, Clone, Copy)]
pub enum Proof {
    /// The result's text holds this.
    Says(&'static str),
    /// The file has exactly these contents.
    File(&'static str, &'static str),
}

/// A call to make in a scratch workspace.
#[derive(Debug, Clone)]
pub struct Probe {
    /// Files to create first.
    pub files: Vec<(&'static str, &'static str)>,
    /// Calls to make first.
    pub before: Vec<(&'static str, Value)>,
    /// The arguments.
    pub args: Value,
    /// An argument to take from the result of the call before.
    pub taken: Option<&'static str>,
    /// What proves that it worked.
    pub proof: Proof,
    /// It contacts an outside service, so it runs only if its tool is named.
    pub contacts_outside: bool,
}

impl Probe {
    /// A call with `args`, proved by `proof`.
    pub fn new(args: Value, proof: Proof) -> Self {
        Self { files: Vec::new(), before: Vec::new(), args, taken: None, proof, contacts_outside: false }
    }

    /// Marks a call that leaves the machine.
    pub fn contacting_outside(self) -> Self {
        Self { contacts_outside: true, ..self }
    }

    /// Takes an argument, such as an id, from the result of the call before.
    pub fn taking(self, argument: &'static str) -> Self {
        Self { taken: Some(argument), ..self }
    }

    /// Creates a file first.
    pub fn given(mut self, name: &'static str, content: &'static str) -> Self {
        self.files.push((name, content));
        self
    }

    /// Makes another call first.
    pub fn after(mut self, tool: &'static str, args: Value) -> Self {
        self.before.push((tool, args));
        self
    }
}
