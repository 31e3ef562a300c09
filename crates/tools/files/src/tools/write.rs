//! `write`: a whole file, or more text at its end.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::journal::Changes;
use toolrack_api::fs::text::{Document, Format, Splice, with_lf};
use toolrack_api::{
    Context, Declaration, Expectation, Limit, Output, Place, Plan, REQUEST_BYTES, Result, SelfTest, Tool, bail,
};

use super::common::{outcome, parse_encoding, preview_diff, require_hash, short_hash, with_file_aliases, writing_tool};
use crate::editing::for_document;
use crate::editing::notebook::keep_notebooks_valid;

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

#[derive(Serialize, JsonSchema)]
pub(super) struct Written {
    /// The file
    path: String,
    /// The hash of the file as it is now, for expected_sha256
    sha256: String,
    /// The size of the whole file
    bytes: usize,
    /// Whether the file is new
    created: bool,
    /// For undo; null if nothing changed
    change_id: Option<String>,
    /// How many bytes it had, if they were written over.
    #[serde(skip)]
    replaced_bytes: Option<usize>,
}

impl Output for Written {
    fn text(&self) -> String {
        let Self { path, bytes, .. } = self;
        let what = match self.replaced_bytes {
            _ if self.created => format!("Created {path} ({bytes} bytes"),
            _ if self.change_id.is_none() => format!("Wrote {path} ({bytes} bytes"),
            Some(old_bytes) => format!("Replaced all of {path} ({old_bytes} bytes before, {bytes} now"),
            None => format!("Appended to {path} ({bytes} bytes now"),
        };
        format!("{what}; {}; sha256 {})", outcome(self.change_id.as_deref(), false), short_hash(&self.sha256))
    }
}

impl Tool for Write {
    type Args = Args;
    type Prepared = PreparedWrite;
    type Output = Written;

