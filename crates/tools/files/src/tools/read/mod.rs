//! `read`: some lines of a text file or a document, or a picture.

mod convert;
mod entry;
mod output;
mod symbol;

use std::fs::File;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolrack_api::exec::Isolation;
use toolrack_api::fs::text::{Wanted, Window, read_window, window_of};
use toolrack_api::fs::{Files, Kind};
use toolrack_api::{
    Context, Declaration, Expectation, Limit, PAGE_BYTES, Place, Plan, Result, SelfTest, Tool, bail, ocr,
};
use toolrack_documents::Parts;
use toolrack_syntax::Language;

use super::common::{parse_encoding, reading_tool, with_file_aliases};
use super::list_files::PreparedListing;
use super::spellings;
use convert::{Choice, Converted, FileType};
use output::{Excerpt, ReadResult};

const LINES: Limit =
    Limit { key: "max_lines", default: 2000, meaning: "lines in a page when the call gives no `limit`" };
const LINE_BYTES: Limit =
    Limit { key: "max_line_bytes", default: 2000, meaning: "longer lines are cut, unless only one is read" };
const BYTES: Limit = Limit { key: "max_bytes", default: PAGE_BYTES, meaning: "text in a page; it can only be lowered" };

/// A line's number, tab and newline.
const LINE_OVERHEAD: usize = 12;
const MIN_PAGE_BYTES: usize = LINE_OVERHEAD * 2;
/// Reading this much takes less time than handing the work to another thread.
const SMALL_FILE_BYTES: u64 = 32 << 10;

pub(super) struct Read;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    path: String,
    /// Only this function, class or heading, such as Cart.total
    symbol: Option<String>,
    /// From 1; negative counts from the end
    start_line: Option<i64>,
    /// Inclusive
    end_line: Option<i64>,
    /// Most lines
    #[schemars(range(min = 1))]
    limit: Option<usize>,
    /// To read on in a cut line
    #[schemars(range(min = 1))]
    start_column: Option<usize>,
    /// Default: detected
    encoding: Option<String>,
    /// Such as "2-5,9"; also slides, sheets or cells
    pages: Option<String>,
    /// A file in an archive
    entry: Option<String>,
    /// Show a PDF's page
    picture: Option<bool>,
}

impl Tool for Read {
    type Args = Args;
    type Prepared = PreparedRead;
    type Output = ReadResult;

    fn declaration(&self) -> Declaration {
        let description = format!(
            "Read a text file with line numbers, a picture, PDF, office file, mail, archive or notebook. \
             Up to {} lines a call; the result says how to go on.",
            LINES.default
        );
        with_file_aliases(reading_tool("read", description))
            .alias("read_file")
            .argument_alias("offset", "start_line")
            .ignored_arguments(&["allow_large"])
            .translate_arguments(spellings::of_read)
            .returns::<ReadResult>()
            .keywords("view show open cat contents")
            .limit(LINES)
            .limit(LINE_BYTES)
            .limit(BYTES)
            .self_test(|| {
                let args = json!({ "path": "a.txt", "start_line": 2 });
                SelfTest::new(args, Expectation::Says("2\ttwo")).given("a.txt", "one\r\ntwo\r\n")
            })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<PreparedRead>> {
        if args.start_line == Some(0) || args.end_line == Some(0) {
            bail!(InvalidArguments, "start_line and end_line count from 1, or from -1 at the end; 0 is no line");
        }

        let page_bytes = cx.limit(BYTES).clamp(MIN_PAGE_BYTES, PAGE_BYTES);
        let wanted = Wanted {
            start: args.start_line.unwrap_or(1),
            end: args.end_line,
            column: args.start_column.unwrap_or(1),
            lines: args.limit.unwrap_or(cx.limit(LINES)),
            line_bytes: cx.limit(LINE_BYTES).min(page_bytes),
            bytes: page_bytes,
            line_overhead: LINE_OVERHEAD,
            format: parse_encoding(args.encoding.as_deref())?,
        };
        let place = cx.resolve(&args.path)?;
        let parts = Parts::parse(args.pages.as_deref().unwrap_or_default())?;

        let symbol = args.symbol.filter(|symbol| !symbol.trim().is_empty());

        let entry = args.entry.filter(|entry| !entry.is_empty());
        let choice = Choice { parts, entry, format: wanted.format, wants_picture: args.picture == Some(true) };

        let prepared = PreparedRead { place: place.clone(), wanted, choice, symbol };
        Ok(Plan::new(prepared).reads([place]).starts_helper([ocr::PROGRAM], Isolation::ReadOnly))
    }

    async fn run(&self, mut prepared: PreparedRead, cx: &Context) -> Result<ReadResult> {
        match prepared.place.kind() {
            Some(Kind::Directory) => {
                let skipped = usize::try_from(prepared.wanted.start.saturating_sub(1)).unwrap_or(0);
                let listing = PreparedListing::of_folder(cx, prepared.place, skipped, prepared.wanted.lines);
                return cx.with_files(|files| listing.run(files)).await.map(ReadResult::Folder);
            }
            // Looking for the nearest name takes a while.
            None => return cx.with_files(move |files| prepared.read_unless_missing(files)).await,
            Some(_) => {}
        }
        if let Some(query) = prepared.symbol.take() {
            return cx.with_files(move |files| prepared.read_symbol(&query, files)).await;
        }

        let has_outline = Language::of(prepared.place.path()).is_some() && cx.view().is_built_in("code");
        let is_first_page = prepared.wanted.start == 1 && prepared.wanted.end.is_none();
        let is_whole_page = prepared.wanted.lines >= cx.limit(LINES);
        let mut result = prepared.read_page(cx).await?;
        if let ReadResult::Lines(excerpt) = &mut result
            && excerpt.next_line.is_some()
            && has_outline
            && is_first_page
            && is_whole_page
        {
            excerpt.remark = Some("code with action outline lists its symbols, and symbol reads one".into());
        }
        Ok(result)
    }
}

pub(super) struct PreparedRead {
    place: Place,
    wanted: Wanted,
    choice: Choice,
    symbol: Option<String>,
}

impl PreparedRead {
    async fn read_page(self, cx: &Context) -> Result<ReadResult> {
        let file = cx.files().open(&self.place)?;
        let file_type = match self.wanted.format {
            // An encoding asks for the file's own text, such as a notebook's JSON.
            Some(_) if self.choice.entry.is_none() => FileType::Text,
            _ => FileType::detect(&file, &self.place),
        };

        let is_small = file.metadata().is_ok_and(|meta| meta.len() <= SMALL_FILE_BYTES);
        let is_text = matches!(file_type, FileType::Text) && self.choice.entry.is_none();
        if is_small && is_text {
            return self.read(&file, None, cx.files());
        }
        let converted = if is_text { None } else { file_type.convert(&self.place, &self.choice, cx).await? };
        cx.with_files(move |files| self.read(&file, converted, files)).await
    }

