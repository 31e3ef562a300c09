//! The destructive commands (T4), for which a person is always asked.

use std::path::Path;

use super::analysis::{Analysis, Input};
use super::arguments::{has_option, operands, option_value};
use super::paths::RecursiveChange;
use crate::Word;
use crate::word::after_git_options;

/// Programs that run a command as another user.
const USER_SWITCHERS: &[&str] = &["sudo", "sudoedit", "doas", "su", "pkexec", "run0", "runuser", "gksudo", "kdesudo"];
const DISK_FORMATTERS: &[&str] = &["mkfs", "mke2fs", "mkswap", "mkdosfs", "mkntfs", "newfs", "wipefs", "blkdiscard"];
/// Programs that write to the files or devices that they are given.
const DEVICE_WRITERS: &[&str] = &["tee", "shred", "truncate", "fdisk", "sfdisk", "sgdisk", "gdisk", "parted"];
/// Programs that run a command somewhere else.
const REMOTE_RUNNERS: &[&str] = &["docker", "podman", "kubectl", "ssh"];
const DATABASE_CLIENTS: &[&str] = &[
    "psql",
    "pgcli",
    "mysql",
    "mariadb",
    "mycli",
    "sqlite",
    "sqlite3",
    "litecli",
    "duckdb",
    "sqlcmd",
    "sqlplus",
    "usql",
    "cqlsh",
    "clickhouse-client",
    "cockroach",
    "snowsql",
    "invoke-sqlcmd",
];

impl Analysis<'_> {
    /// Checks one command by itself, and notes the files that it plainly changes.
    pub(super) fn check_destructive(&mut self, program: &str, args: &[Word], input: &Input) {
        if changes_its_operands(program, args) {
            for operand in operands(args) {
                self.note_change(&operand.text);
            }
        }
        for target in write_targets(program, args) {
            self.note_write(target);
        }

        match program {
            "rm" if has_option(args, &['r', 'R'], "recursive") => {
                self.check_recursive_change(RecursiveChange::Remove, &operands(args));
            }
            "cp" | "mv" => self.note_copies(&operands(args)),
            "rm" | "unlink" => {
                for operand in operands(args) {
                    self.note_unlinked(&operand.text);
                }
            }
            "chmod" | "chown" | "chgrp" | "setfacl" if has_option(args, &['R'], "recursive") => {
                self.check_recursive_modes(program, args);
            }
            "git" => self.check_git(args),
            _ if USER_SWITCHERS.contains(&program) => {
                self.mark_destructive(format!("{program} runs a command as another user"));
            }
            _ if formats_a_disk(program) => self.mark_destructive(format!("{program} erases a disk")),
            _ => {}
        }

        if runs_database_client(program, args) {
            let drops_in_argument = args.iter().any(|word| drops_a_table(&word.text));
            if drops_in_argument || drops_a_table(&input.text) {
                self.mark_destructive("it drops a table or a database");
            }
        }
    }

    /// If the destination is a folder, each source replaces the file of its own name there.
    fn note_copies(&mut self, operands: &[Word]) {
        let Some((destination, sources)) = operands.split_last() else { return };
        for name in sources.iter().filter_map(|source| source.text.rsplit('/').next()) {
            self.note_unlinked(&format!("{}/{name}", destination.text));
        }
    }

    /// `chmod -R` and its like.
    fn check_recursive_modes(&mut self, program: &str, args: &[Word]) {
        // The first operand is the mode or the owner, unless an option gives that, as in `chmod -R -w .`.
        let mode_is_an_option = program == "chmod" && has_option(args, &['r', 'w', 'x'], "reference");
        let first_target = if mode_is_an_option { 0 } else { 1 };

        let operands = operands(args);
        let targets = operands.get(first_target..).unwrap_or_default();
        self.check_recursive_change(RecursiveChange::ModesOrOwners, targets);
    }

    fn check_git(&mut self, args: &[Word]) {
        let from_subcommand = after_git_options(args);
        let git_options = &args[..args.len() - from_subcommand.len()];
        let Some((subcommand, args)) = from_subcommand.split_first() else { return };
        match subcommand.text.as_str() {
            "clean" => self.note_clean(git_options, args),
            "push" if is_forced_push(args) => {
                self.mark_destructive("git push --force overwrites the remote's history");
            }
            "push" if deletes_remote_branch(args) => {
                self.mark_destructive("it deletes a branch of the remote");
            }
            "reset" if has_option(args, &[], "hard") => {
                self.mark_destructive("git reset --hard discards uncommitted work");
            }
            _ => {}
        }
    }

    /// Notes where `git clean` removes ignored folders.
    fn note_clean(&mut self, git_options: &[Word], args: &[Word]) {
        let mut paths = operands(args);
        let removes_folders = has_option(args, &['d'], "") || !paths.is_empty();
        let spares_some = has_option(args, &['n'], "dry-run") || has_option(args, &['e'], "exclude");
        if !has_option(args, &['x', 'X'], "") || !removes_folders || spares_some {
            return;
        }

        if paths.is_empty() {
            paths.push(Word::plain("."));
        }
        let folder = option_value(git_options, &["-C"]).map_or(".", |word| &word.text);
        for path in paths {
            let path = Path::new(folder).join(&path.text);
            self.script.cleaned.extend(self.wholly_reached(&path.to_string_lossy()));
        }
    }

    /// A function that calls itself in a pipeline or in the background is a fork bomb.
    pub(super) fn check_function(&mut self, name: &str, body: &str) {
        // `&&` and `||` run one thing after another. Without them, each `&` or `|` starts a process.
        let body = body.replace("&&", ";").replace("||", ";");
        for statement in body.split([';', '\n', '(', ')', '}']) {
            let forks = statement.contains(['|', '&']);
            if forks && statement.split(['|', '&']).any(|command| calls_function(command, name)) {
                self.mark_destructive("it is a fork bomb");
            }
        }
    }
}

