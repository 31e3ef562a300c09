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

    /// Adds text to the target, or to whatever has the focus.
    pub async fn type_text(&self, target: Option<&Target>, text: &str, deadline: Instant) -> Result<()> {
        if let Some(target) = target {
            let field = self.focus(target, FocusPurpose::Append, text, deadline).await?;
            if field == FieldState::Picker {
                return Ok(());
            }
        }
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

    /// Replaces the target's text.
    pub async fn replace_text(&self, target: &Target, text: &str, deadline: Instant) -> Result<()> {
        let field = self.focus(target, FocusPurpose::Replace, text, deadline).await?;
        if field == FieldState::Picker {
            return Ok(());
        }

        // The old text is selected now.
        if text.is_empty() {
            return self.press_and_release(keys::parse_combination("Delete")?).await;
        }
        self.insert_text(text).await
    }

    /// A picker takes no typing, so this also gives it `text`.
    async fn focus(&self, target: &Target, purpose: FocusPurpose, text: &str, deadline: Instant) -> Result<FieldState> {
        self.retry_on_element(target, deadline, |field| self.try_to_focus(field, purpose, text)).await
    }

    async fn try_to_focus(&self, field: Handle, purpose: FocusPurpose, text: &str) -> Result<Attempt<FieldState>> {
        let attempt = self.try_on_field(&field, "focusField", json!([purpose, text])).await?;
        if text.len() >= MIN_PASSWORD_BYTES
            && self.call_helper_on(&field, "isPasswordField", json!([])).await.is_ok_and(|answer| answer.is_true())
        {
            self.devtools().update_state(|state| state.typed_passwords.add(text));
        }
        if matches!(attempt, Attempt::Done(FieldState::Picker)) {
            self.act(self.try_on_field(&field, "setPickerValue", json!([text]))).await?;
        }
        Ok(attempt)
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
