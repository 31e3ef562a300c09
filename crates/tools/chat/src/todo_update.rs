//! `todo_update`.

use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::journal::Changes;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Output, Plan, Result, SelfTest, Subject, Tier, Tool, View, bail,
    on_one_line,
};
use toolrack_chat_services::Service;

use crate::contacts::read_contacts;
use crate::recipients::active_service_and_id;
use crate::todo::{Item, Schedule, TodoFiles, TodoLists, link_people};

const MAX_ITEM_BYTES: usize = 4000;
const MAX_CHAT_ID_BYTES: usize = 100;

pub(crate) struct TodoUpdate;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Add,
    Complete,
    AddRecurring,
    List,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    action: Action,
    /// The item; for complete, words of it
    content: Option<String>,
    /// Whom it concerns; add needs it, if only as []
    people: Option<Vec<String>>,
    /// Where the heartbeat sees to it, such as tg:-100123; default: the current chat
    chat_id: Option<String>,
    /// add_recurring: such as 2031-01-31 09:00
    next: Option<String>,
    /// daily, weekly, every N days or every N hours
    repeat: Option<String>,
    /// Such as Asia/Tokyo; default: the machine's
    tz: Option<String>,
}

pub(crate) struct PreparedUpdate {
    action: Action,
    /// The item with its people, or the words to find one by.
    text: String,
    chat_id: Option<String>,
    schedule: Schedule,
    files: TodoFiles,
}

/// The todo list after the call.
#[derive(Serialize, JsonSchema)]
pub(crate) struct TodoOutput {
    /// The line of the item that was added or completed; null for list
    entry: Option<String>,
    /// How many items are open
    open_count: usize,
    /// How many items are done
    done_count: usize,
    /// The open items; only for list
    #[serde(skip_serializing_if = "Option::is_none")]
    open: Option<Vec<OpenItem>>,
    /// What the text shows above the counts.
    #[serde(skip)]
    lines: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct OpenItem {
    /// Its line
    entry: String,
    /// The indented lines below it
    notes: String,
    /// The chat in which the heartbeat brings it up
    chat_id: Option<String>,
}

impl From<&Item> for OpenItem {
    fn from(item: &Item) -> Self {
        Self { entry: item.to_string(), notes: item.notes.clone(), chat_id: item.chat_id().map(str::to_owned) }
    }
}

impl Output for TodoOutput {
    fn text(&self) -> String {
        let mut lines = self.lines.clone();
        lines.push(format!("[{} open, {} done]", self.open_count, self.done_count));
        lines.join("\n")
    }
}

impl Tool for TodoUpdate {
    type Args = Args;
    type Prepared = PreparedUpdate;
    type Output = TodoOutput;

    fn declaration(&self) -> Declaration {
        let description = "Keep the user's lasting todo list: add, complete or list items, or add a recurring one.";
        Declaration::new("todo_update", description)
            .effect(Effect::Internal, Tier::T1)
            .subject(Subject::None)
            .keywords("reminder task chore schedule")
            .unlisted()
            .self_test(self_test)
            .returns::<TodoOutput>()
    }

    async fn plan(&self, mut args: Args, cx: &Context) -> Result<Plan<PreparedUpdate>> {
        args.tidy();
        args.check()?;

        let text = args.item_text(cx).await?;
        let files = TodoFiles::resolve(cx)?;
        let places = files.places();

        // The heartbeat would act on it with that chat's rights, and write there.
        let adds = matches!(args.action, Action::Add | Action::AddRecurring);
        let needs_a_right = adds && is_another_chat(args.chat_id.as_deref(), cx.view());

        let prepared = PreparedUpdate {
            action: args.action,
            text,
            chat_id: args.chat_id.or_else(|| current_chat_id(cx.view())),
            schedule: Schedule { next: args.next, repeat: args.repeat.unwrap_or_default(), zone: args.tz },
            files,
        };
        let plan = Plan::new(prepared).keeps(places, cx);
        Ok(if needs_a_right { plan.needs(Effect::External, Tier::T2) } else { plan })
    }

