//! The values of `provider` in the settings: where each is, and which API it speaks.

use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};

/// The value of `provider` in the settings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    /// Any server with the Chat Completions API. OpenAI's own is asked by the Responses API.
    #[default]
    Openai,
    /// Any server with the Responses API.
    OpenaiResponses,
    /// Anthropic's Messages API.
    Anthropic,
    /// Google's Gemini API.
    Gemini,
    /// OpenRouter.
    Openrouter,
    /// DeepSeek.
    Deepseek,
    /// Ollama, on this machine.
    Ollama,
}

impl ProviderKind {
    pub(crate) const ALL: [Self; 7] = [
        Self::Openai,
        Self::OpenaiResponses,
        Self::Anthropic,
        Self::Gemini,
        Self::Openrouter,
        Self::Deepseek,
        Self::Ollama,
    ];

    /// The kind that the settings spell like this.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<NameError>::new(name)).ok()
    }

    /// Where it is, unless the settings say otherwise.
    pub(crate) fn own_url(self) -> &'static str {
        match self {
            Self::Openai | Self::OpenaiResponses => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Gemini => "https://generativelanguage.googleapis.com/v1beta/openai",
            Self::Openrouter => "https://openrouter.ai/api/v1",
            Self::Deepseek => "https://api.deepseek.com",
            Self::Ollama => "http://127.0.0.1:11434/v1",
        }
    }

    /// The environment variable that usually holds the key for its own address.
    pub(crate) fn own_key_variable(self) -> Option<&'static str> {
        match self {
            Self::Openai | Self::OpenaiResponses => Some("OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::Openrouter => Some("OPENROUTER_API_KEY"),
            Self::Deepseek => Some("DEEPSEEK_API_KEY"),
            Self::Ollama => None,
        }
    }

    /// Whether it is one service's name, and not that of an API.
    pub(crate) fn is_service(self) -> bool {
        matches!(self, Self::Gemini | Self::Openrouter | Self::Deepseek | Self::Ollama)
    }
}
