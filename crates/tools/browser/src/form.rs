//! Filling in fields of any kind, and selecting options and text.

use serde_json::json;
use tokio::time::Instant;
use toolrack_api::{Output, Result, bail};

use crate::args::PreparedAction;
use crate::click::Click;
use crate::element::{Attempt, FieldState, Target};
use crate::page::Page;
use crate::script::Handle;

const MAX_FIELDS: usize = 100;

impl Page<'_> {
    pub async fn fill(&self, call: &PreparedAction, deadline: Instant) -> Result<()> {
        let Some(fields) = call.args.fields.as_ref().filter(|fields| !fields.is_empty()) else {
            return self.fill_field(call.required_target()?, call.required_text()?, deadline).await;
        };
        if fields.len() > MAX_FIELDS || call.target.is_some() {
            bail!(InvalidArguments, "give either one field, or up to {MAX_FIELDS} in fields");
        }
        let mut targets = Vec::new();
        for field in fields {
            targets.push(field.target()?);
        }

        for (done, (field, target)) in fields.iter().zip(&targets).enumerate() {
            if let Err(error) = self.fill_field(target, &field.text.text(), deadline).await {
                return Err(error.within(format!("after {done} of {} fields", fields.len())));
            }
        }
        Ok(())
    }

    async fn fill_field(&self, target: &Target, text: &str, deadline: Instant) -> Result<()> {
        let kind = self.kind_of_field(target, deadline).await?;
        match kind.as_str() {
            "list" => self.select_options(target, &[text.to_owned()], deadline).await,
            "checked" | "unchecked" => {
                let wanted = match text.to_lowercase().as_str() {
                    "true" | "on" | "yes" | "checked" => "checked",
                    "false" | "off" | "no" | "unchecked" => "unchecked",
                    _ => bail!(InvalidArguments, "{target} is a checkbox or a radio button; its text is true or false"),
                };
                if kind == wanted {
                    return Ok(());
                }
                self.click_element(target, Click::PLAIN, deadline).await?;
                self.call_helper(&self.session, "nextFrame", json!([])).await?;
                // The page may have drawn it anew, under another ref.
                if self.kind_of_field(target, Instant::now()).await.is_ok_and(|now| now == kind) {
                    bail!(Failed, "{target} was clicked, and is still {kind}");
                }
                Ok(())
            }
            _ => self.replace_text(target, text, deadline).await,
        }
    }

    async fn kind_of_field(&self, target: &Target, deadline: Instant) -> Result<String> {
        let field = self.wait_for_element(target, deadline).await?;
        let kind = self.call_helper_on(&field, "kindOfField", json!([])).await?;
        Ok(kind.as_str().unwrap_or_default().to_owned())
    }

    pub async fn select(&self, call: &PreparedAction, deadline: Instant) -> Result<()> {
        let options = match &call.args.values {
            Some(values) => values.clone(),
            None => vec![call.required_text()?.to_owned()],
        };
        self.select_options(call.required_target()?, &options, deadline).await
    }

    async fn select_options(&self, target: &Target, options: &[String], deadline: Instant) -> Result<()> {
        self.retry_on_element(target, deadline, |list| self.try_to_select(list, options)).await?;
        Ok(())
    }

    async fn try_to_select(&self, list: Handle, options: &[String]) -> Result<Attempt<FieldState>> {
        let attempt = self.act(self.try_on_field(&list, "selectOptions", json!([options]))).await?;
        Ok(attempt.unwrap_or(Attempt::Done(FieldState::Ready)))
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
