//! `vision`, `image_generate`, `speech_generate` and `pdf_generate`.
//!
//! Each tool has the file of its name, which is the place to start reading. They share these parts:
//!
//! - A *provider* does the work of `vision`, `image_generate` or `speech_generate`. It is a server, or a program on
//!   this machine. `providers.rs` reads the settings that name them, and chooses one. If that one fails, `fallback.rs`
//!   asks the next.
//! - A `Source` is a picture that a call names, and a `Destination` is where a new file goes. Each adds what it will
//!   touch to the call's plan.
//!
//! `voices.rs` and `sound.rs` make speech on this machine, and `pdf/` typesets Markdown.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod destination;
mod fallback;
mod image_generate;
mod pdf;
mod pdf_generate;
mod providers;
mod realtime;
mod sound;
mod source;
mod speech_generate;
mod vision;
mod voices;

use image_generate::ImageProvider;
use providers::{Provider, ProviderSettings};
use speech_generate::SpeechProvider;
use toolrack_api::{Group, Registry};
use vision::VisionProvider;

/// The group `media`: `vision`, and making pictures, speech and PDFs.
pub struct MediaGroup;

impl Group for MediaGroup {
    fn name(&self) -> &str {
        "media"
    }

    fn register(&self, registry: &mut Registry) {
        registry
            .tool(vision::Vision)
            .tool(image_generate::ImageGenerate)
            .tool(speech_generate::SpeechGenerate)
            .tool(pdf_generate::PdfGenerate)
            .section::<ProviderSettings<VisionProvider>>(VisionProvider::SECTION)
            .section::<ProviderSettings<ImageProvider>>(ImageProvider::SECTION)
            .section::<ProviderSettings<SpeechProvider>>(SpeechProvider::SECTION);
        registry.service(providers::OPENAI_URL).service(image_generate::STABLE_DIFFUSION_URL);
        toolrack_model::register_services(registry);
    }
}
