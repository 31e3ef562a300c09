//! `todo_update`.

use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::fs::journal::Changes;
use toolrack_api::{
    Context, Declaration, Effect, Expectation, Place, Plan, Rendered, Result, SelfTest, Subject, Tier, Tool, bail,
    on_one_line,
};

use crate::Service;
use crate::contacts::Contact;
use crate::todo::{Item, List, Recurrence, spelt, with_text, with_words};

const MAX_BYTES: usize = 4000;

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

pub(crate) struct Job {
    args: Args,
    text: String,
    /// The open, the done and the recurring items.
    places: [Place; 3],
}

/// Names that are contacts become links, and people whom the text does not name are added to it.
fn with_people(mut text: String, people: &[String], contacts: &[Contact]) -> String {
    for name in people.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
        let link = match contacts.iter().filter(|contact| contact.is_called(name)).collect::<Vec<_>>()[..] {
            [contact] => format!("[{name}]({})", contact.get("contact_id")),
            _ => name.into(),
        };
        let is_word = |&(at, _): &(usize, _)| {
            !text[..at].ends_with(char::is_alphanumeric) && !text[at + name.len()..].starts_with(char::is_alphanumeric)
        };
        match text.match_indices(name).find(is_word).map(|(at, _)| at) {
            Some(at) if text[..at].ends_with('[') => {}
            Some(at) => text.replace_range(at..at + name.len(), &link),
            None => text.push_str(&format!(" ({link})")),
        }
    }
    text
}

/// Copies each recurring item that is due to the open ones, once however late it is. Gives what is wrong with others.
fn bring_due(recurring: &mut List, open: &mut List, now: &ZonedDateTime) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    // From the end, so that a change moves no item that is still to come.
    for item in recurring.items.clone().iter().rev().filter(|item| !item.is_done) {
        let (due, repeat) = (item.field("Next").unwrap_or_default(), item.field("Repeat").unwrap_or_default());
        match Recurrence::parse(Some(due), repeat, item.field("TZ"), now.timestamp())
            .map(|it| it.after(now.timestamp()))
        {
            Ok(None) => {}
            Ok(Some(next)) => {
                recurring.replace(item, &format!("]({due})"), &format!("]({})", spelt(next)))?;
                let is_copy = |other: &Item| other.text == item.text && other.field("ChatID") == item.field("ChatID");
                if !open.items.iter().any(|other| !other.is_done && is_copy(other)) {
                    let created = spelt(now.datetime());
                    let mut copy =
                        Item::new(&item.text, &[("Created", Some(&created)), ("ChatID", item.field("ChatID"))]);
                    copy.notes.clone_from(&item.notes);
                    open.push(&copy)?;
                }
            }
            Err(error) => {
                faults.push(format!("[\"{:.60}\" in TODO.RECUR.md never comes due: {}]", item.text, error.message))
            }
        }
    }
    Ok(faults)
}

impl Job {
    fn describe(&self, changes: &mut Changes) -> Result<Rendered> {
        changes.is_aside = true;
        let [open, done, recurring] = self.places.each_ref().map(|place| List::open(place, changes));
        let (mut open, mut done, mut recurring, now) = (open?, done?, recurring?, ZonedDateTime::now());
        let (args, time, faults) = (&self.args, spelt(now.datetime()), bring_due(&mut recurring, &mut open, &now)?);
        let chat = ("ChatID", args.chat_id.as_deref());
        let entry = match args.action {
            Action::List => None,
            Action::Add => {
                let item = Item::new(&self.text, &[("Created", Some(&time)), chat]);
                open.push(&item).map(|()| Some(item))?
            }
            Action::Complete => {
                let is_own =
                    |item: &&Item| item.field("ChatID").and_then(Service::split) == chat.1.and_then(Service::split);
                let own: Vec<_> = open.items.iter().filter(is_own).filter(|_| chat.1.is_some()).cloned().collect();
                let exact = with_text(&self.text, &own).or_else(|| with_text(&self.text, &open.items));
                let loose = || with_words(&self.text, &own).or_else(|_| with_words(&self.text, &open.items));
                let mut item = exact.map_or_else(loose, Ok)?.clone();
                open.remove(&item)?;
                item.is_done = true;
                item.fields.insert(item.field("Created").is_some().into(), ("Done".into(), time));
                done.push(&item).map(|()| Some(item))?
            }
            Action::AddRecurring => {
                let (repeat, zone) = (args.repeat.as_deref().unwrap_or_default(), args.tz.as_deref());
                let next = spelt(Recurrence::parse(args.next.as_deref(), repeat, zone, now.timestamp())?.next);
                let item =
                    Item::new(&self.text, &[("Next", Some(&next)), ("Repeat", Some(repeat)), ("TZ", zone), chat]);
                recurring.push(&item).map(|()| Some(item))?
            }
        };
        let open_count = open.items.iter().filter(|item| !item.is_done).count();
        let done_count = done.items.len() + open.items.len() - open_count;
        let all = open.items.iter().chain(&recurring.items).filter(|item| entry.is_none() && !item.is_done);
        let mut lines: Vec<_> = entry.iter().chain(all).map(Item::to_string).chain(faults).collect();
        lines.push(format!("[{open_count} open, {done_count} done]"));
        let mut data =
            json!({ "entry": entry.map(|item| item.to_string()), "open_count": open_count, "done_count": done_count });
        if args.action == Action::List {
            let row = |item: &Item| json!({ "entry": item.to_string(), "notes": item.notes, "chat_id": item.field("ChatID") });
            data["open"] = open.items.iter().filter(|item| !item.is_done).map(row).collect();
        }
        [open, done, recurring].into_iter().try_for_each(|list| list.save(changes))?;
        Ok(Rendered { data, text: lines.join("\n") })
    }
}

