//! Filling in fields of any kind, and selecting options and text.

use serde_json::json;
use tokio::time::Instant;
use toolrack_api::{Output, Result, bail};

use crate::args::PreparedAction;
use crate::click::Click;
use crate::element::{Attempt, Target};
use crate::page::Page;
use crate::script::Handle;

const MAX_FIELDS: usize = 100;

impl Page<'_> {
    /// Gives a remark on the fields that have kept what they held.
    pub async fn fill(&self, call: &PreparedAction, deadline: Instant) -> Result<Option<String>> {
        let Some(fields) = call.args.fields.as_ref().filter(|fields| !fields.is_empty()) else {
            let target = call.required_target()?;
            let is_taken = self.fill_field(target, call.required_text()?, deadline).await?;
            return Ok((!is_taken).then(|| unchanged(target)));
        };
        if fields.len() > MAX_FIELDS || call.target.is_some() {
            bail!(InvalidArguments, "give either one field, or up to {MAX_FIELDS} in fields");
        }
        let mut targets = Vec::new();
        for field in fields {
            targets.push(field.target()?);
        }

        let mut remarks = Vec::new();
        for (done, (field, target)) in fields.iter().zip(&targets).enumerate() {
            match self.fill_field(target, &field.text.text(), deadline).await {
                Ok(true) => {}
                Ok(false) => remarks.push(unchanged(target)),
                Err(error) => return Err(error.within(format!("after {done} of {} fields", fields.len()))),
            }
        }
        Ok((!remarks.is_empty()).then(|| remarks.join(" ")))
    }

    /// Gives false if the page has kept what the field held.
    async fn fill_field(&self, target: &Target, text: &str, deadline: Instant) -> Result<bool> {
        let kind = self.kind_of_field(target, deadline).await?;
        match kind.as_str() {
            "list" => self.select_options(target, &[text.to_owned()], deadline).await,
            "text" => self.replace_text(target, text, deadline).await,
            _ => self.set_box(target, kind, text, deadline).await.map(|()| true),
        }
    }

    async fn set_box(&self, target: &Target, mut state: String, text: &str, deadline: Instant) -> Result<()> {
        let wanted = match text.to_lowercase().as_str() {
            "true" | "on" | "yes" | "checked" => "checked",
            "false" | "off" | "no" | "unchecked" => "unchecked",
            _ => bail!(InvalidArguments, "{target} is a checkbox or a radio button; its text is true or false"),
        };
        // From "mixed", the first click may lead to either state.
        let mut clicks_left = if state == "mixed" { 2 } else { 1 };
        while state != wanted {
            if clicks_left == 0 {
                bail!(Failed, "{target} was clicked, and is still {state}");
            }
            clicks_left -= 1;
            self.click_element(target, Click::PLAIN, deadline).await?;
            self.call_helper(&self.session, "nextFrame", json!([])).await?;
            // The page may have drawn it anew, under another ref.
            let Ok(now) = self.kind_of_field(target, Instant::now()).await else { break };
            state = now;
        }
        Ok(())
    }

    async fn kind_of_field(&self, target: &Target, deadline: Instant) -> Result<String> {
        let field = self.wait_for_element(target, deadline).await?;
        let kind = self.call_helper_on(&field, "kindOfField", json!([])).await?;
        Ok(kind.as_str().unwrap_or("text").to_owned())
    }

    pub async fn select(&self, call: &PreparedAction, deadline: Instant) -> Result<Option<String>> {
        let options = match &call.args.values {
            Some(values) => values.clone(),
            None => vec![call.required_text()?.to_owned()],
        };
        let target = call.required_target()?;
        let is_taken = self.select_options(target, &options, deadline).await?;
        Ok((!is_taken).then(|| unchanged(target)))
    }

    /// Gives false if the page has put the old choice back.
    async fn select_options(&self, target: &Target, options: &[String], deadline: Instant) -> Result<bool> {
        self.retry_on_element(target, deadline, |list| self.try_to_select(list, options)).await
    }

    async fn try_to_select(&self, list: Handle, options: &[String]) -> Result<Attempt<bool>> {
        let has_all =
            |chosen: &str| options.iter().all(|option| chosen.lines().any(|one| one.eq_ignore_ascii_case(option)));
        let before = self.content_of(&list).await.filter(|before| !has_all(before));
        let attempt = self.act(self.try_on_field(&list, "selectOptions", json!([options]))).await?;
        if let Some(Err(refusal)) = attempt.map(Attempt::done) {
            return Ok(refusal);
        }
        Ok(Attempt::Done(before.is_none() || self.content_of(&list).await != before))
    }

    /// With no target, the text itself says where it is.
    pub async fn select_text(&self, call: &PreparedAction, deadline: Instant) -> Result<()> {
        let text = call.args.text.as_deref().unwrap_or_default();
        let by_text = (!text.trim().is_empty()).then(|| Target::Passage(text.into()));
        let Some(target) = call.target.as_ref().or(by_text.as_ref()) else {
            bail!(InvalidArguments, "select_text needs text, or the ref_id or selector of an element");
        };
        let attempt = |element| async move { self.try_on_field(&element, "selectText", json!([text])).await };
        self.retry_on_element(target, deadline, attempt).await?;
        Ok(())
    }
}

fn unchanged(target: &Target) -> String {
    format!("{target} holds the same as before.")
}