    fn read_unless_missing(&self, files: &Files) -> Result<ReadResult> {
        self.read(&files.open(&self.place)?, None, files)
    }

    /// `start_line` goes on inside a symbol that is longer than a page.
    fn read_symbol(mut self, query: &str, files: &Files) -> Result<ReadResult> {
        let located = symbol::locate(&self.place, query, self.wanted.format, files)?;
        let (first, last) = (*located.lines.start() as i64, *located.lines.end() as i64);
        if !(first..=last).contains(&self.wanted.start) {
            self.wanted.start = first;
        }
        self.wanted.end = Some(last);

        let mut excerpt = self.excerpt_of(read_window(&files.open(&self.place)?, self.wanted, files.cancel()))?;
        excerpt.remark = Some(located.remark);
        Ok(ReadResult::Lines(excerpt))
    }

    fn read(&self, file: &File, converted: Option<Converted>, files: &Files) -> Result<ReadResult> {
        let excerpt = match converted {
            Some(Converted::Picture(picture)) => return Ok(ReadResult::Picture(picture)),
            Some(Converted::Document { text, sha256 }) => {
                let excerpt = self.excerpt_of(window_of(&text, self.wanted, files.cancel()))?;
                excerpt.converted(sha256, "converted to text, which edit cannot change")
            }
            Some(Converted::Notebook { text, line_numbers, sha256 }) => {
                let excerpt = self.notebook_excerpt(&text, &line_numbers, files)?;
                excerpt.converted(sha256, "a notebook; edit changes its cells")
            }
            None => self.excerpt_of(read_window(file, self.wanted, files.cancel()))?,
        };
        Ok(ReadResult::Lines(excerpt))
    }

    fn excerpt_of(&self, window: Result<Window>) -> Result<Excerpt> {
        let window = window.map_err(|error| error.within(&self.place))?;
        Ok(Excerpt::new(&self.place, window, self.wanted.column, |line| line))
    }

    /// `text` holds some cells, and `line_numbers` the number that each of its lines has in the whole notebook. The
    /// call and its result both go by those numbers.
    fn notebook_excerpt(&self, text: &str, line_numbers: &[u64], files: &Files) -> Result<Excerpt> {
        // A negative number counts from the end of `text`, and stays as it is.
        let lines_before = |line: i64| line_numbers.partition_point(|&number| number.cast_signed() < line) as i64;
        let mut wanted = self.wanted;
        if wanted.start > 0 {
            wanted.start = lines_before(wanted.start) + 1;
        }
        if let Some(end) = wanted.end
            && end > 0
        {
            wanted.end = Some(lines_before(end.saturating_add(1)));
        }
        let window = window_of(text, wanted, files.cancel()).map_err(|error| error.within(&self.place))?;

        let number_in_notebook = |line: u64| {
            let number = line.checked_sub(1).and_then(|index| line_numbers.get(index as usize));
            number.copied().unwrap_or(line)
        };
        let mut excerpt = Excerpt::new(&self.place, window, wanted.column, number_in_notebook);
        excerpt.total_lines = line_numbers.last().copied();
        Ok(excerpt)
    }
}