impl Tool for TodoUpdate {
    type Args = Args;
    type Prepared = Job;
    type Output = Rendered;

    fn declaration(&self) -> Declaration {
        Declaration::new(
            "todo_update",
            "Keep the user's lasting todo list: add, complete or list items, or add a recurring one.",
        )
        .effect(Effect::Internal, Tier::T1)
        .subject(Subject::None)
        .keywords("reminder task chore schedule")
        .unlisted()
        .self_test(|| {
            SelfTest::new(
                json!({ "action": "complete", "content": "plants watered" }),
                Expectation::Says("[0 open, 1 done]"),
            )
            .after("todo_update", json!({ "action": "add", "content": "water the plants", "people": [] }))
        })
    }

    async fn plan(&self, mut args: Args, cx: &Context) -> Result<Plan<Job>> {
        for text in [&mut args.content, &mut args.chat_id, &mut args.next, &mut args.repeat, &mut args.tz] {
            *text = text.as_deref().map(on_one_line).filter(|text| !text.is_empty());
        }
        let people = args.people.as_deref().filter(|_| args.action != Action::Complete).unwrap_or_default();
        match (args.action, &args.content) {
            (Action::List, _) => {}
            (_, None) => bail!(InvalidArguments, "this action needs content"),
            (_, Some(text)) if text.len() + people.concat().len() > MAX_BYTES => {
                bail!(TooLarge, "an item has at most 4,000 bytes")
            }
            (Action::Add, _) if args.people.is_none() => {
                bail!(InvalidArguments, "add needs people; pass [] for nobody")
            }
            _ if args.chat_id.as_ref().is_some_and(|id| id.len() > 100 || id.contains([' ', ',', ')'])) => {
                bail!(InvalidArguments, "write chat_id as tg:-100123")
            }
            _ => {}
        }
        let contacts = if people.is_empty() { Vec::new() } else { Contact::all(cx)? };
        let mut text = on_one_line(&with_people(args.content.clone().unwrap_or_default(), people, &contacts));
        cx.redact(&mut text);
        let [open, done, recurring] =
            ["", ".DONE", ".RECUR"].map(|kind| cx.resolve(&format!("file_state_dir/TODO{kind}.md")));
        let places = [open?, done?, recurring?];
        let here = cx.view().venue.and_then(|venue| Service::split(&venue.name));
        // The heartbeat would act on it with that chat's rights, and write there.
        let is_for_another_chat =
            here.is_some() && args.chat_id.as_deref().is_some_and(|id| Service::split(id) != here);
        args.chat_id = args.chat_id.or(cx.view().venue.map(|venue| venue.name.replace("telegram:", "tg:")));
        let adds = matches!(args.action, Action::Add | Action::AddRecurring);
        let plan = Plan::new(Job { args, text, places: places.clone() }).keeps(places, cx);
        Ok(if adds && is_for_another_chat { plan.needs(Effect::External, Tier::T2) } else { plan })
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Rendered> {
        cx.with_files(move |files| files.change(|changes| job.describe(changes))).await.map(|(done, _)| done)
    }
}
