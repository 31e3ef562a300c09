//! Real keyboard events: pressing keys, typing, and replacing a text.

use serde::Serialize;
use serde_json::json;
use tokio::time::Instant;
use toolrack_api::{Result, bail};

use crate::cdp::input::{DispatchKeyEvent, InsertText, Key, KeyEventKind};
use crate::element::{Attempt, FieldState, Target};
use crate::keys;
use crate::page::Page;
use crate::script::Handle;

/// A longer text is inserted whole, as a paste would.
const MAX_TYPED_CHARS: usize = 300;
const MAX_PRESSES: u32 = 200;
/// Hiding a shorter one would garble other text.
const MIN_PASSWORD_BYTES: usize = 4;

/// Why `focusField` of `helpers` is called.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum FocusPurpose {
    /// To press keys, on any element.
    Keys,
    /// To add to a field's text.
    Append,
    /// To replace a field's text.
    Replace,
}

impl Page<'_> {
    /// Presses a key such as `Control+a` on the target, or on whatever has the focus.
    pub async fn press(&self, target: Option<&Target>, combination: &str, count: u32, deadline: Instant) -> Result<()> {
        if !(1..=MAX_PRESSES).contains(&count) {
            bail!(InvalidArguments, "count is from 1 to {MAX_PRESSES}");
        }
        let key = keys::parse_combination(combination)?;
        if let Some(target) = target {
            self.focus(target, FocusPurpose::Keys, "", deadline).await?;
        }
        for _ in 0..count {
            self.press_and_release(key.clone()).await?;
        }
        Ok(())
    }

    /// Adds text to the target, or to whatever has the focus. Gives a remark if that has no effect.
    pub async fn type_text(&self, target: Option<&Target>, text: &str, deadline: Instant) -> Result<Option<String>> {
        let field = match target {
            Some(target) => match self.focus(target, FocusPurpose::Append, text, deadline).await? {
                (FieldState::Picker, _) => return Ok(None),
                (FieldState::Ready, field) => Some(field),
            },
            None => self.focused_field(text).await,
        };
        let Some(field) = field else {
            self.type_characters(text).await?;
            return Ok(Some("No field has the focus, so the keys went to the page.".into()));
        };

        let before = self.content_of(&field).await;
        self.type_characters(text).await?;
        let is_unchanged = before.is_some() && self.content_of(&field).await == before;
        // Enter may send the text, and empty the field.
        let should_stay = !text.is_empty() && !text.contains('\n');
        Ok((is_unchanged && should_stay).then(|| "The field holds the same as before.".into()))
    }

    /// `text` is about to be typed into it.
    async fn focused_field(&self, text: &str) -> Option<Handle> {
        let mut first = None;
        for session in self.sessions() {
            let found = self.call_helper_for_object(&session, "focusedField", json!([])).await.unwrap_or_default();
            let Some(object_id) = found.object_id else { continue };
            let field = Handle { session, object_id };
            self.note_if_password(&field, text).await;
            first.get_or_insert(field);
        }
        first
    }

    /// `None` if the page cannot say, as when it shows a dialog.
    pub async fn content_of(&self, field: &Handle) -> Option<String> {
        let content = self.call_helper_on(field, "contentOfField", json!([])).await.ok()?;
        Some(content.as_str()?.to_owned())
    }

    async fn type_characters(&self, text: &str) -> Result<()> {
        if text.chars().count() > MAX_TYPED_CHARS {
            return self.insert_text(text).await;
        }

        for (typed, character) in text.chars().enumerate() {
            if let Err(error) = self.type_character(character).await {
                return Err(error.within(format!("after {typed} of {} characters", text.chars().count())));
            }
        }
        Ok(())
    }

    async fn type_character(&self, character: char) -> Result<()> {
        match character {
            '\r' => Ok(()),
            '\n' | ' '.. => self.press_and_release(keys::for_char(character, keys::NO_MODIFIERS)).await,
            // As a key, a tab would move the focus.
            control => self.insert_text(&control.to_string()).await,
        }
    }

    /// Replaces the target's text. Gives false if the page has kept the old one.
    pub async fn replace_text(&self, target: &Target, text: &str, deadline: Instant) -> Result<bool> {
        let (state, field) = self.focus(target, FocusPurpose::Replace, text, deadline).await?;
        if state == FieldState::Picker {
            return Ok(true);
        }

        let before = self.content_of(&field).await.filter(|before| before.trim() != text.trim());
        // The old text is selected now.
        if text.is_empty() {
            self.press_and_release(keys::parse_combination("Delete")?).await?;
        } else {
            self.insert_text(text).await?;
        }
        Ok(before.is_none() || self.content_of(&field).await != before)
    }

    /// A picker takes no typing, so this also gives it `text`.
    async fn focus(
        &self,
        target: &Target,
        purpose: FocusPurpose,
        text: &str,
        deadline: Instant,
    ) -> Result<(FieldState, Handle)> {
        self.retry_on_element(target, deadline, |field| self.try_to_focus(field, purpose, text)).await
    }

    async fn try_to_focus(
        &self,
        field: Handle,
        purpose: FocusPurpose,
        text: &str,
    ) -> Result<Attempt<(FieldState, Handle)>> {
        let state = match self.try_on_field(&field, "focusField", json!([purpose, text])).await?.done() {
            Ok(state) => state,
            Err(refusal) => return Ok(refusal),
        };
        self.note_if_password(&field, text).await;
        if state == FieldState::Picker {
            self.act(self.try_on_field(&field, "setPickerValue", json!([text]))).await?;
        }
        Ok(Attempt::Done((state, field)))
    }

    async fn note_if_password(&self, field: &Handle, text: &str) {
        if text.len() >= MIN_PASSWORD_BYTES
            && self.call_helper_on(field, "isPasswordField", json!([])).await.is_ok_and(|answer| answer.is_true())
        {
            // A last Enter only sends it.
            self.devtools().update_state(|state| state.typed_passwords.add(text.strip_suffix('\n').unwrap_or(text)));
        }
    }

    async fn press_and_release(&self, key: Key) -> Result<()> {
        self.act(self.send_key_events(key)).await?;
        Ok(())
    }

    async fn send_key_events(&self, mut key: Key) -> Result<()> {
        let types_text = key.text.as_ref().is_some_and(|text| !text.is_empty());
        let kind = if types_text { KeyEventKind::Down } else { KeyEventKind::RawDown };
        self.call(DispatchKeyEvent { kind, key: &key }).await?;

        key.text = Some(String::new());
        self.call(DispatchKeyEvent { kind: KeyEventKind::Up, key: &key }).await?;
        Ok(())
    }

    async fn insert_text(&self, text: &str) -> Result<()> {
        self.act(self.call(InsertText { text })).await?;
        Ok(())
    }
}
