//! Whoever a session works for.

/// The person or program that a session works for. A sub-agent has its parent's.
///
/// ```
/// let caller = toolrack_types::Caller::named("ci").in_channel("research");
/// assert_eq!((caller.name(), caller.channel()), ("ci", Some("research")));
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Caller {
    name: String,
    channel: Option<String>,
}

impl Caller {
    /// The user who started toolrack. Its name is `local`.
    pub fn local() -> Self {
        Self::named("local")
    }

    /// Someone whom your program has identified. toolrack does not check the name.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), channel: None }
    }

    /// The same caller, without the tools that `[channels.ID]` in the settings disables.
    pub fn in_channel(self, id: impl Into<String>) -> Self {
        Self { channel: Some(id.into()), ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its channel, if it has one.
    pub fn channel(&self) -> Option<&str> {
        self.channel.as_deref()
    }
}
