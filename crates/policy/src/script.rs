//! The commands that a call would run, and how rules and tokens match them.

/// Stands in a word for a part whose value is not known before the command runs.
pub const UNKNOWN: char = '\0';

/// Programs whose second word says what they do.
const WITH_SUBCOMMANDS: &str = "apt apt-get brew bun cargo deno docker dotnet gh git go gradle kubectl make mvn npm npx pip pip3 pnpm podman poetry rustup systemctl uv yarn";
/// Programs that do whatever their arguments say, so that their name alone vouches for nothing.
const GENERAL: &str = "awk bash bunx command dash env eval exec find nice node nohup perl php pwsh python python3 ruby sed sh source \
                       ssh time timeout uvx watch xargs zsh .";

pub(crate) fn among(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|one| one == name)
}

/// One word of a command, with its quotes removed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Word {
    /// Its value, as far as it can be told.
    pub text: String,
    /// It has no variable or substitution.
    pub literal: bool,
    /// Some of it was in quotes.
    pub quoted: bool,
    /// Some of it is the output of a download.
    pub downloaded: bool,
}

impl Word {
    /// A word that is just what it says.
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), literal: true, ..Self::default() }
    }

    /// The name of the program that it would be, without its folder.
    pub(crate) fn program(&self) -> &str {
        let name = self.text.rsplit(std::path::is_separator).next().unwrap_or_default();
        let is_program = |(_, ending): &(&str, &str)| cfg!(windows) && ending.eq_ignore_ascii_case("exe");
        name.rsplit_once('.').filter(is_program).map_or(name, |(stem, _)| stem)
    }
}

/// What a piece of shell text or a program call would run.
#[derive(Debug, Clone, Default)]
pub struct Script {
    /// The text, as a person should see it.
    pub text: String,
    /// Every command in it, those inside others too.
    pub commands: Vec<Vec<Word>>,
    /// Commands under the other names that their programs have. These can only count against it.
    pub also_called: Vec<Vec<Word>>,
    /// The files that it redirects from or to.
    pub redirects: Vec<Word>,
    /// The files that it plainly changes, as absolute paths. It may change others too.
    pub changed: Vec<std::path::PathBuf>,
    /// The grammar took the whole text.
    pub parsed: bool,
    /// Why its commands do not tell all that it does. No rule about commands can then allow it.
    pub opaque: Option<&'static str>,
    /// Why it is destructive.
    pub danger: Option<String>,
    /// Names match in any case, as in PowerShell.
    pub ignores_case: bool,
}

/// The words of a rule. A final `*` or `:*`, as other tools want, adds nothing.
pub(crate) fn rule_words(rule: &str) -> Vec<&str> {
    let rule = rule.trim().trim_end_matches(":*").trim_end_matches(" *");
    let unquoted = rule.split(['"', '\'']).enumerate();
    unquoted.flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() }).collect()
}

/// A git command from its subcommand on.
pub(crate) fn after_git_options(mut args: &[Word]) -> &[Word] {
    while let [option, rest @ ..] = args
        && option.text.starts_with('-')
    {
        let takes_value = among("-C -c --git-dir --work-tree --namespace --config-env", &option.text);
        args = rest.get(usize::from(takes_value)..).unwrap_or_default();
    }
    args
}

impl Script {
    fn same(&self, a: &str, b: &str) -> bool {
        a == b || (self.ignores_case && a.eq_ignore_ascii_case(b))
    }

    fn starts_with(&self, words: &[Word], wanted: &[&str]) -> bool {
        wanted.len() <= words.len() && wanted.iter().zip(words).all(|(wanted, word)| self.same(wanted, &word.text))
    }

    /// Whether every command starts with the words of one of `rules`, and the commands are all that the text does.
    pub fn is_covered_by<'a>(&self, rules: impl Iterator<Item = &'a str>) -> bool {
        let rules: Vec<_> = rules.map(rule_words).filter(|words| !words.is_empty()).collect();
        let fits = |command: &[Word], rule: &[&str]| {
            rule == ["*"] || (self.starts_with(command, rule) && command[..rule.len()].iter().all(|word| word.literal))
        };
        self.opaque.is_none()
            && !self.commands.is_empty()
            && self.commands.iter().all(|command| rules.iter().any(|rule| fits(command, rule)))
    }

    /// Whether any command starts with the words of `rule`, even if its program is given by a path.
    pub fn is_caught_by(&self, rule: &str) -> bool {
        let rule = rule_words(rule);
        let Some((wanted, rest)) = rule.split_first() else { return false };
        self.commands.iter().chain(&self.also_called).filter_map(|command| command.split_first()).any(
            |(program, args)| {
                (*wanted == "*" || self.same(wanted, &program.text) || self.same(wanted, program.program()))
                    && (self.starts_with(args, rest)
                        || (program.program() == "git" && self.starts_with(after_git_options(args), rest)))
            },
        )
    }

    /// Whether the words of `token` stand anywhere. Quoted text is data, unless it is a program, an option or a path.
    pub fn has_token(&self, token: &str) -> bool {
        let token = rule_words(token);
        let is = |wanted: &str, word: &Word, is_program: bool| {
            let counts = is_program || !word.quoted || token.len() > 1 || wanted.contains(['-', '/', '.']);
            counts
                && (self.same(wanted, &word.text)
                    || self.same(wanted, word.program())
                    || word.text.split('=').any(|part| part == wanted))
        };
        let within = |words: &[Word]| {
            let at = |start: usize| {
                token
                    .iter()
                    .zip(&words[start..])
                    .enumerate()
                    .all(|(n, (wanted, word))| is(wanted, word, start + n == 0))
            };
            (0..(words.len() + 1).saturating_sub(token.len())).any(at)
        };
        !token.is_empty()
            && (self.commands.iter().chain(&self.also_called).any(|command| within(command)) || within(&self.redirects))
    }

    /// The leading words of each command that a lasting approval would cover, if rules can cover this text.
    pub(crate) fn prefixes(&self) -> Option<Vec<String>> {
        let prefix = |command: &Vec<Word>| {
            let (program, second) = (command.first()?.program(), command.get(1).map_or("", |word| &word.text));
            let length = match () {
                () if program.starts_with("python") && second == "-m" => 3,
                () if among(GENERAL, program) || (among(WITH_SUBCOMMANDS, program) && second.starts_with('-')) => {
                    command.len()
                }
                () if among(WITH_SUBCOMMANDS, program) => {
                    2 + usize::from(among("run exec", second) && program != "cargo")
                }
                () => 1,
            };
            let quoted =
                |word: &Word| if word.text.contains(' ') { format!("'{}'", word.text) } else { word.text.clone() };
            Some(command.iter().take(length).map(quoted).collect::<Vec<_>>().join(" "))
                .filter(|prefix| prefix.len() < 200 && !prefix.ends_with('*'))
        };
        let mut prefixes: Vec<String> = self.commands.iter().map(prefix).collect::<Option<_>>()?;
        prefixes.sort_unstable();
        prefixes.dedup();
        self.is_covered_by(prefixes.iter().map(String::as_str)).then_some(prefixes)
    }
}
