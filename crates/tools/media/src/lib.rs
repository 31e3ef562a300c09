//! `vision`, `image_generate`, `speech_generate` and `pdf_generate`.
//!
//! This crate is internal. The supported API is the `toolrack` crate.

mod image_generate;
mod pdf;
mod pdf_generate;
mod providers;
mod saving;
mod source;
mod speech_generate;
mod vision;
mod voices;

use providers::Table;
use toolrack_api::Registry;

/// Adds the tools, as the group `media`.
pub fn register(registry: &mut Registry) {
    registry
        .add("media", vision::Vision)
        .add("media", image_generate::ImageGenerate)
        .add("media", speech_generate::SpeechGenerate)
        .add("media", pdf_generate::PdfGenerate)
        .section::<Table<vision::Kind>>("vision")
        .section::<Table<image_generate::Kind>>("image")
        .section::<Table<speech_generate::Kind>>("speech");
}
