//! The open, the done and the recurring items, and how an item moves between them.

use jiff::ZonedDateTime;
use toolrack_api::fs::journal::Changes;
use toolrack_api::{Context, Place, Result};
use toolrack_chat_services::Service;

use super::file::TodoFile;
use super::item::{CHAT_ID, CREATED, Item, NEXT, REPEAT, TIME_ZONE};
use super::matching::{find_by_text, find_by_words};
use super::recurrence::{Recurrence, format_time};

/// Where the three files are.
pub(crate) struct TodoFiles {
    open: Place,
    done: Place,
    recurring: Place,
}

impl TodoFiles {
    pub fn resolve(cx: &Context) -> Result<Self> {
        Ok(Self {
            open: cx.resolve("file_state_dir/TODO.md")?,
            done: cx.resolve("file_state_dir/TODO.DONE.md")?,
            recurring: cx.resolve("file_state_dir/TODO.RECUR.md")?,
        })
    }

    pub fn places(&self) -> [Place; 3] {
        [self.open.clone(), self.done.clone(), self.recurring.clone()]
    }
}

/// When a new recurring item is due, in the caller's words.
pub(crate) struct Schedule {
    pub next: Option<String>,
    pub repeat: String,
    pub zone: Option<String>,
}

/// The contents of the three files. Nothing is written before `save`.
pub(crate) struct TodoLists<'a> {
    open: TodoFile<'a>,
    done: TodoFile<'a>,
    recurring: TodoFile<'a>,
}

impl<'a> TodoLists<'a> {
    pub fn read(files: &'a TodoFiles, changes: &mut Changes) -> Result<Self> {
        Ok(Self {
            open: TodoFile::read(&files.open, changes)?,
            done: TodoFile::read(&files.done, changes)?,
            recurring: TodoFile::read(&files.recurring, changes)?,
        })
    }

    pub fn save(self, changes: &mut Changes) -> Result<()> {
        self.open.save(changes)?;
        self.done.save(changes)?;
        self.recurring.save(changes)
    }

    pub fn open_items(&self) -> impl Iterator<Item = &Item> {
        self.open.open_items()
    }

    pub fn recurring_items(&self) -> impl Iterator<Item = &Item> {
        self.recurring.open_items()
    }

    /// It includes the items that a person has ticked and left among the open ones.
    pub fn done_count(&self) -> usize {
        let ticked = self.open.items.iter().filter(|item| item.is_done).count();
        self.done.items.len() + ticked
    }

    pub fn add(&mut self, text: &str, chat_id: Option<&str>, now: &ZonedDateTime) -> Result<Item> {
        let item = new_open_item(text, chat_id, now);
        self.open.append(&item)?;
        Ok(item)
    }

    pub fn add_recurring(
        &mut self,
        text: &str,
        chat_id: Option<&str>,
        schedule: &Schedule,
        now: &ZonedDateTime,
    ) -> Result<Item> {
        let zone = schedule.zone.as_deref();
        let recurrence = Recurrence::parse(schedule.next.as_deref(), &schedule.repeat, zone, now.timestamp())?;
        let item = Item::new(text)
            .with_field(NEXT, Some(&format_time(recurrence.next)))
            .with_field(REPEAT, Some(&schedule.repeat))
            .with_field(TIME_ZONE, zone)
            .with_field(CHAT_ID, chat_id);
        self.recurring.append(&item)?;
        Ok(item)
    }

    /// Moves the open item that `words` mean to the done ones.
    pub fn complete(&mut self, words: &str, chat_id: Option<&str>, now: &ZonedDateTime) -> Result<Item> {
        let mut item = self.find_open_item(words, chat_id)?.clone();
        self.open.remove(&item)?;
        item.mark_done(format_time(now.datetime()));
        self.done.append(&item)?;
        Ok(item)
    }

    /// An item with exactly this text comes before a similar one. Within each kind, the chat's own items come first.
    fn find_open_item(&self, words: &str, chat_id: Option<&str>) -> Result<&Item> {
        let all: Vec<_> = self.open_items().collect();
        let own: Vec<_> = match chat_id {
            Some(chat_id) => self.open_items().filter(|item| belongs_to(item, chat_id)).collect(),
            None => Vec::new(),
        };

        if let Some(item) = find_by_text(words, &own).or_else(|| find_by_text(words, &all)) {
            return Ok(item);
        }
        find_by_words(words, &own).or_else(|_| find_by_words(words, &all))
    }

    /// Copies each recurring item that is due to the open ones, once however late it is.
    ///
    /// Gives a warning for each item whose schedule cannot be read.
    pub fn copy_due_items(&mut self, now: &ZonedDateTime) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let items: Vec<_> = self.recurring_items().cloned().collect();

        // From the end, so that a change moves no item that is still to come.
        for item in items.iter().rev() {
            let due = item.field(NEXT).unwrap_or_default();
            let repeat = item.field(REPEAT).unwrap_or_default();
            let recurrence = match Recurrence::parse(Some(due), repeat, item.field(TIME_ZONE), now.timestamp()) {
                Ok(recurrence) => recurrence,
                Err(error) => {
                    let reason = error.message;
                    warnings.push(format!("[\"{:.60}\" in TODO.RECUR.md never comes due: {reason}]", item.text));
                    continue;
                }
            };

            if let Some(next) = recurrence.next_if_due(now.timestamp()) {
                self.recurring.replace_in_line(item, &format!("]({due})"), &format!("]({})", format_time(next)))?;
                self.copy_unless_open(item, now)?;
            }
        }
        Ok(warnings)
    }

    fn copy_unless_open(&mut self, recurring: &Item, now: &ZonedDateTime) -> Result<()> {
        let is_open =
            self.open_items().any(|item| item.text == recurring.text && item.chat_id() == recurring.chat_id());
        if is_open {
            return Ok(());
        }
        let mut copy = new_open_item(&recurring.text, recurring.chat_id(), now);
        copy.notes.clone_from(&recurring.notes);
        self.open.append(&copy)
    }
}

fn new_open_item(text: &str, chat_id: Option<&str>, now: &ZonedDateTime) -> Item {
    Item::new(text).with_field(CREATED, Some(&format_time(now.datetime()))).with_field(CHAT_ID, chat_id)
}

/// The names are parsed, since `tg:1` and `telegram:1` are one chat.
fn belongs_to(item: &Item, chat_id: &str) -> bool {
    item.chat_id().and_then(Service::parse_chat_name) == Service::parse_chat_name(chat_id)
}
