//! What a tool says about itself, once. Listings, schemas, settings, docs and `toolrack check` derive from it.

use std::time::Duration;

use serde_json::Value;

use crate::probe::Recipe;
use crate::{Effect, Result, SelfTest, Tier, View};

/// A number that the tool's table in the settings can change.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    /// The key in `[tools.NAME]`.
    pub key: &'static str,
    /// Its value if the settings give none.
    pub default: usize,
    /// What it limits.
    pub meaning: &'static str,
}

/// What the part in brackets of a rule about this tool means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// A path pattern.
    Path,
    /// The leading words of a command.
    Command,
    /// A host.
    Host,
    /// Nothing: a rule can only name the whole tool.
    None,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Aliases {
    tool: Vec<&'static str>,
    arguments: Vec<(&'static str, &'static str)>,
    choices: Vec<(&'static str, &'static str)>,
    true_by_default: Vec<(&'static str, &'static str)>,
}

/// A tool's name, description and effects.
///
/// Unless it says otherwise, a tool is external, T1, and has 30 seconds to run.
#[derive(Debug, Clone)]
pub struct Declaration {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) effects: Vec<Effect>,
    pub(crate) tier: Tier,
    /// The most that some call does, for a tool whose effects depend on its arguments.
    pub(crate) most: Option<(Vec<Effect>, Tier)>,
    pub(crate) timeout: Duration,
    pub(crate) everyday: bool,
    pub(crate) enabled: bool,
    pub(crate) requires_sandbox: bool,
    parallel_safe: bool,
    pub(crate) answers_chat: bool,
    /// A tool that is selected along with this one.
    pub(crate) brings: Option<&'static str>,
    pub(crate) subject: Subject,
    pub(crate) keywords: &'static str,
    pub(crate) limits: Vec<Limit>,
    pub(crate) probe: Option<Recipe>,
    /// In place of the schema of the tool's argument type.
    pub(crate) schema: Option<Value>,
    pub(crate) aliases: Aliases,
    /// Makes the schema of a result's `data`.
    pub(crate) output_schema: Option<fn() -> Value>,
    /// A name by which rules and settings can mean this tool and its kin at once.
    pub(crate) family: Option<String>,
    /// Why it cannot be called.
    pub(crate) fault: Option<String>,
    /// Says what the settings lack for it, if anything.
    pub(crate) lacks: Option<fn(View) -> Option<String>>,
}

