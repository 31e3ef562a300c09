//! The destructive commands (T4), for which a person is always asked.

use std::path::{Component, Path, PathBuf};

use super::{Analysis, Input, ShellContext};
use crate::script::{after_git_options, among};
use crate::{UNKNOWN, Word};

const OTHER_USER: &str = "sudo sudoedit doas su pkexec run0 runuser gksudo kdesudo";
const FORMATTERS: &str = "mkfs mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard";
const DEVICE_WRITERS: &str = "tee shred truncate fdisk sfdisk sgdisk gdisk parted";
const DISKS: [&str; 12] = ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "dm-", "md", "loop"];
const DATABASE_CLIENTS: &str = "psql pgcli mysql mariadb mycli sqlite sqlite3 litecli duckdb sqlcmd sqlplus usql cqlsh clickhouse-client cockroach snowsql invoke-sqlcmd";
const MAX_SPELLINGS: usize = 64;

/// Whether an option is given, alone, in a cluster, or as a shortened long one.
fn has_option(args: &[Word], letters: &str, long: &str) -> bool {
    args.iter().map(|word| word.text.as_str()).take_while(|text| *text != "--").any(|text| {
        match text.strip_prefix("--") {
            Some(name) => !name.is_empty() && long.starts_with(name),
            None => text.strip_prefix('-').is_some_and(|cluster| cluster.contains(|c| letters.contains(c))),
        }
    })
}

fn operands(args: &[Word]) -> Vec<Word> {
    args.iter().filter(|word| !word.text.starts_with('-')).cloned().collect()
}

/// What `a{b,c}` stands for.
fn without_braces(text: &str) -> Vec<String> {
    let (mut pending, mut done) = (vec![text.to_owned()], Vec::new());
    while let Some(text) = pending.pop().filter(|_| done.len() + pending.len() < MAX_SPELLINGS) {
        let braces = text.split_once('}').and_then(|(start, after)| Some((start.rsplit_once('{')?, after)));
        match braces.filter(|((_, inner), _)| inner.contains(',')) {
            Some(((before, inner), after)) => {
                pending.extend(inner.split(',').take(MAX_SPELLINGS / 2).map(|one| format!("{before}{one}{after}")))
            }
            None => done.push(text),
        }
    }
    done
}

fn drops_a_table(text: &str) -> bool {
    let words: Vec<String> = text
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_ascii_lowercase)
        .collect();
    words.windows(2).any(|pair| among("drop cdrop edrop", &pair[0]) && among("table database schema", &pair[1]))
}

