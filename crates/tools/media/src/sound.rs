//! Sound that was made on this machine, and the files that it can become.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolrack_api::exec::{Command, Finished, Keep, find_program};
use toolrack_api::{Context, Result, bail};

pub(crate) const MAX_SOUND_BYTES: usize = 60 << 20;
const CHANNELS: u16 = 1;
const BYTES_PER_SAMPLE: u16 = 2;

const WAV_HEADER_BYTES: usize = 44;
/// Where the header has the sample rate.
const WAV_RATE_OFFSET: usize = 24;
/// How much of the header comes after the field that gives the length of the rest.
const WAV_COUNTED_HEADER_BYTES: u32 = 36;
const WAV_FORMAT_CHUNK_BYTES: u32 = 16;
const WAV_FORMAT_PCM: u16 = 1;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Wav,
    Ogg,
    Opus,
    Mp3,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of_path(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        match extension {
            "wav" => Some(Self::Wav),
            "ogg" => Some(Self::Ogg),
            "opus" => Some(Self::Opus),
            "mp3" => Some(Self::Mp3),
            _ => None,
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Wav => "wav",
            Self::Ogg | Self::Opus => "ogg",
            Self::Mp3 => "mp3",
        }
    }

    /// Whether `file` starts as one of this format does.
    pub fn matches(self, file: &[u8]) -> bool {
        match self {
            Self::Wav => file.starts_with(b"RIFF"),
            Self::Ogg | Self::Opus => file.starts_with(b"OggS"),
            Self::Mp3 => file.starts_with(b"ID3") || file.starts_with(b"\xff"),
        }
    }
}

/// A program that compresses WAV from its stdin to its stdout.
struct Encoder {
    program: &'static str,
    /// What makes ffmpeg do the same, where the program is missing.
    ffmpeg_output_args: &'static [&'static str],
    remedy: &'static str,
}

const MP3_ENCODER: Encoder =
    Encoder { program: "lame", ffmpeg_output_args: &["-f", "mp3"], remedy: "install lame or ffmpeg, or ask for wav" };

const OPUS_ENCODER: Encoder = Encoder {
    program: "opusenc",
    ffmpeg_output_args: &["-c:a", "libopus", "-f", "ogg"],
    remedy: "install opus-tools or ffmpeg, or ask for wav",
};

impl Encoder {
    async fn encode(&self, wav: Vec<u8>, cx: &Context) -> Result<Vec<u8>> {
        let needs_ffmpeg = find_program(self.program).is_none() && find_program("ffmpeg").is_some();
        if !needs_ffmpeg {
            return pipe(self.program, &["--quiet", "-", "-"], wav, self.remedy, cx).await;
        }

        let mut args = vec!["-v", "error", "-f", "wav", "-i", "-"];
        args.extend(self.ffmpeg_output_args);
        args.push("-");
        pipe("ffmpeg", &args, wav, self.remedy, cx).await
    }
}

/// One channel of 16-bit samples.
pub(crate) struct Sound {
    /// Samples a second.
    pub rate: u32,
    pub samples: Vec<u8>,
}

impl Sound {
    /// Reads a WAV file with the plainest header. `None` if it is too short to have one.
    pub fn from_wav(wav: &[u8]) -> Option<Self> {
        let (header, samples) = wav.split_at_checked(WAV_HEADER_BYTES)?;
        let rate = header.get(WAV_RATE_OFFSET..)?.first_chunk()?;
        Some(Self { rate: u32::from_le_bytes(*rate), samples: samples.into() })
    }

    pub fn seconds(&self) -> f64 {
        let sample_count = self.samples.len() as f64 / f64::from(BYTES_PER_SAMPLE);
        sample_count / f64::from(self.rate.max(1))
    }

    /// The bytes of its file.
    pub async fn encode(&self, format: Format, cx: &Context) -> Result<Vec<u8>> {
        let wav = self.to_wav();
        match format {
            Format::Wav => Ok(wav),
            Format::Mp3 => MP3_ENCODER.encode(wav, cx).await,
            Format::Ogg | Format::Opus => OPUS_ENCODER.encode(wav, cx).await,
        }
    }

    /// A program that writes to a pipe cannot put the length in its header, so the header is made here.
    fn to_wav(&self) -> Vec<u8> {
        let data_bytes = self.samples.len() as u32;
        let bytes_per_second = self.rate.saturating_mul(BYTES_PER_SAMPLE.into());
        let bits_per_sample = BYTES_PER_SAMPLE * 8;

        let mut wav = Vec::with_capacity(WAV_HEADER_BYTES + self.samples.len());
        wav.extend(b"RIFF");
        wav.extend((WAV_COUNTED_HEADER_BYTES + data_bytes).to_le_bytes());
        wav.extend(b"WAVE");

        wav.extend(b"fmt ");
        wav.extend(WAV_FORMAT_CHUNK_BYTES.to_le_bytes());
        wav.extend(WAV_FORMAT_PCM.to_le_bytes());
        wav.extend(CHANNELS.to_le_bytes());
        wav.extend(self.rate.to_le_bytes());
        wav.extend(bytes_per_second.to_le_bytes());
        wav.extend(BYTES_PER_SAMPLE.to_le_bytes());
        wav.extend(bits_per_sample.to_le_bytes());

        wav.extend(b"data");
        wav.extend(data_bytes.to_le_bytes());
        wav.extend(&self.samples);
        wav
    }
}

/// Runs a program that turns `input` into sound, and gives its stdout. `remedy` is for when it is not installed.
pub(crate) async fn pipe(
    program: &str,
    args: &[&str],
    input: Vec<u8>,
    remedy: &'static str,
    cx: &Context,
) -> Result<Vec<u8>> {
    let mut command = Command::new(program, args.iter().copied(), Path::new("/"));
    command.remedy = remedy;
    command.stdin = Some(input);
    command.keep = Keep::Exact(MAX_SOUND_BYTES);

    let Finished { exit_code, stdout, stderr, is_stdout_cut, .. } = cx.commands().output(command).await?;
    if is_stdout_cut {
        bail!(TooLarge, "the sound is over 60 MiB; speak the text in parts");
    }
    if exit_code != Some(0) || stdout.is_empty() {
        let stderr = String::from_utf8_lossy(&stderr);
        let last_line = stderr.trim().lines().last().unwrap_or_default();
        bail!(Unavailable, "{program} gave no sound: {last_line:.300}");
    }
    Ok(stdout)
}