impl Declaration {
    /// `name` takes up to 64 letters, digits, `_` and `-`. `description` tells a model when to use the tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            effects: vec![Effect::External],
            tier: Tier::T1,
            most: None,
            timeout: Duration::from_secs(30),
            everyday: true,
            enabled: true,
            requires_sandbox: false,
            parallel_safe: false,
            answers_chat: false,
            brings: None,
            subject: Subject::Path,
            keywords: "",
            limits: Vec::new(),
            probe: None,
            schema: None,
            output_schema: None,
            aliases: Aliases::default(),
            family: None,
            fault: None,
            lacks: None,
        }
    }

    /// The effect and tier of every call. A [`Plan`](crate::Plan) can add to them.
    pub fn effect(mut self, effect: Effect, tier: Tier) -> Self {
        (self.effects, self.tier) = (vec![effect], tier);
        self
    }

    /// Another name by which the tool can be called, selected and named in the settings.
    pub fn alias(mut self, name: &'static str) -> Self {
        self.aliases.tool.push(name);
        self
    }

    /// Like `alias`. Under this name, `argument` is true unless the call gives it.
    pub fn alias_that_sets(mut self, name: &'static str, argument: &'static str) -> Self {
        self.aliases.true_by_default.push((name, argument));
        self.alias(name)
    }

    /// Another name of `argument`, at any depth. If only that name ends in `ms`, its number is turned into seconds.
    pub fn argument_alias(mut self, other: &'static str, argument: &'static str) -> Self {
        self.aliases.arguments.push((other, argument));
        self
    }

    /// Another word for one of an argument's choices.
    pub fn choice_alias(mut self, other: &'static str, choice: &'static str) -> Self {
        self.aliases.choices.push((other, choice));
        self
    }

    /// The type that a result's `data` has. `get_tool_schema` shows its schema.
    pub fn returns<T: schemars::JsonSchema>(mut self) -> Self {
        self.output_schema = Some(|| {
            let settings = schemars::generate::SchemaSettings::default().for_serialize();
            let generator = settings.with(|settings| settings.inline_subschemas = true).into_generator();
            generator.into_root_schema_for::<T>().to_value()
        });
        self
    }

    /// How long a call may run, unless the settings say otherwise.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The most that a [`Plan`](crate::Plan) may add, so that clients are not told that the tool is harmless.
    pub fn at_most(mut self, effects: &[Effect], tier: Tier) -> Self {
        self.most = Some((effects.to_vec(), tier));
        self
    }

    /// Leaves the tool out of the default listing. It can still be found and called.
    pub fn unlisted(mut self) -> Self {
        self.everyday = false;
        self
    }

    /// Makes every call `unavailable` while the commands that the tool has `bash` run would not be confined.
    pub fn requires_sandbox(mut self) -> Self {
        self.requires_sandbox = true;
        self
    }

    /// Whether the tool is on when the settings do not say.
    #[doc(hidden)]
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self
    }

    #[doc(hidden)]
    pub fn also_selects(mut self, tool: &'static str) -> Self {
        self.brings = Some(tool);
        self
    }

    /// Words that `list_tools` should find the tool by, beyond those of its description.
    #[doc(hidden)]
    pub fn keywords(mut self, keywords: &'static str) -> Self {
        self.keywords = keywords;
        self
    }

    #[doc(hidden)]
    pub fn subject(mut self, subject: Subject) -> Self {
        self.subject = subject;
        self
    }

    #[doc(hidden)]
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limits.push(limit);
        self
    }

    /// Lets an agent run several calls at once, although some may change things.
    #[doc(hidden)]
    pub fn parallel_safe(mut self) -> Self {
        self.parallel_safe = true;
        self
    }

    /// In a session that answers a chat, a call is internal and T1 unless its plan says more.
    #[doc(hidden)]
    pub fn answers_chat(mut self) -> Self {
        self.answers_chat = true;
        self
    }

    pub(crate) fn may_change(&self) -> bool {
        let (effects, tier) = self.most.as_ref().map_or((&self.effects, self.tier), |(effects, tier)| (effects, *tier));
        !self.parallel_safe
            && (tier >= Tier::T2 || effects.iter().any(|effect| matches!(effect, Effect::Write | Effect::Process)))
    }

    /// Another effect of every call.
    #[doc(hidden)]
    pub fn and_effect(mut self, effect: Effect) -> Self {
        self.effects.push(effect);
        self
    }

    /// A JSON Schema that someone else wrote, for a tool that takes its arguments as a map.
    #[doc(hidden)]
    pub fn schema(mut self, schema: Value) -> Self {
        self.schema = Some(schema);
        self
    }

    #[doc(hidden)]
    pub fn family(mut self, name: &str) -> Self {
        self.family = Some(name.into());
        self
    }

    /// Makes every call `unavailable`, for this reason.
    #[doc(hidden)]
    pub fn broken(mut self, reason: String) -> Self {
        self.fault = Some(reason);
        self
    }

    /// Makes every call `unavailable` while `lacks` gives a reason.
    #[doc(hidden)]
    pub fn available_if(mut self, lacks: fn(View) -> Option<String>) -> Self {
        self.lacks = Some(lacks);
        self
    }

    /// The call by which `toolrack check` proves the tool.
    #[doc(hidden)]
    pub fn self_test(mut self, probe: fn() -> SelfTest) -> Self {
        self.probe = Some(Recipe::Fixed(probe));
        self
    }

    /// Like `probe`, for a call that names something of the user's settings.
    #[doc(hidden)]
    pub fn self_test_by_settings(mut self, probe: fn(View) -> Result<SelfTest>) -> Self {
        self.probe = Some(Recipe::BySettings(probe));
        self
    }
}