impl Analysis<'_> {
    pub(super) fn judge(&mut self, name: &str, args: &[Word], input: &Input) {
        let edits_in_place = among("sed perl", name) && has_option(args, "i", "in-place");
        if edits_in_place || among("rm unlink touch mv", name) {
            operands(args).iter().for_each(|operand| self.note_change(&operand.text));
        }
        match name {
            _ if among(OTHER_USER, name) => self.danger(format!("{name} runs a command as another user")),
            _ if among(FORMATTERS, name) || name.starts_with("mkfs.") || name.starts_with("newfs_") => {
                self.danger(format!("{name} erases a disk"))
            }
            "rm" if has_option(args, "rR", "recursive") => self.recursive("removes", &operands(args)),
            "chmod" | "chown" | "chgrp" | "setfacl" if has_option(args, "R", "recursive") => {
                let is_mode_an_option = name == "chmod" && has_option(args, "rwx", "reference");
                self.recursive(
                    "changes the modes or owners in",
                    operands(args).get(usize::from(!is_mode_an_option)..).unwrap_or_default(),
                );
            }
            "dd" => {
                args.iter().filter_map(|word| word.text.strip_prefix("of=")).for_each(|target| self.writes_to(target))
            }
            "cp" | "mv" | "install" => args.last().into_iter().for_each(|target| self.writes_to(&target.text)),
            _ if among(DEVICE_WRITERS, name) && !has_option(args, "l", "list") => {
                args.iter().for_each(|target| self.writes_to(&target.text))
            }
            "git" => self.git(after_git_options(args)),
            _ => {}
        }
        // The client may also be an argument, as in `docker exec db psql`.
        let is_remote_client =
            among("docker podman kubectl ssh", name) && args.iter().any(|word| among(DATABASE_CLIENTS, word.program()));
        if (among(DATABASE_CLIENTS, name) || is_remote_client)
            && (drops_a_table(&input.text) || args.iter().any(|word| drops_a_table(&word.text)))
        {
            self.danger("it drops a table or a database");
        }
    }

    fn git(&mut self, args: &[Word]) {
        let Some((action, args)) = args.split_first() else { return };
        let forces =
            |word: &Word| word.text.starts_with("--force") || word.text.starts_with('+') || word.text == "--mirror";
        match action.text.as_str() {
            "push" if has_option(args, "f", "") || args.iter().any(forces) => {
                self.danger("git push --force overwrites the remote's history")
            }
            "reset" if has_option(args, "", "hard") => self.danger("git reset --hard discards uncommitted work"),
            _ => {}
        }
    }

    pub(super) fn function(&mut self, name: &str, body: &str) {
        let starts_with_name = |piece: &str| {
            piece
                .split_whitespace()
                .find(|word| !among("{ do then else", word))
                .is_some_and(|word| word.trim_start_matches('{') == name)
        };
        let parallel = body.replace("&&", ";").replace("||", ";");
        let forks =
            |statement: &str| statement.contains(['|', '&']) && statement.split(['|', '&']).any(starts_with_name);
        if parallel.split([';', '\n', '(', ')', '}']).any(forks) {
            self.danger("it is a fork bomb");
        }
    }

    fn note_change(&mut self, target: &str) {
        let path = self.absolute(target).filter(|_| !target.contains(UNKNOWN));
        self.script.changed.extend(path);
    }

    pub(super) fn writes_to(&mut self, target: &str) {
        self.note_change(target);
        let path = self.absolute(target).unwrap_or_default();
        if path
            .to_str()
            .and_then(|path| path.strip_prefix("/dev/"))
            .is_some_and(|device| DISKS.iter().any(|disk| device.starts_with(disk)))
        {
            self.danger(format!("it writes to the disk device {}", path.display()));
        }
    }

    /// Without `.` and `..`. `None` for a relative path from an unknown folder.
    pub(super) fn absolute(&self, path: &str) -> Option<PathBuf> {
        let mut absolute = if path.starts_with('/') { PathBuf::new() } else { self.cwd.clone()? };
        for part in Path::new(path).components().filter(|part| *part != Component::CurDir) {
            if part == Component::ParentDir { _ = absolute.pop() } else { absolute.push(part) }
        }
        Some(absolute)
    }

    pub(super) fn recursive(&mut self, verb: &str, targets: &[Word]) {
        let spellings = targets.iter().flat_map(|target| without_braces(&target.text));
        if let Some(what) = spellings.into_iter().find_map(|text| self.too_much(&text)) {
            self.danger(format!("it {verb} {what}"));
        }
    }

    /// What a recursive command on `target` would reach that it must not reach unasked.
    fn too_much(&self, target: &str) -> Option<String> {
        let is_vague = |part: &str| part.contains(['*', '?', '[', UNKNOWN]);
        let known: usize = target.split_inclusive('/').take_while(|part| !is_vague(part)).map(str::len).sum();
        let (folder, rest) = target.split_at(known);
        let path = self.absolute(folder).filter(|_| !target.is_empty() && !target.starts_with(UNKNOWN))?;
        let is_all = among("* .* ** .[!.]* .??*", rest.trim_end_matches('/')) || rest.is_empty();
        let ShellContext { home, workspace, writable, .. } = self.around;
        let holds = |inner: &Option<PathBuf>| is_all && inner.as_ref().is_some_and(|inner| inner.starts_with(&path));
        // A home below /tmp is still a home.
        let opens = |root: &PathBuf| {
            path.starts_with(root)
                && !home.as_ref().is_some_and(|home| path.starts_with(home) && !root.starts_with(home))
        };
        match () {
            () if path.parent().is_none() => Some("/".into()),
            () if holds(home) => Some("the home folder".into()),
            () if holds(workspace) => Some("the whole workspace".into()),
            () => (!writable.iter().any(opens))
                .then(|| format!("{}, which is outside the writable roots", path.display())),
        }
    }
}
