//! What a tool says about itself, once. Listings, schemas, settings, docs and `toolrack check` derive from it.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use crate::self_test::Recipe;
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

/// The other names that a tool takes. In each pair, the other name comes first.
#[derive(Debug, Clone, Default)]
pub struct Aliases {
    /// Of the tool.
    pub tool: Vec<&'static str>,
    pub(crate) arguments: Vec<(&'static str, &'static str)>,
    pub(crate) choices: Vec<(&'static str, &'static str)>,
    /// A name of the tool, and an argument that is true under it unless it is given.
    pub(crate) true_by_default: Vec<(&'static str, &'static str)>,
    /// Arguments that are taken and not listed.
    pub(crate) unlisted: Vec<&'static str>,
    /// Arguments that are dropped.
    pub(crate) ignored: Vec<&'static str>,
    pub(crate) translate: Option<Translate>,
}

/// Rewrites a call's arguments, as they were sent.
type Translate = fn(&mut Map<String, Value>) -> Result<()>;

/// A tool's name, description and effects.
///
/// Unless it says otherwise, a tool is external, T1, and has 30 seconds to run.
///
/// ```
/// use toolrack_api::{Declaration, Effect, Tier};
///
/// let declaration = Declaration::new("word_count", "Count the words in a file.")
///     .effect(Effect::Read, Tier::T0)
///     .alias("wc")
///     .argument_alias("file", "path");
/// ```
#[derive(Debug, Clone)]
pub struct Declaration(pub(crate) Declared);

/// The insides of a [`Declaration`].
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "each is described at the method of `Declaration` that sets it")]
pub struct Declared {
    pub name: String,
    pub description: String,
    pub aliases: Aliases,
    pub keywords: &'static str,
    pub effects: Vec<Effect>,
    pub tier: Tier,
    pub most: Option<(Vec<Effect>, Tier)>,
    pub subject: Subject,
    pub family: Option<String>,
    pub timeout: Duration,
    pub limits: Vec<Limit>,
    pub is_everyday: bool,
    pub is_enabled: bool,
    pub is_callable_unselected: bool,
    pub requires_sandbox: bool,
    pub is_defined_elsewhere: bool,
    pub answers_chat: bool,
    pub also_selects: Option<&'static str>,
    pub fault: Option<String>,
    pub lacks: Option<fn(View) -> Option<String>>,
    pub own_folders: Option<fn(View) -> Vec<PathBuf>>,
    is_parallel_safe: bool,
    pub(crate) input_schema: Option<Value>,
    pub(crate) output_schema: Option<fn() -> Value>,
    pub(crate) self_test: Option<Recipe>,
}

impl Declared {
    /// The most that some call does.
    pub(crate) fn most_or_least(&self) -> (&[Effect], Tier) {
        match &self.most {
            Some((effects, tier)) => (effects, *tier),
            None => (&self.effects, self.tier),
        }
    }

    pub(crate) fn may_change(&self) -> bool {
        let (effects, tier) = self.most_or_least();
        let changes = tier >= Tier::T2 || effects.contains(&Effect::Write) || effects.contains(&Effect::Process);
        changes && !self.is_parallel_safe
    }
}