    async fn run(&self, update: PreparedUpdate, cx: &Context) -> Result<TodoOutput> {
        let (output, _change_id) =
            cx.with_files(move |files| files.change_aside(|changes| update.apply(changes))).await?;
        Ok(output)
    }
}

fn self_test() -> SelfTest {
    let add = json!({ "action": "add", "content": "water the plants", "people": [] });
    let complete = json!({ "action": "complete", "content": "plants watered" });
    SelfTest::new(complete, Expectation::Says("[0 open, 1 done]")).after("todo_update", add)
}

impl Args {
    /// Puts each text on one line. One that is then empty counts as not given.
    fn tidy(&mut self) {
        for argument in [&mut self.content, &mut self.chat_id, &mut self.next, &mut self.repeat, &mut self.tz] {
            let line = on_one_line(argument.as_deref().unwrap_or_default());
            *argument = if line.is_empty() { None } else { Some(line) };
        }
    }

    fn check(&self) -> Result<()> {
        if self.action == Action::List {
            return Ok(());
        }
        let Some(content) = &self.content else {
            bail!(InvalidArguments, "this action needs content");
        };

        let people_bytes: usize = self.people_to_name().iter().map(String::len).sum();
        if content.len() + people_bytes > MAX_ITEM_BYTES {
            bail!(TooLarge, "an item has at most 4,000 bytes");
        }
        if self.action == Action::Add && self.people.is_none() {
            bail!(InvalidArguments, "add needs people; pass [] for nobody");
        }
        // These characters would break the field that holds it in the file.
        if let Some(chat_id) = &self.chat_id
            && (chat_id.len() > MAX_CHAT_ID_BYTES || chat_id.contains([' ', ',', ')']))
        {
            bail!(InvalidArguments, "write chat_id as tg:-100123");
        }
        Ok(())
    }

    fn people_to_name(&self) -> &[String] {
        if self.action == Action::Complete { &[] } else { self.people.as_deref().unwrap_or_default() }
    }

    /// The content with its people, and without secrets.
    async fn item_text(&self, cx: &Context) -> Result<String> {
        let mut text = self.content.clone().unwrap_or_default();
        let people = self.people_to_name();
        if !people.is_empty() {
            link_people(&mut text, people, &read_contacts(cx).await?);
        }

        let mut text = on_one_line(&text);
        cx.redact(&mut text);
        Ok(text)
    }
}

/// Whether the session answers a chat, and `chat_id` names a different one.
fn is_another_chat(chat_id: Option<&str>, view: View) -> bool {
    let (Some(chat_id), Some(current)) = (chat_id, active_service_and_id(view)) else {
        return false;
    };
    Service::parse_chat_name(chat_id) != Some(current)
}

/// The chat that the session answers, as the todo files write it.
fn current_chat_id(view: View) -> Option<String> {
    let name = &view.chat()?.name;
    match Service::parse_chat_name(name) {
        Some((service, id)) => Some(format!("{}:{id}", service.short_name())),
        None => Some(name.clone()),
    }
}

impl PreparedUpdate {
    fn apply(&self, changes: &mut Changes) -> Result<TodoOutput> {
        let mut lists = TodoLists::read(&self.files, changes)?;
        let now = ZonedDateTime::now();
        let warnings = lists.copy_due_items(&now)?;

        let chat_id = self.chat_id.as_deref();
        let changed_item = match self.action {
            Action::List => None,
            Action::Add => Some(lists.add(&self.text, chat_id, &now)?),
            Action::Complete => Some(lists.complete(&self.text, chat_id, &now)?),
            Action::AddRecurring => Some(lists.add_recurring(&self.text, chat_id, &self.schedule, &now)?),
        };

        let mut output = TodoOutput {
            entry: changed_item.as_ref().map(Item::to_string),
            open_count: lists.open_items().count(),
            done_count: lists.done_count(),
            open: None,
            lines: Vec::new(),
        };
        if let Some(item) = changed_item {
            output.lines.push(item.to_string());
        } else {
            output.open = Some(lists.open_items().map(OpenItem::from).collect());
            output.lines.extend(lists.open_items().map(Item::to_string));
            output.lines.extend(lists.recurring_items().map(Item::to_string));
        }
        output.lines.extend(warnings);

        lists.save(changes)?;
        Ok(output)
    }
}