    fn declaration(&self) -> Declaration {
        let description = "Create, overwrite or append to a file; folders are made. \
                           An existing file keeps its encoding and line endings.";
        with_file_aliases(writing_tool("write", description))
            .alias("write_file")
            .returns::<Written>()
            .keywords("save new")
            .limit(BYTES)
            .self_test(|| {
                let args = json!({ "path": "new/a.txt", "content": "hello\n" });
                SelfTest::new(args, Expectation::File("new/a.txt", "hello\n"))
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedWrite>> {
        let max_bytes = cx.limit(BYTES);
        if args.content.len() > max_bytes {
            bail!(TooLarge, "content has {} bytes, and tools.write.max_bytes is {max_bytes}", args.content.len());
        }
        // Browsers take this name for Windows-1252, and so does the encoding crate.
        let asks_for_ascii = args.encoding.as_ref().is_some_and(|name| name.to_lowercase().ends_with("ascii"));
        if asks_for_ascii && !args.content.is_ascii() {
            bail!(Unsupported, "content is not ASCII; leave out encoding to write UTF-8");
        }
        if args.path.ends_with('/') {
            bail!(InvalidArguments, "path ends in / and so names a folder; add the file's name");
        }

        let place = cx.resolve(&args.path)?;
        let prepared = PreparedWrite {
            place: place.clone(),
            content: args.content,
            mode: args.mode.unwrap_or_default(),
            format: parse_encoding(args.encoding.as_deref())?,
            line_endings: args.line_endings,
            expected_sha256: args.expected_sha256,
        };
        Ok(Plan::new(prepared).writes([place]))
    }

    fn preview(&self, prepared: &PreparedWrite, cx: &Context) -> Result<Option<String>> {
        let stage = |changes: &mut Changes| prepared.stage(changes, cx).map(drop);
        let diff = cx.files().rehearse(|changes| preview_diff(&prepared.place, changes, stage))?;
        Ok(Some(diff))
    }

    async fn run(&self, prepared: PreparedWrite, cx: &Context) -> Result<Written> {
        let owned_cx = cx.clone();
        cx.with_files(move |files| {
            let (written, change_id) = files.change(|changes| prepared.stage(changes, &owned_cx))?;
            Ok(Written { change_id, ..written })
        })
        .await
    }
}

pub(super) struct PreparedWrite {
    place: Place,
    content: String,
    mode: Mode,
    /// The encoding, if the call names one.
    format: Option<Format>,
    line_endings: Option<Endings>,
    expected_sha256: Option<String>,
}

impl PreparedWrite {
    /// The result lacks its `change_id`, which only the commit gives.
    fn stage(&self, changes: &mut Changes, cx: &Context) -> Result<Written> {
        let place = &self.place;
        let exists = changes.kind(place.path())?.is_some();
        if exists && self.mode == Mode::Create {
            bail!(Conflict, "{place} already exists; leave out mode to overwrite it");
        }

        let old_bytes = if exists { Some(changes.read(place.path())?) } else { None };
        let old_bytes = old_bytes.as_ref().map(|bytes| bytes.as_slice());
        require_hash(place, old_bytes, self.expected_sha256.as_deref())?;

        let old_bytes = old_bytes.unwrap_or_default();
        let new_bytes = match self.mode {
            Mode::Append => self.appended_to(old_bytes),
            Mode::Overwrite | Mode::Create => self.written_over(old_bytes, cx),
        };
        let new_bytes = new_bytes.map_err(|error| error.within(place))?;

        let size = new_bytes.len();
        let sha256 = changes.write(place.path(), new_bytes)?;
        keep_notebooks_valid(changes)?;
        let replaced_bytes = (self.mode != Mode::Append).then_some(old_bytes.len());
        Ok(Written { path: place.to_string(), sha256, bytes: size, created: !exists, change_id: None, replaced_bytes })
    }

    fn appended_to(&self, old_bytes: &[u8]) -> Result<Vec<u8>> {
        let document = Document::parse(old_bytes, self.format)?;
        if old_bytes.is_empty() {
            return self.as_new_file();
        }
        if let Some(asked) = self.other_format_than(&document) {
            let actual = document.format().name();
            bail!(Unsupported, "it is {actual}, so {} cannot be appended; leave out encoding", asked.name());
        }

        let end = document.text().len();
        let mut splice = Splice::new(end..end, self.content_for(&document));
        splice.verbatim = self.line_endings.is_some();
        document.splice(&[splice])
    }

    fn written_over(&self, old_bytes: &[u8], cx: &Context) -> Result<Vec<u8>> {
        let document = match Document::parse(old_bytes, None) {
            Ok(document) if !old_bytes.is_empty() => document,
            // An empty or binary file has no encoding or line endings to keep.
            _ => return self.as_new_file(),
        };
        cx.spare_secrets(document.text(), &self.content)?;

        let content = self.content_for(&document);
        let text = document.without_bom(&content);
        let verbatim = self.line_endings.is_some();

        if let Some(asked) = self.other_format_than(&document) {
            let ending = if verbatim { "\n" } else { document.ending_at(0).unwrap_or("\n") };
            return asked.encode_file(&text.replace('\n', ending));
        }
        let mut splice = Splice::new(0..document.text().len(), text);
        splice.verbatim = verbatim;
        document.splice(&[splice])
    }

    fn as_new_file(&self) -> Result<Vec<u8>> {
        let format = self.format.unwrap_or_default();
        match self.line_endings {
            Some(endings) => format.encode_file(&endings.convert(&self.content)),
            None => format.encode_file(&self.content),
        }
    }

    /// The content with the line endings that the call asks for, or else ready to take those of `document`.
    fn content_for(&self, document: &Document) -> Cow<'_, str> {
        match self.line_endings {
            Some(endings) => endings.convert(&self.content).into(),
            None => for_document(document, &self.content),
        }
    }

    /// The encoding that the call asks for, unless `document` has it already.
    fn other_format_than(&self, document: &Document) -> Option<Format> {
        self.format.filter(|asked| !document.format().satisfies(asked))
    }
}

impl Endings {
    fn convert(self, text: &str) -> String {
        match self {
            Self::Lf => with_lf(text).into_owned(),
            Self::Crlf => with_lf(text).replace('\n', "\r\n"),
        }
    }
}
