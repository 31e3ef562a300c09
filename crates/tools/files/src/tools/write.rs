//! `write`: a whole file, or more text at its end.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, Format, Splice, with_lf};
use toolrack_api::{
    Context, Declaration, Expectation, Limit, Output, Place, Plan, REQUEST_BYTES, Result, SelfTest, Tool, bail,
};

use crate::editing::for_document;

const BYTES: Limit = Limit { key: "max_bytes", default: REQUEST_BYTES, meaning: "the largest `content`" };

pub(super) struct Write;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    #[default]
    Overwrite,
    Append,
    Create,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Endings {
    Lf,
    Crlf,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    path: String,
    content: String,
    /// Default overwrite; create fails if the file exists
    mode: Option<Mode>,
    /// Only to convert
    encoding: Option<String>,
    /// Only to convert
    line_endings: Option<Endings>,
    /// Fail if the file has changed
    expected_sha256: Option<String>,
}

pub(super) struct Job {
    place: Place,
    format: Option<Format>,
    args: Args,
}

#[derive(Serialize)]
pub(super) struct Written {
    path: String,
    sha256: String,
    bytes: usize,
    created: bool,
    change_id: Option<String>,
}

impl Output for Written {
    fn text(&self) -> String {
        let (verb, outcome) =
            (if self.created { "Created" } else { "Wrote" }, super::outcome(self.change_id.as_ref(), false));
        format!("{verb} {} ({} bytes; {outcome}; sha256 {})", self.path, self.bytes, self.sha256)
    }
}

impl Job {
    fn describe(&self, changes: &mut Changes, cx: &Context) -> Result<Written> {
        let (place, mode) = (&self.place, self.args.mode.unwrap_or_default());
        let exists = changes.kind(place.path())?.is_some();
        if exists && mode == Mode::Create {
            bail!(Conflict, "{place} already exists; leave out mode to overwrite it");
        }
        let old = exists.then(|| changes.read(place.path())).transpose()?;
        super::require_hash(place, old.as_ref().map(|old| &old[..]), self.args.expected_sha256.as_deref())?;
        let new =
            self.bytes(old.as_ref().map_or(&[], |old| &old[..]), mode, cx).map_err(|error| error.within(place))?;
        let (bytes, sha256) = (new.len(), changes.write(place.path(), new)?);
        crate::editing::notebook::keep_notebooks_valid(changes)?;
        Ok(Written { path: place.to_string(), sha256, bytes, created: !exists, change_id: None })
    }

    fn bytes(&self, old: &[u8], mode: Mode, cx: &Context) -> Result<Vec<u8>> {
        let Args { content, line_endings, .. } = &self.args;
        let converted = line_endings
            .map(|endings| with_lf(content).replace('\n', if endings == Endings::Crlf { "\r\n" } else { "\n" }));
        let sent = converted.as_deref().unwrap_or(content);
        let document = match Document::parse(old, self.format.filter(|_| mode == Mode::Append)) {
            Ok(document) if !old.is_empty() => document,
            Err(error) if mode == Mode::Append => return Err(error),
            _ => return self.format.unwrap_or_default().encode_file(sent),
        };
        let end = document.text().len();
        if mode != Mode::Append {
            cx.spare_secrets(document.text(), content)?;
        }
        let text = if converted.is_some() { sent.into() } else { for_document(&document, sent) };
        let splice = match mode {
            Mode::Append => Splice::new(end..end, text),
            _ => Splice::new(0..end, document.without_bom(&text)),
        };
        let splice = Splice { verbatim: converted.is_some(), ..splice };
        match self.format.filter(|asked| !document.format().satisfies(asked)) {
            None => document.splice(&[splice]),
            Some(asked) if mode == Mode::Append => {
                bail!(
                    Unsupported,
                    "it is {}, so {} cannot be appended; leave out encoding",
                    document.format().name(),
                    asked.name()
                )
            }
            Some(asked) => {
                let ending = document.ending_at(0).filter(|_| !splice.verbatim).unwrap_or("\n");
                asked.encode_file(&splice.text.replace('\n', ending))
            }
        }
    }
}

impl Tool for Write {
    type Args = Args;
    type Prepared = Job;
    type Output = Written;

    fn declaration(&self) -> Declaration {
        super::writing("write", "Create, overwrite or append to a file; folders are made. An existing file keeps its encoding and line endings.")
            .keywords("save new")
            .limit(BYTES)
            .self_test(|| SelfTest::new(json!({ "path": "new/a.txt", "content": "hello\n" }), Expectation::File("new/a.txt", "hello\n")))
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Job>> {
        if args.content.len() > cx.limit(BYTES) {
            bail!(
                TooLarge,
                "content has {} bytes, and tools.write.max_bytes is {}",
                args.content.len(),
                cx.limit(BYTES)
            );
        }
        // Browsers take this name for Windows-1252, and so does the encoding crate.
        if args.encoding.as_ref().is_some_and(|name| name.to_lowercase().ends_with("ascii")) && !args.content.is_ascii()
        {
            bail!(Unsupported, "content is not ASCII; leave out encoding to write UTF-8");
        }
        if args.path.ends_with('/') {
            bail!(InvalidArguments, "path ends in / and so names a folder; add the file's name");
        }
        let (place, format) = (cx.resolve(&args.path)?, super::asked_format(args.encoding.as_deref())?);
        Ok(Plan::new(Job { place: place.clone(), format, args }).writes([place]))
    }

    fn preview(&self, job: &Job, cx: &Context) -> Result<Option<String>> {
        cx.files().rehearse(|changes| {
            super::diff_of(&job.place, changes, |changes| job.describe(changes, cx).map(drop)).map(Some)
        })
    }

    async fn run(&self, job: Job, cx: &Context) -> Result<Written> {
        let inner = cx.clone();
        let (written, change_id) =
            cx.with_files(move |files| files.change(|changes| job.describe(changes, &inner))).await?;
        Ok(Written { change_id, ..written })
    }
}
