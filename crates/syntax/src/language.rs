//! The languages, and the files that are written in them.

use std::path::Path;

/// For an error about a file in another language.
pub const LANGUAGE_NAMES: &str = "Python, TypeScript, JavaScript, Rust, Go, Java, C, C++, C#, Ruby and Markdown";

/// A language whose files have an outline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is its own name")]
pub enum Language {
    C,
    Cpp,
    CSharp,
    Go,
    Java,
    JavaScript,
    Markdown,
    Python,
    Ruby,
    Rust,
    Tsx,
    TypeScript,
}

impl Language {
    /// By the file's name, in any case.
    pub fn of(path: &Path) -> Option<Self> {
        if path.ends_with("Rakefile") || path.ends_with("Gemfile") {
            return Some(Self::Ruby);
        }
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        let language = match extension.as_str() {
            "c" => Self::C,
            // A header may be in either language, and the grammar of C++ takes nearly all of C.
            "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "h++" => Self::Cpp,
            "cs" => Self::CSharp,
            "go" => Self::Go,
            "java" => Self::Java,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "md" | "markdown" | "mdx" => Self::Markdown,
            "py" | "pyi" | "pyw" => Self::Python,
            "rb" | "rake" | "gemspec" => Self::Ruby,
            "rs" => Self::Rust,
            "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" => Self::TypeScript,
            _ => return None,
        };
        Some(language)
    }

    /// Whether code in this language can use a name that code in `other` defines.
    pub fn is_kin_of(self, other: Self) -> bool {
        self.family() == other.family()
    }

    pub(crate) fn family(self) -> Self {
        match self {
            Self::Cpp => Self::C,
            Self::Tsx | Self::TypeScript => Self::JavaScript,
            other => other,
        }
    }

    pub(crate) fn grammar(self) -> Option<tree_sitter::Language> {
        let grammar = match self {
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Markdown => return None,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        };
        Some(grammar.into())
    }

    /// How a line starts that belongs to the definition below it: a comment, an attribute or a decorator.
    pub(crate) fn preamble_marks(self) -> &'static [&'static str] {
        match self.family() {
            Self::Markdown => &[],
            Self::Python | Self::Ruby => &["#"],
            Self::Rust => &["//", "/*", "* ", "*/", "#["],
            Self::JavaScript => &["//", "/*", "* ", "*/", "@"],
            _ => &["//", "/*", "* ", "*/"],
        }
    }
}
