//! Running one drop-in tool.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value, json};
use toolrack_api::exec::{Command, Finished, Isolation, Keep};
use toolrack_api::{Context, Declaration, Effect, Output, Plan, Result, Subject, Tier, Tool, bail, clip};

use super::manifest::{self, Manifest};

const MAX_DESCRIPTION_BYTES: usize = 2000;
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const BYTE_ORDER_MARK: char = '\u{feff}';

pub(super) struct DropIn {
    /// The program runs here.
    pub folder: PathBuf,
    pub manifest: Manifest,
}

/// The JSON object that the program printed, or else `{"content": text}`.
#[derive(Serialize)]
#[serde(transparent)]
pub(super) struct DropInOutput {
    data: Value,
    #[serde(skip)]
    text: String,
}

impl DropInOutput {
    fn of(text: &str) -> Self {
        let is_small = toolrack_api::util::check_json_size(text.as_bytes()).is_ok();
        let data = match is_small.then(|| serde_json::from_str(text)) {
            Some(Ok(object @ Value::Object(_))) => object,
            _ => json!({ "content": text }),
        };
        Self { data, text: text.into() }
    }
}

impl Output for DropInOutput {
    fn text(&self) -> String {
        if self.text.is_empty() { "Done, with no output.".into() } else { self.text.clone() }
    }
}

impl Tool for DropIn {
    type Args = Map<String, Value>;
    type Prepared = Value;
    type Output = DropInOutput;

    fn declaration(&self) -> Declaration {
        let manifest = &self.manifest;
        Declaration::new(&manifest.name, clip(manifest.description.trim(), MAX_DESCRIPTION_BYTES))
            .effect(Effect::Process, manifest.tier())
            .subject(Subject::None)
            .schema(manifest.input_schema.clone())
            .timeout(manifest.timeout())
    }

    async fn plan(&self, args: Self::Args, _: &Context) -> Result<Plan<Value>> {
        let args = Value::Object(args);
        self.validate(&args)?;
        Ok(Plan::new(args).starts_helper(self.manifest.command.first(), Isolation::Sandboxed))
    }

    async fn run(&self, args: Value, cx: &Context) -> Result<DropInOutput> {
        let finished = cx.commands().output(self.command(&args, cx)).await?;
        self.output_of(&finished)
    }
}

impl DropIn {
    /// The gate knows only the portable part of the schema. This checks all of it.
    fn validate(&self, args: &Value) -> Result<()> {
        let validator = match jsonschema::validator_for(&self.manifest.input_schema) {
            Ok(validator) => validator,
            Err(cause) => {
                let file = self.folder.join(manifest::FILE);
                bail!(Unavailable, "input_schema in {} is broken: {cause}", file.display());
            }
        };
        if let Err(fault) = validator.validate(args) {
            bail!(InvalidArguments, "arguments{}: {}", fault.instance_path(), fault.masked());
        }
        Ok(())
    }

    fn command(&self, args: &Value, cx: &Context) -> Command {
        let mut words = self.manifest.command.iter();
        let program = words.next().cloned().unwrap_or_default();
        let workspace = cx.scope().roots().base().display().to_string();

        let mut command = Command::new(program, words, &self.folder);
        command.env = vec![("TOOLRACK_WORKSPACE".into(), workspace)];
        command.stdin = Some(format!("{args}\n").into());
        // It keeps this much from each end.
        command.keep = Keep::Exact(MAX_OUTPUT_BYTES / 2);
        command
    }

    fn output_of(&self, finished: &Finished) -> Result<DropInOutput> {
        let name = &self.manifest.name;
        let stdout = String::from_utf8_lossy(&finished.stdout);
        let text = stdout.trim_start_matches(BYTE_ORDER_MARK).trim_end();

        let Some(code) = finished.exit_code else {
            bail!(Cancelled, "{name} was ended");
        };
        if code != 0 {
            let stderr = String::from_utf8_lossy(&finished.stderr);
            let reason = if stderr.trim().is_empty() { text } else { stderr.trim() };
            bail!(Failed, "{name} exited with {code}: {reason}");
        }
        if finished.is_stdout_cut {
            bail!(TooLarge, "{name} ran, but wrote over {} MiB; ask it for less", MAX_OUTPUT_BYTES >> 20);
        }
        Ok(DropInOutput::of(text))
    }
}

/// Stands in for a tool whose manifest cannot be used. Every call fails, and says why.
pub(super) struct BrokenDropIn {
    pub name: String,
    pub reason: String,
}

impl Tool for BrokenDropIn {
    type Args = Map<String, Value>;
    type Prepared = ();
    type Output = DropInOutput;

    fn declaration(&self) -> Declaration {
        Declaration::new(&self.name, "A drop-in tool that is broken.")
            .effect(Effect::Process, Tier::T3)
            .subject(Subject::None)
            .broken(self.reason.clone())
    }

    async fn plan(&self, _: Self::Args, _: &Context) -> Result<Plan<()>> {
        bail!(Unavailable, "{}", self.reason)
    }

    async fn run(&self, (): (), _: &Context) -> Result<DropInOutput> {
        bail!(Unavailable, "{}", self.reason)
    }
}
