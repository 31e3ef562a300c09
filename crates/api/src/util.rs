//! Small helpers.

pub use toolrack_sandbox::{Parser, init_parsers, limited, release_free_memory};
pub use toolrack_types::{base64, lock, random_name, random_secret, sha256, split_words, variables, warn};

pub use crate::json_size::{JsonValues, check_json_size};
pub use crate::jsonc::to_plain_json;
pub use crate::yaml::Yaml;
