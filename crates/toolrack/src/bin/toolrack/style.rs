//! Colours and emphasis on the terminal.

#[derive(Clone, Copy)]
pub enum Style {
    Bold,
    Dim,
    Red,
    Green,
}

impl Style {
    /// `text` between the escape sequences for this style, unless `NO_COLOR` is set.
    pub fn apply(self, text: &str) -> String {
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if is_plain {
            return text.to_owned();
        }

        let code = match self {
            Self::Bold => 1,
            Self::Dim => 2,
            Self::Red => 31,
            Self::Green => 32,
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}
