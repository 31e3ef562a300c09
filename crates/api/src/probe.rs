//! The live call by which `toolrack check` proves that a tool works.

use serde_json::Value;

use crate::{Reply, Result, View};

/// What must hold after the call.
#[derive(Debug, Clone, Copy)]
pub enum Proof {
    /// The result's text holds this.
    Says(&'static str),
    /// The file has exactly these contents.
    File(&'static str, &'static str),
    /// The result's data has a value under this key.
    Gives(&'static str),
}

/// What a probe needs beyond its scratch folders.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reliance {
    /// Nothing.
    None,
    /// A service or a program of somebody else's, which may cost money or be seen by people.
    Outside,
    /// A person at the terminal.
    Person,
    /// It changes the settings, so it gets scratch ones, and its approval is given.
    OwnSettings,
}

/// Adds to a call's arguments from the results of the calls before it.
type Taking = Box<dyn Fn(&[Reply], &mut Value) -> Result<()> + Send + Sync>;

/// A call to make in a scratch workspace.
pub struct Probe {
    /// Files to create first, named as a call would name them.
    pub files: Vec<(&'static str, Vec<u8>)>,
    /// Calls to make first.
    pub before: Vec<(&'static str, Value)>,
    /// The arguments.
    pub args: Value,
    /// Completes them.
    pub taking: Option<Taking>,
    /// What proves that it worked.
    pub proof: Proof,
    /// What else it needs.
    pub reliance: Reliance,
    /// Takes its place when the user names the tool.
    pub if_named: Option<Box<Probe>>,
}

/// How a tool makes its probe.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Recipe {
    Fixed(fn() -> Probe),
    BySettings(fn(View) -> Result<Probe>),
}

impl Probe {
    /// A call with `args`, proved by `proof`.
    pub fn new(args: Value, proof: Proof) -> Self {
        let (files, before, taking, if_named) = Default::default();
        Self { files, before, args, taking, proof, reliance: Reliance::None, if_named }
    }

    /// Says what else it needs.
    pub fn relying_on(self, reliance: Reliance) -> Self {
        Self { reliance, ..self }
    }

    /// Marks a call that leaves the machine.
    pub fn contacting_outside(self) -> Self {
        self.relying_on(Reliance::Outside)
    }

    /// Takes an argument, such as an id, from the result of the call before.
    pub fn taking(self, argument: &'static str) -> Self {
        self.completed_by(move |earlier, args| {
            args[argument] = earlier.last().map(|reply| reply.data[argument].clone()).unwrap_or_default();
            Ok(())
        })
    }

    /// Completes the arguments from the results of the calls before.
    pub fn completed_by(self, taking: impl Fn(&[Reply], &mut Value) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { taking: Some(Box::new(taking)), ..self }
    }

    /// Creates a file first.
    pub fn given(mut self, name: &'static str, content: impl Into<Vec<u8>>) -> Self {
        self.files.push((name, content.into()));
        self
    }

    /// Makes another call first.
    pub fn after(mut self, tool: &'static str, args: Value) -> Self {
        self.before.push((tool, args));
        self
    }
}