/// Names and schemas.
impl Declaration {
    /// `name` takes up to 64 letters, digits, `_` and `-`. `description` tells a model when to use the tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self(Declared {
            name: name.into(),
            description: description.into(),
            aliases: Aliases::default(),
            keywords: "",
            effects: vec![Effect::External],
            tier: Tier::T1,
            most: None,
            subject: Subject::Path,
            family: None,
            timeout: Duration::from_secs(30),
            limits: Vec::new(),
            is_everyday: true,
            is_enabled: true,
            is_callable_unselected: false,
            requires_sandbox: false,
            is_defined_elsewhere: false,
            answers_chat: false,
            also_selects: None,
            fault: None,
            lacks: None,
            own_folders: None,
            is_parallel_safe: false,
            input_schema: None,
            output_schema: None,
            self_test: None,
        })
    }

    /// Another name by which the tool can be called, selected and named in the settings.
    pub fn alias(mut self, name: &'static str) -> Self {
        self.0.aliases.tool.push(name);
        self
    }

    /// Like [`alias`](Self::alias). Under this name, `argument` is true unless the call gives it.
    pub fn alias_that_sets(mut self, name: &'static str, argument: &'static str) -> Self {
        self.0.aliases.true_by_default.push((name, argument));
        self.alias(name)
    }

    /// Another name of `argument`, at any depth. If only that name ends in `ms`, its number is turned into seconds.
    pub fn argument_alias(mut self, other: &'static str, argument: &'static str) -> Self {
        self.0.aliases.arguments.push((other, argument));
        self
    }

    /// Another word for one of an argument's choices.
    pub fn choice_alias(mut self, other: &'static str, choice: &'static str) -> Self {
        self.0.aliases.choices.push((other, choice));
        self
    }

    /// Leaves some of the tool's arguments out of its schema. A call can still give them.
    pub fn unlisted_arguments(mut self, arguments: &[&'static str]) -> Self {
        self.0.aliases.unlisted.extend(arguments);
        self
    }

    /// Arguments that other agents' tools take, and that change nothing here. They are dropped.
    pub fn ignored_arguments(mut self, arguments: &[&'static str]) -> Self {
        self.0.aliases.ignored.extend(arguments);
        self
    }

    /// For another agent's argument that differs in more than its name. `translate` rewrites the arguments as they were
    /// sent, before anything else looks at them.
    pub fn translate_arguments(mut self, translate: fn(&mut Map<String, Value>) -> Result<()>) -> Self {
        self.0.aliases.translate = Some(translate);
        self
    }

    /// Words that a search for tools should find it by, beyond those of its description.
    pub fn keywords(mut self, keywords: &'static str) -> Self {
        self.0.keywords = keywords;
        self
    }

    /// The type that a result's `data` has. `get_tool_schema` shows its schema.
    pub fn returns<T: JsonSchema>(mut self) -> Self {
        self.0.output_schema = Some(|| {
            let mut settings = SchemaSettings::default().for_serialize();
            settings.inline_subschemas = true;
            settings.meta_schema = None;
            let mut schema = settings.into_generator().into_root_schema_for::<T>();
            // They are the Rust type's name and comment.
            schema.remove("title");
            schema.remove("description");
            schema.to_value()
        });
        self
    }

    /// A JSON Schema that someone else wrote, for a tool that takes its arguments as a map.
    pub fn schema(mut self, schema: Value) -> Self {
        self.0.input_schema = Some(schema);
        self
    }
}

/// What the gate needs to know.
impl Declaration {
    /// The effect and tier of every call. A [`Plan`](crate::Plan) can add to them.
    pub fn effect(mut self, effect: Effect, tier: Tier) -> Self {
        self.0.effects = vec![effect];
        self.0.tier = tier;
        self
    }

    /// Another effect of every call.
    pub fn and_effect(mut self, effect: Effect) -> Self {
        self.0.effects.push(effect);
        self
    }

    /// The most that a [`Plan`](crate::Plan) may add, so that clients are not told that the tool is harmless.
    pub fn at_most(mut self, effects: &[Effect], tier: Tier) -> Self {
        self.0.most = Some((effects.to_vec(), tier));
        self
    }

    /// What the brackets mean in a rule such as `tool(what)`. By default they hold a path pattern.
    pub fn subject(mut self, subject: Subject) -> Self {
        self.0.subject = subject;
        self
    }

    /// A name by which rules and settings can mean this tool and its kin at once.
    pub fn family(mut self, name: &str) -> Self {
        self.0.family = Some(name.into());
        self
    }

    /// Where the user keeps files for this tool, such as its templates. It can read those with
    /// [`Files::also_reading`](crate::fs::Files::also_reading), even outside the roots.
    pub fn own_folders(mut self, folders: fn(View) -> Vec<PathBuf>) -> Self {
        self.0.own_folders = Some(folders);
        self
    }

    /// In a session that answers a chat, a call is internal and T1 unless its plan says more.
    pub fn answers_chat(mut self) -> Self {
        self.0.answers_chat = true;
        self
    }

    /// Another program defines the tool. A remembered approval then ends when
    /// [`Tool::current_definition`](crate::Tool::current_definition) changes.
    pub fn defined_elsewhere(mut self) -> Self {
        self.0.is_defined_elsewhere = true;
        self
    }

    /// Makes every call `unavailable` while commands would not be confined.
    pub fn requires_sandbox(mut self) -> Self {
        self.0.requires_sandbox = true;
        self
    }
}

/// Limits.
impl Declaration {
    /// How long a call may run, unless the settings say otherwise.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout;
        self
    }

    /// A number that `[tools.NAME]` in the settings can change. Read it with [`Context::limit`](crate::Context::limit).
    pub fn limit(mut self, limit: Limit) -> Self {
        self.0.limits.push(limit);
        self
    }

    /// Lets an agent run several calls at once, although some may change things.
    pub fn parallel_safe(mut self) -> Self {
        self.0.is_parallel_safe = true;
        self
    }
}

/// When the tool is offered.
impl Declaration {
    /// Leaves the tool out of the default listing. It can still be found and called.
    pub fn unlisted(mut self) -> Self {
        self.0.is_everyday = false;
        self
    }

    /// Whether the tool is on when the settings do not say.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.0.is_enabled = enabled;
        self
    }

    /// Choosing this tool, as with `--tools`, also chooses `tool`.
    pub fn also_selects(mut self, tool: &'static str) -> Self {
        self.0.also_selects = Some(tool);
        self
    }

    /// Lets a call that is marked [`unselected`](crate::Call::unselected) run even if the tool was not chosen.
    pub fn callable_unselected(mut self) -> Self {
        self.0.is_callable_unselected = true;
        self
    }

    /// Makes every call `unavailable` while `lacks` gives a reason, such as a setting that is missing.
    pub fn available_if(mut self, lacks: fn(View) -> Option<String>) -> Self {
        self.0.lacks = Some(lacks);
        self
    }

    /// Makes every call `unavailable`, for this reason.
    pub fn broken(mut self, reason: String) -> Self {
        self.0.fault = Some(reason);
        self
    }

    /// The call by which `toolrack check` proves the tool.
    pub fn self_test(mut self, make: fn() -> SelfTest) -> Self {
        self.0.self_test = Some(Recipe::Fixed(make));
        self
    }

    /// Like [`self_test`](Self::self_test), for a call that names something of the user's settings.
    pub fn self_test_by_settings(mut self, make: fn(View) -> Result<SelfTest>) -> Self {
        self.0.self_test = Some(Recipe::BySettings(make));
        self
    }
}