fn changes_its_operands(program: &str, args: &[Word]) -> bool {
    match program {
        "rm" | "unlink" | "touch" | "mv" => true,
        "sed" | "perl" => has_option(args, &['i'], "in-place"),
        _ => false,
    }
}

/// The files that the command writes into.
fn write_targets<'a>(program: &str, args: &'a [Word]) -> Vec<&'a str> {
    match program {
        "dd" => args.iter().filter_map(|word| word.text.strip_prefix("of=")).collect(),
        "cp" | "mv" | "install" => match args.last() {
            Some(destination) => vec![destination.text.as_str()],
            None => Vec::new(),
        },
        _ if DEVICE_WRITERS.contains(&program) && !has_option(args, &['l'], "list") => {
            args.iter().map(|word| word.text.as_str()).collect()
        }
        _ => Vec::new(),
    }
}

fn formats_a_disk(program: &str) -> bool {
    DISK_FORMATTERS.contains(&program) || program.starts_with("mkfs.") || program.starts_with("newfs_")
}

fn is_forced_push(args: &[Word]) -> bool {
    // A `+` before a branch forces that branch.
    let forces =
        |word: &Word| word.text.starts_with("--force") || word.text.starts_with('+') || word.text == "--mirror";
    has_option(args, &['f'], "") || args.iter().any(forces)
}

fn deletes_remote_branch(args: &[Word]) -> bool {
    let deletes = |word: &Word| word.text == "--prune" || (word.text.starts_with(':') && word.text.len() > 1);
    has_option(args, &['d'], "delete") || args.iter().any(deletes)
}

fn runs_database_client(program: &str, args: &[Word]) -> bool {
    if REMOTE_RUNNERS.contains(&program) {
        // The client may also be an argument, as in `docker exec db psql`.
        return args.iter().any(|word| DATABASE_CLIENTS.contains(&word.program()));
    }
    DATABASE_CLIENTS.contains(&program)
}

fn drops_a_table(sql: &str) -> bool {
    let mut follows_drop = false;
    for word in sql.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty()) {
        let word = word.to_ascii_lowercase();
        if follows_drop && matches!(word.as_str(), "table" | "database" | "schema") {
            return true;
        }
        // The SQL may be joined to its option, as in `-cDROP` and `-eDROP`.
        follows_drop = matches!(word.as_str(), "drop" | "cdrop" | "edrop");
    }
    false
}

/// Whether the text of a command starts with the function `name`.
fn calls_function(command: &str, name: &str) -> bool {
    let first_word = command.split_whitespace().find(|word| !matches!(*word, "{" | "do" | "then" | "else"));
    first_word.is_some_and(|word| word.trim_start_matches('{') == name)
}
