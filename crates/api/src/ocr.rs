//! Reading the text in a picture, by Tesseract.

use std::path::Path;

use serde::Serialize;
use toolrack_exec::{Command, Keep};
use toolrack_fs::picture::Fitted;

use crate::{Context, Result, bail};

/// The helper that a plan must name, as [`ReadOnly`](crate::exec::Isolation::ReadOnly).
pub const PROGRAM: &str = "tesseract";

/// A line of text, with its middle in the original picture.
#[derive(Debug, Serialize, schemars::JsonSchema)]
pub struct Line {
    /// What it says
    pub text: String,
    /// Pixels from the left
    pub x: i64,
    /// Pixels from the top
    pub y: i64,
}

/// `language` is Tesseract's, such as `eng+deu`. A picture `is_scattered` if its text is labels rather than prose.
pub async fn read(cx: &Context, picture: Fitted, language: Option<&str>, is_scattered: bool) -> Result<Vec<Line>> {
    let language = language.unwrap_or("eng");
    if language.is_empty() || !language.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_+".contains(&byte)) {
        bail!(InvalidArguments, "language is one of Tesseract's, such as eng or deu+fra");
    }
    // One threshold for a whole screen loses the thin strokes in a light window on a dark ground.
    let layout = if is_scattered { "--psm 11 -c thresholding_method=2" } else { "--psm 3" };
    let args = format!("stdin stdout -l {language} {layout} -c tessedit_create_tsv=1");
    let scale = f64::from(picture.original.0) / f64::from(picture.size.0.max(1));
    let mut command = Command::new(PROGRAM, args.split(' '), Path::new("/"));
    command.remedy = "install tesseract-ocr";
    // Its threads make it slower on a small machine.
    command.env.push(("OMP_THREAD_LIMIT".into(), "1".into()));
    if let Ok(folder) = std::env::var("TESSDATA_PREFIX") {
        command.env.push(("TESSDATA_PREFIX".into(), folder));
    }
    command.stdin = Some(picture.bytes);
    command.keep = Keep::Exact(8 << 20);
    let finished = cx.commands().output(command).await?;
    if finished.exit_code != Some(0) {
        let errors = String::from_utf8_lossy(&finished.stderr);
        if errors.contains("traineddata") {
            bail!(Unavailable, "Tesseract lacks the language {language}; install its data");
        }
        bail!(Unavailable, "Tesseract failed: {:.300}", errors.trim());
    }
    Ok(lines_in(&String::from_utf8_lossy(&finished.stdout), scale))
}

/// Reads Tesseract's table, in which a row of level 4 is a line, and those of level 5 after it are its words.
fn lines_in(table: &str, scale: f64) -> Vec<Line> {
    let middle = |start: &str, size: &str| {
        let number = |field: &str| field.parse::<f64>().unwrap_or(0.0);
        ((number(start) + number(size) / 2.0) * scale) as i64
    };
    let mut lines: Vec<Line> = Vec::new();
    for row in table.lines() {
        let fields: Vec<&str> = row.split('\t').collect();
        let [level, _, _, _, _, _, left, top, width, height, ref rest @ ..] = fields[..] else { continue };
        if level == "4" {
            lines.push(Line { text: String::new(), x: middle(left, width), y: middle(top, height) });
        } else if level == "5"
            && let [_confidence, word, ..] = rest
            && let Some(line) = lines.last_mut()
        {
            line.text = format!("{} {word}", line.text).trim().into();
        }
    }
    lines.retain(|line| !line.text.is_empty());
    lines
}
