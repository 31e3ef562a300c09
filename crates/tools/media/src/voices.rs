//! Speech on this machine, by Piper or espeak-ng. The text goes by stdin.

use std::path::Path;

use serde::Deserialize;
use toolrack_api::{Context, Result, bail, error};

use crate::sound::{Sound, pipe};

const DEFAULT_ESPEAK_VOICE: &str = "en";
const MAX_PIPER_CONFIG_BYTES: usize = 1 << 20;

/// The `.json` file beside a Piper voice.
#[derive(Deserialize)]
struct PiperConfig {
    audio: PiperAudio,
}

#[derive(Deserialize)]
struct PiperAudio {
    sample_rate: u32,
}

pub(crate) async fn espeak(text: &str, voice: Option<&str>, cx: &Context) -> Result<Sound> {
    let voice = voice.unwrap_or(DEFAULT_ESPEAK_VOICE);
    check_voice(voice)?;
    // A control character would start one of its commands.
    let input = as_input(text).replace(|c: char| c.is_control() && c != '\n', " ");

    let args = ["--stdin", "--stdout", "-b", "1", "-v", voice];
    let wav = pipe("espeak-ng", &args, input.into(), "install espeak-ng, or set up [speech]", cx).await?;
    Sound::from_wav(&wav).ok_or_else(|| error!(Unavailable, "espeak-ng gave no sound"))
}

/// `model` is a voice's `.onnx` file. `voice` names another one beside it.
pub(crate) async fn piper(text: &str, model: Option<&str>, voice: Option<&str>, cx: &Context) -> Result<Sound> {
    let Some(model) = model else {
        bail!(Unavailable, "set name under [speech] to the .onnx file of a Piper voice");
    };
    let mut model = cx.resolve(model)?.path().to_owned();
    if let Some(voice) = voice {
        check_voice(voice)?;
        model.set_file_name(format!("{voice}.onnx"));
    }
    let rate = piper_sample_rate(&model, cx).await?;

    let args = ["--model", &model.to_string_lossy(), "--output-raw"];
    let samples = pipe("piper", &args, as_input(text).into(), "install it with pip install piper-tts", cx).await?;
    Ok(Sound { rate, samples })
}

async fn piper_sample_rate(model: &Path, cx: &Context) -> Result<u32> {
    let place = cx.resolve(&format!("{}.json", model.display()))?;
    let read = cx.with_files(move |files| files.also_reading(&place).read(&place, MAX_PIPER_CONFIG_BYTES)).await;

    if let Ok(bytes) = read
        && let Ok(config) = serde_json::from_slice::<PiperConfig>(&bytes)
    {
        return Ok(config.audio.sample_rate);
    }
    bail!(Unavailable, "there is no Piper voice at {} with its .json beside it", model.display())
}

/// The text with a final line break, and with no double brackets, which would start phoneme codes.
fn as_input(text: &str) -> String {
    text.replace('[', "[ ") + "\n"
}

/// It becomes an argument or a file's name, so it can be neither an option nor a path.
fn check_voice(voice: &str) -> Result<()> {
    let has_only_plain_characters = voice.chars().all(|c| c.is_alphanumeric() || "-_+".contains(c));
    if !voice.starts_with(char::is_alphanumeric) || !has_only_plain_characters {
        bail!(InvalidArguments, "voice has only letters, digits, -, _ and +");
    }
    Ok(())
}
