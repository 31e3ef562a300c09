//! Reading the text in a picture, by Tesseract.

use std::path::Path;

use serde::Serialize;
use toolrack_exec::{Command, Keep, Trust};
use toolrack_fs::picture::Fitted;

use crate::{Context, Result, bail};

/// A line of text, with its middle in the original picture.
#[derive(Debug, Serialize)]
#[allow(missing_docs)]
pub struct Line {
    pub text: String,
    pub x: i64,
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
    let command = Command {
        remedy: "install tesseract-ocr",
        // Its threads make it slower on a small machine.
        env: [("OMP_THREAD_LIMIT".into(), "1".into())]
            .into_iter()
            .chain(std::env::var("TESSDATA_PREFIX").map(|folder| ("TESSDATA_PREFIX".into(), folder)))
            .collect(),
        stdin: Some(picture.bytes),
        keep: Keep::Exact(8 << 20),
        ..Command::new("tesseract", args.split(' '), Path::new("/"), Trust::Inspecting)
    };
    let (code, [(table, _), (complaint, _)]) = cx.run_helper(command).await?;
    if code != Some(0) {
        match String::from_utf8_lossy(&complaint).trim() {
            said if said.contains("traineddata") => {
                bail!(Unavailable, "Tesseract lacks the language {language}; install its data")
            }
            said => bail!(Unavailable, "Tesseract failed: {said:.300}"),
        }
    }
    let mut lines: Vec<Line> = Vec::new();
    for row in String::from_utf8_lossy(&table).lines() {
        let fields: Vec<&str> = row.split('\t').collect();
        let number = |at: usize| fields.get(at).and_then(|field| field.parse::<f64>().ok()).unwrap_or(0.0);
        let middle = |start, size| ((number(start) + number(size) / 2.0) * scale) as i64;
        // A row of level 4 is a line, and those of level 5 after it are its words.
        match (fields[0], fields.get(11), lines.last_mut()) {
            ("4", ..) => lines.push(Line { text: String::new(), x: middle(6, 8), y: middle(7, 9) }),
            ("5", Some(word), Some(line)) => line.text = format!("{} {word}", line.text).trim().into(),
            _ => {}
        }
    }
    lines.retain(|line| !line.text.is_empty());
    Ok(lines)
}
