//! `code`: its arguments, and which of its calls need a language server.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::{Context, Declaration, Effect, Expectation, PAGE_BYTES, Plan, Result, SelfTest, Tier, Tool, bail};

use crate::actions::{definition, diagnostics, map, outline, references, rename};
use crate::answer::{Answer, Page};
use crate::servers::Access;
use crate::target::{Address, Target};

/// Code has fewer bytes to a token than prose.
const BYTES_PER_TOKEN: usize = 3;
const USUAL_PAGE_BYTES: usize = 8000;
const MIN_PAGE_BYTES: usize = 150;

pub(crate) struct Code;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Outline,
    Map,
    Definition,
    References,
    Hover,
    Diagnostics,
    Rename,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    action: Action,
    /// A file or folder; default the workspace
    path: Option<String>,
    /// Such as Cart.total
    symbol: Option<String>,
    /// Where symbol is used
    line: Option<usize>,
    new_name: Option<String>,
    dry_run: Option<bool>,
    /// Room for the answer
    max_tokens: Option<usize>,
    offset: Option<usize>,
    character: Option<usize>,
}

/// What a call asks, once its names have been found.
#[derive(Clone)]
pub(crate) enum Question {
    Outline(Address, Option<usize>),
    Map(Address, Option<usize>),
    DefinitionByName(Address, Page),
    Definition(Vec<Target>, Page),
    Hover(Vec<Target>, Page),
    References(Target, Page),
    Diagnostics(diagnostics::Request),
    Rename(rename::Rename),
}

pub(crate) struct Prepared {
    pub question: Question,
    /// One for each project that the question is about.
    pub access: Vec<Access>,
}

impl Tool for Code {
    type Args = Args;
    type Prepared = Prepared;
    type Output = Answer;

    fn declaration(&self) -> Declaration {
        let description = "Understand code: outline a file, map a folder, get a symbol's definition, references or \
                           type (hover), a path's diagnostics, or rename a symbol everywhere. \
                           It uses a language server if there is one.";
        Declaration::new("code", description)
            .effect(Effect::Read, Tier::T0)
            .at_most(&[Effect::Write, Effect::Process], Tier::T3)
            .timeout(Duration::from_secs(55))
            .argument_alias("operation", "action")
            .argument_alias("file_path", "path")
            .argument_alias("relative_path", "path")
            .argument_alias("name", "symbol")
            .argument_alias("name_path", "symbol")
            .argument_alias("budget", "max_tokens")
            .choice_alias("documentSymbol", "outline")
            .choice_alias("goToDefinition", "definition")
            .choice_alias("findReferences", "references")
            .unlisted_arguments(&["offset", "character"])
            .returns::<Answer>()
            .keywords("lsp symbols usages callers refactor errors types class function structure")
            .self_test(|| {
                let args = json!({ "action": "outline", "path": "a.py" });
                SelfTest::new(args, Expectation::Says("1-2 def one()")).given("a.py", "def one():\n    return 1\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Prepared>> {
        let address = Address {
            place: cx.resolve_or_workspace(args.path.as_deref())?,
            symbol: args.symbol.as_deref().map(str::trim).filter(|symbol| !symbol.is_empty()).map(String::from),
            line: args.line.filter(|&line| line > 0),
            column: args.character,
        };
        let tokens = args.max_tokens.filter(|&tokens| tokens > 0);
        let budget = tokens.map(|tokens| tokens.saturating_mul(BYTES_PER_TOKEN).clamp(MIN_PAGE_BYTES, PAGE_BYTES));
        let page = Page { offset: args.offset.unwrap_or(0), bytes: budget.unwrap_or(USUAL_PAGE_BYTES) };
        let place = address.place.clone();

        let question = match args.action {
            Action::Outline if !address.is_folder() => Question::Outline(address, budget),
            Action::Outline | Action::Map => Question::Map(address, budget),
            Action::Definition if address.is_folder() => Question::DefinitionByName(address, page),
            // The rest must read the file to know what they need.
            _ if !cx.files().can_read(&place) => {
                cx.files().enter(&place)?;
                bail!(Denied, "{place} is outside the roots; --root DIR adds one");
            }
            Action::Definition => Question::Definition(address.find_all(cx).await?, page),
            Action::Hover => Question::Hover(address.find_all(cx).await?, page),
            Action::References => Question::References(address.find_one(cx).await?, page),
            Action::Diagnostics => Question::Diagnostics(diagnostics::Request::new(place.clone(), page, cx).await?),
            Action::Rename => {
                let plan = rename::plan(address, args.new_name, args.dry_run == Some(true), cx).await?;
                return Ok(plan.reads([place]));
            }
        };

        let access: Vec<Access> = question.access(cx).into_iter().map(|access| access.unless_refused(cx)).collect();
        let without_starting = access.iter().map(Access::without_starting).collect();
        let fallback = Plan::new(Prepared { question: question.clone(), access: without_starting });
        let plan = Access::ask_for(&access, Plan::new(Prepared { question, access: access.clone() }));
        Ok(plan.reads([place.clone()]).or_else(fallback.reads([place])))
    }

    fn preview(&self, prepared: &Prepared, cx: &Context) -> Result<Option<String>> {
        prepared.access.iter().for_each(|access| access.note_asked(cx));
        let mut lines: Vec<String> = prepared.access.iter().filter_map(|access| access.describe_start(cx)).collect();
        if let Question::Rename(rename) = &prepared.question {
            lines.push(rename.preview());
        }
        Ok(Some(lines.join("\n")).filter(|text| !text.is_empty()))
    }

    async fn run(&self, Prepared { question, access }: Prepared, cx: &Context) -> Result<Answer> {
        let first = access.first().cloned().unwrap_or(Access::Absent(String::new()));
        match question {
            Question::Outline(address, budget) => {
                cx.with_files(move |files| outline::run(&address, budget, files)).await
            }
            Question::Map(address, budget) => map::run(address, budget, cx).await,
            Question::DefinitionByName(address, page) => definition::by_name(address, page, cx).await,
            Question::Definition(targets, page) => definition::run(targets, &first, page, cx).await,
            Question::Hover(targets, page) => definition::hover(targets, &first, page, cx).await,
            Question::References(target, page) => references::run(target, &first, page, cx).await,
            Question::Diagnostics(request) => request.run(&access, cx).await,
            Question::Rename(rename) => rename.run(&first, cx).await,
        }
    }
}

impl Question {
    fn access(&self, cx: &Context) -> Vec<Access> {
        match self {
            // The outline knows where a definition is as well as a server does.
            Self::Definition(targets, _) if targets.iter().all(|target| target.symbol.is_some()) => Vec::new(),
            Self::Definition(targets, _) | Self::Hover(targets, _) => {
                targets.iter().take(1).map(|target| Access::to(&target.source.path, cx)).collect()
            }
            Self::References(target, _) => vec![Access::to(&target.source.path, cx)],
            Self::Diagnostics(request) => request.access(cx),
            _ => Vec::new(),
        }
    }
}
