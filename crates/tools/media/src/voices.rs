//! Speech on this machine: Piper and espeak-ng, and the programs that compress their sound. Text goes by stdin.

use std::path::Path;

use serde_json::Value;
use toolrack_api::exec::{Command, Keep, Trust, find_program};
use toolrack_api::{Context, Result, bail, error};

use crate::speech_generate::Format;

const MAX_BYTES: usize = 60 << 20;
const WAV_HEADER_BYTES: usize = 44;

/// One channel of 16-bit samples.
pub(crate) struct Sound {
    rate: u32,
    samples: Vec<u8>,
}

async fn pipe(program: &str, args: &[&str], input: Vec<u8>, remedy: &'static str, cx: &Context) -> Result<Vec<u8>> {
    let command = Command::new(program, args.iter().copied(), Path::new("/"), Trust::Inspecting);
    match cx.run_helper(Command { remedy, stdin: Some(input), keep: Keep::Exact(MAX_BYTES), ..command }).await? {
        (_, [(_, true), _]) => bail!(TooLarge, "the sound is over 60 MiB; speak the text in parts"),
        (Some(0), [(output, _), _]) if !output.is_empty() => Ok(output),
        (_, [_, (said, _)]) => {
            let said = String::from_utf8_lossy(&said);
            bail!(Unavailable, "{program} gave no sound: {:.300}", said.trim().lines().last().unwrap_or_default())
        }
    }
}

/// It becomes an argument or a file's name, so it can be neither an option nor a path.
fn checked(voice: &str) -> Result<&str> {
    let is_plain =
        voice.starts_with(char::is_alphanumeric) && voice.chars().all(|c| c.is_alphanumeric() || "-_+".contains(c));
    Some(voice)
        .filter(|_| is_plain)
        .ok_or_else(|| error!(InvalidArguments, "voice has only letters, digits, -, _ and +"))
}

pub(crate) async fn espeak(text: &str, voice: Option<&str>, cx: &Context) -> Result<Sound> {
    let args = ["--stdin", "--stdout", "-b", "1", "-v", checked(voice.unwrap_or("en"))?];
    // Double brackets would start its phoneme codes, and a control character one of its commands.
    let text = text.replace('[', "[ ").replace(|c: char| c.is_control() && c != '\n', " ") + "\n";
    let wav = pipe("espeak-ng", &args, text.into(), "install espeak-ng, or set up [speech]", cx).await?;
    let Some((header, samples)) = wav.split_at_checked(WAV_HEADER_BYTES) else {
        bail!(Unavailable, "espeak-ng gave no sound");
    };
    Ok(Sound { rate: u32::from_le_bytes([24, 25, 26, 27].map(|at| header[at])), samples: samples.into() })
}

/// `model` is a voice's `.onnx` file. `voice` names another one beside it.
pub(crate) async fn piper(text: &str, model: Option<&str>, voice: Option<&str>, cx: &Context) -> Result<Sound> {
    let model =
        model.ok_or_else(|| error!(Unavailable, "set name under [speech] to the .onnx file of a Piper voice"))?;
    let mut model = cx.resolve(model)?.path().to_owned();
    if let Some(voice) = voice {
        model.set_file_name(format!("{}.onnx", checked(voice)?));
    }
    let settings = cx.resolve(&format!("{}.json", model.display()))?;
    let settings = cx.files().also_reading(settings.path()).read(&settings, 1 << 20).unwrap_or_default();
    let rate = serde_json::from_slice::<Value>(&settings).unwrap_or_default()["audio"]["sample_rate"].as_u64();
    let Some(rate) = rate.and_then(|rate| u32::try_from(rate).ok()) else {
        bail!(Unavailable, "there is no Piper voice at {} with its .json beside it", model.display());
    };
    let (args, text) = (["--model", &model.to_string_lossy(), "--output-raw"], text.replace('[', "[ ") + "\n");
    Ok(Sound { rate, samples: pipe("piper", &args, text.into(), "install it with pip install piper-tts", cx).await? })
}

impl Sound {
    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / 2.0 / f64::from(self.rate.max(1))
    }

    /// A program that writes to a pipe cannot put the length in its header, so the header is made here.
    fn wav(&self) -> Vec<u8> {
        let length = self.samples.len() as u32;
        // Each pair of 16-bit fields is one number: PCM and one channel; two bytes and 16 bits a sample.
        let format = [16, 1 | 1 << 16, self.rate, self.rate.saturating_mul(2), 2 | 16 << 16].map(u32::to_le_bytes);
        let (whole, data) = ((length + 36).to_le_bytes(), length.to_le_bytes());
        [&b"RIFF"[..], &whole, b"WAVEfmt ", format.as_flattened(), b"data", &data, &self.samples].concat()
    }

    pub async fn encoded(&self, format: Format, cx: &Context) -> Result<Vec<u8>> {
        let (program, args, ffmpeg, remedy) = match format {
            Format::Wav => return Ok(self.wav()),
            Format::Mp3 => ("lame", "--quiet - -", "-f mp3", "install lame or ffmpeg, or ask for wav"),
            Format::Ogg | Format::Opus => {
                ("opusenc", "--quiet - -", "-c:a libopus -f ogg", "install opus-tools or ffmpeg, or ask for wav")
            }
        };
        let ffmpeg = format!("-v error -f wav -i - {ffmpeg} -");
        let is_missing = find_program(program).is_none() && find_program("ffmpeg").is_some();
        let (program, args) = if is_missing { ("ffmpeg", &*ffmpeg) } else { (program, args) };
        pipe(program, &args.split(' ').collect::<Vec<_>>(), self.wav(), remedy, cx).await
    }
}
