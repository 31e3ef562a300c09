//! `read`: some lines of a text file or a document, or a picture.

mod convert;

use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolrack_api::fs::Files;
use toolrack_api::fs::text::{Wanted, Window, read_window, window_of};
use toolrack_api::{
    Context, Declaration, Expectation, Illustrated, Image, Limit, Output, PAGE_BYTES, Place, Plan, Result, SelfTest,
    Tool, bail,
};
use toolrack_documents::Parts;

use convert::Content;

const LINES: Limit =
    Limit { key: "max_lines", default: 2000, meaning: "lines in a page when the call gives no `limit`" };
const LINE_BYTES: Limit =
    Limit { key: "max_line_bytes", default: 2000, meaning: "longer lines are cut, unless only one is read" };
const BYTES: Limit = Limit { key: "max_bytes", default: PAGE_BYTES, meaning: "text in a page; it can only be lowered" };
/// A line's number, tab and newline.
const LINE_OVERHEAD: usize = 12;
/// Reading this much takes less time than handing the work to another thread.
const SMALL_BYTES: u64 = 32 << 10;

pub(super) struct Read;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    path: String,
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
    /// Of a PDF, such as "2-5,9"; also sheets or cells
    pages: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Excerpt {
    path: String,
    content: String,
    start_line: u64,
    end_line: u64,
    total_lines: Option<u64>,
    truncated: bool,
    next_line: Option<u64>,
    encoding: String,
    sha256: Option<String>,
    #[serde(skip)]
    numbered: String,
    #[serde(skip)]
    /// What to know about editing it, if it is not the file's own text.
    remark: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Shown {
    Lines(Excerpt),
    Picture(Illustrated),
}

impl Output for Shown {
    fn text(&self) -> String {
        match self {
            Self::Lines(excerpt) => excerpt.text(),
            Self::Picture(picture) => picture.text(),
        }
    }

    fn images(&self) -> Vec<Image> {
        if let Self::Picture(picture) = self { picture.images() } else { Vec::new() }
    }
}

impl Excerpt {
    fn text(&self) -> String {
        let mut facts = vec![match (self.content.is_empty() && self.numbered.is_empty(), self.total_lines) {
            (true, _) => "empty file".into(),
            (false, Some(total)) => format!("lines {}-{} of {total}", self.start_line, self.end_line),
            (false, None) => format!("lines {}-{}", self.start_line, self.end_line),
        }];
        facts.extend(self.next_line.map(|next| format!("continue with start_line={next}")));
        facts.extend(self.remark.map(Into::into));
        facts.extend((self.encoding != "utf-8").then(|| self.encoding.clone()));
        facts.extend(self.sha256.as_ref().map(|hash| format!("sha256 {hash}")));
        format!("{}[{}]", self.numbered, facts.join("; "))
    }

    /// `number_of` gives the number that a line of the window's text is shown with.
    fn new(place: &Place, window: Window, mut column: usize, number_of: impl Fn(u64) -> u64) -> Self {
        let Window { start, lines, more, total, format, sha256 } = window;
        let (mut content, mut numbered) = (String::new(), String::new());
        for (number, line) in (start..).map(&number_of).zip(&lines) {
            content.extend([line.text.as_str(), if line.cut { "…" } else { "" }, if line.ended { "\n" } else { "" }]);
            let _ = write!(numbered, "{number}\t{}", line.text);
            if line.cut {
                let next = column + line.text.chars().count();
                let _ = write!(numbered, "… [line cut: start_line={number} limit=1 start_column={next}]");
            }
            numbered.push('\n');
            column = 1;
        }
        let next = start + lines.len() as u64;
        Self {
            path: place.to_string(),
            content,
            start_line: number_of(start),
            end_line: number_of(next - 1),
            total_lines: total,
            truncated: more || lines.iter().any(|line| line.cut),
            next_line: more.then(|| number_of(next)),
            encoding: format.name(),
            sha256,
            numbered,
            remark: None,
        }
    }
}

/// Some cells of a notebook. `numbers` has the number that each line of `text` has in the whole.
fn notebook_lines(place: &Place, text: &str, numbers: &[u64], wanted: Wanted, files: &Files) -> Result<Excerpt> {
    let lines_before = |line: i64| numbers.partition_point(|&number| number.cast_signed() < line) as i64;
    let start = if wanted.start > 0 { lines_before(wanted.start) + 1 } else { wanted.start };
    let end = wanted.end.map(|end| if end > 0 { lines_before(end.saturating_add(1)) } else { end });
    let window =
        window_of(text, Wanted { start, end, ..wanted }, files.cancel()).map_err(|error| error.within(place))?;
    let number_of = |line: u64| numbers.get((line as usize).wrapping_sub(1)).copied().unwrap_or(line);
    let excerpt = Excerpt::new(place, window, wanted.column, number_of);
    Ok(Excerpt { total_lines: numbers.last().copied(), ..excerpt })
}

impl Tool for Read {
    type Args = Args;
    type Prepared = (Place, Wanted, Parts);
    type Output = Shown;

    fn declaration(&self) -> Declaration {
        super::reading(
            "read",
            format!(
                "Read a text file with line numbers, a picture, PDF, docx, spreadsheet or notebook. Up to {} lines a call; the result says how to go on.",
                LINES.default
            ),
        )
        .keywords("view show open cat contents")
        .limit(LINES)
        .limit(LINE_BYTES)
        .limit(BYTES)
        .self_test(|| {
            SelfTest::new(json!({ "path": "a.txt", "start_line": 2 }), Expectation::Says("2\ttwo"))
                .given("a.txt", "one\r\ntwo\r\n")
        })
    }

    async fn plan(&self, args: Args, cx: &Context) -> Result<Plan<Self::Prepared>> {
        if args.start_line == Some(0) || args.end_line == Some(0) {
            bail!(InvalidArguments, "start_line and end_line count from 1, or from -1 at the end; 0 is no line");
        }
        let bytes = cx.limit(BYTES).clamp(LINE_OVERHEAD * 2, PAGE_BYTES);
        let wanted = Wanted {
            start: args.start_line.unwrap_or(1),
            end: args.end_line,
            column: args.start_column.unwrap_or(1),
            lines: args.limit.unwrap_or(cx.limit(LINES)),
            line_bytes: cx.limit(LINE_BYTES).min(bytes),
            bytes,
            line_overhead: LINE_OVERHEAD,
            format: super::asked_format(args.encoding.as_deref())?,
        };
        let place = cx.resolve(&args.path)?;
        let parts = Parts::parse(args.pages.as_deref().unwrap_or_default())?;
        Ok(Plan::new((place.clone(), wanted, parts)).reads([place]))
    }

    async fn run(&self, (place, wanted, parts): Self::Prepared, cx: &Context) -> Result<Shown> {
        let (file, is_small) = (cx.files().open(&place)?, place.size().is_some_and(|size| size <= SMALL_BYTES));
        // An encoding asks for the file's own text, such as a notebook's JSON.
        let found = wanted.format.is_none().then(|| convert::recognise(&file, &place)).flatten();
        let read = move |files: &Files| {
            let lines = |window: Result<Window>| {
                window
                    .map(|window| Excerpt::new(&place, window, wanted.column, |number| number))
                    .map_err(|error| error.within(&place))
            };
            match found.map_or(Ok(None), |found| convert::convert(found, &place, &parts, files))? {
                None => lines(read_window(&file, wanted, files.cancel())).map(Shown::Lines),
                Some(Content::Picture(picture)) => Ok(Shown::Picture(picture)),
                Some(Content::Document { text, sha256 }) => Ok(Shown::Lines(Excerpt {
                    sha256,
                    remark: Some("converted to text, which edit cannot change"),
                    ..lines(window_of(&text, wanted, files.cancel()))?
                })),
                Some(Content::Notebook { text, numbers, sha256 }) => {
                    let excerpt = notebook_lines(&place, &text, &numbers, wanted, files)?;
                    Ok(Shown::Lines(Excerpt { sha256, remark: Some("a notebook; edit changes its cells"), ..excerpt }))
                }
            }
        };
        if is_small && found.is_none() { read(cx.files()) } else { cx.with_files(read).await }
    }
}
