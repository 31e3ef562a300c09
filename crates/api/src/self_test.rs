//! The live call by which `toolrack check` proves that a tool works.

use serde_json::Value;

use crate::{Reply, Result, View};

/// What must hold after the call.
#[derive(Debug, Clone, Copy)]
pub enum Expectation {
    /// The result's text holds this.
    Says(&'static str),
    /// The file has exactly these contents.
    File(&'static str, &'static str),
    /// The result's data has a value under this key.
    Gives(&'static str),
}

/// What a self-test needs beyond its scratch folders.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Requirement {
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
type Completion = Box<dyn Fn(&[Reply], &mut Value) -> Result<()> + Send + Sync>;

/// A call to make in a scratch workspace.
#[non_exhaustive]
pub struct SelfTest {
    /// Files to create first, named as a call would name them.
    pub files: Vec<(&'static str, Vec<u8>)>,
    /// Calls to make first.
    pub before: Vec<(&'static str, Value)>,
    /// The arguments.
    pub args: Value,
    /// Completes them.
    pub completion: Option<Completion>,
    /// What proves that it worked.
    pub expectation: Expectation,
    /// What else it needs.
    pub requirement: Requirement,
    /// Takes its place when the user names the tool.
    pub if_named: Option<Box<SelfTest>>,
}

/// How a tool makes its self-test.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Recipe {
    Fixed(fn() -> SelfTest),
    BySettings(fn(View) -> Result<SelfTest>),
}

impl SelfTest {
    /// A call with `args`, proved by `expectation`.
    pub fn new(args: Value, expectation: Expectation) -> Self {
        Self {
            files: Vec::new(),
            before: Vec::new(),
            args,
            completion: None,
            expectation,
            requirement: Requirement::None,
            if_named: None,
        }
    }

    /// Says what else it needs.
    pub fn requiring(self, requirement: Requirement) -> Self {
        Self { requirement, ..self }
    }

    /// Marks a call that leaves the machine.
    pub fn contacting_outside(self) -> Self {
        self.requiring(Requirement::Outside)
    }

    /// Takes an argument, such as an id, from the result of the call before.
    pub fn taking(self, argument: &'static str) -> Self {
        self.completed_by(move |earlier, args| {
            args[argument] = earlier.last().map(|reply| reply.data[argument].clone()).unwrap_or_default();
            Ok(())
        })
    }

    /// Completes the arguments from the results of the calls before.
    pub fn completed_by(self, complete: impl Fn(&[Reply], &mut Value) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { completion: Some(Box::new(complete)), ..self }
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
