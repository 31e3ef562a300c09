//! Whether a change of a repository's settings could make git run a program.
//!
//! git has too many such settings to list, so this lists the harmless ones. All other lines must stay as they are. It is no
//! parser: a line that is written in any but the plainest way counts as one of those others.

/// `section.key`, whatever the subsection. A `*` stands for all keys of a section.
const HARMLESS: &str = "advice.* color.* column.* pull.ff pull.rebase rerere.* status.* index.* pack.* feature.* \
    branch.remote branch.merge branch.rebase branch.pushremote branch.description branch.autosetupmerge \
    branch.autosetuprebase branch.sort branch.vscode-merge-base branch.gh-merge-base \
    remote.fetch remote.push remote.tagopt remote.prune remote.prunetags remote.mirror remote.promisor \
    remote.partialclonefilter remote.pushdefault remote.skipfetchall remote.followremotehead remote.gh-resolved \
    submodule.active submodule.branch submodule.ignore submodule.shallow submodule.fetchrecursesubmodules \
    core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.symlinks \
    core.precomposeunicode core.autocrlf core.eol core.safecrlf core.sparsecheckout core.sparsecheckoutcone \
    core.quotepath core.longpaths core.compression core.whitespace core.abbrev core.untrackedcache core.commentchar \
    extensions.worktreeconfig extensions.objectformat extensions.refstorage extensions.partialclone \
    extensions.relativeworktrees user.name user.email user.useconfigonly author.* committer.* init.defaultbranch \
    push.default push.autosetupremote push.followtags fetch.prune fetch.prunetags commit.gpgsign commit.verbose \
    commit.cleanup tag.gpgsign tag.sort merge.ff merge.log merge.conflictstyle merge.renamelimit merge.autostash \
    rebase.autostash rebase.autosquash rebase.updaterefs diff.renames diff.renamelimit diff.algorithm diff.context \
    diff.colormoved diff.noprefix log.date log.decorate log.follow gc.auto gc.autodetach maintenance.auto \
    core.sharedrepository receive.denynonfastforwards \
    checkout.defaultremote apply.whitespace blame.ignorerevsfile http.postbuffer lfs.repositoryformatversion";

/// A line that must not come or go.
#[derive(Debug, PartialEq)]
struct Sensitive {
    /// The header that it is under.
    header: String,
    /// Such as `core.fsmonitor`, for a message.
    name: String,
    line: String,
}

/// The name of a setting that is not harmless and that differs between the two files, if there is one.
pub(crate) fn sensitive_change(old: &[u8], new: &[u8], allows_work_tree: &dyn Fn(&str) -> bool) -> Option<String> {
    let old = sensitive_lines(old, allows_work_tree);
    let new = sensitive_lines(new, allows_work_tree);
    if old == new {
        return None;
    }
    let added = new.iter().find(|line| !old.contains(line));
    let removed = old.iter().find(|line| !new.contains(line));
    Some(added.or(removed).or(new.first())?.name.clone())
}

fn sensitive_lines(bytes: &[u8], allows_work_tree: &dyn Fn(&str) -> bool) -> Vec<Sensitive> {
    let text = String::from_utf8_lossy(bytes);
    let mut found = Vec::new();
    let mut header = "";
    let mut section = None;
    let mut continues = false;

    for line in text.trim_start_matches('\u{feff}').lines() {
        let line = line.trim_matches([' ', '\t']);
        let is_continuation = std::mem::replace(&mut continues, line.trim_end().ends_with('\\'));
        let is_plain = !is_continuation && !continues && !line.contains(|c: char| c.is_control() && c != '\t');
        if is_plain && (line.is_empty() || line.starts_with(['#', ';'])) {
            continue;
        }
        if line.starts_with('[') {
            header = line;
            section = if is_plain { section_of(line) } else { None };
            if section.is_some() {
                continue;
            }
        }

        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        let key = key.trim_matches([' ', '\t']).to_ascii_lowercase();
        let is_known =
            section.as_ref().is_some_and(|section| is_harmless(section, &key, value.trim(), allows_work_tree));
        if !is_plain || !is_known {
            let name = format!("{}.{key:.60}", section.as_deref().unwrap_or("?"));
            found.push(Sensitive { header: header.into(), name, line: line.into() });
        }
    }
    found
}

/// The section of `[section]` or `[section "subsection"]`, in lower case.
fn section_of(line: &str) -> Option<String> {
    let inside = line.strip_prefix('[')?.strip_suffix(']')?;
    let (section, subsection) = inside.split_once(' ').unwrap_or((inside, "\"\""));
    let subsection = subsection.strip_prefix('"')?.strip_suffix('"')?;
    let is_plain = is_word(section) && !subsection.contains(['"', '\\']);
    is_plain.then(|| section.to_ascii_lowercase())
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn is_harmless(section: &str, key: &str, value: &str, allows_work_tree: &dyn Fn(&str) -> bool) -> bool {
    if !is_word(key) {
        return false;
    }
    // git joins the parts of a value that are quoted or escaped.
    let unquoted = value.replace(['"', '\\'], "");
    match (section, key) {
        // `helper::address` starts a program. A branch can name an address in place of a remote.
        ("remote" | "submodule", "url" | "pushurl")
        | ("branch", "remote" | "pushremote")
        | ("remote", "pushdefault") => {
            let before_path = unquoted.split(['/', '[']).next().unwrap_or_default();
            !before_path.contains("::") && !unquoted.starts_with('-')
        }
        ("core", "worktree") => !value.contains(['"', '\\', '#', ';']) && allows_work_tree(value),
        // With options, even one of git's own commands can start a program.
        ("alias", _) => is_word(value),
        _ => HARMLESS.split_ascii_whitespace().any(|known| {
            let (known_section, known_key) = known.split_once('.').unwrap_or_default();
            known_section == section && (known_key == key || known_key == "*")
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "[core]\n\tbare = false\n\thooksPath = /dev/null\n";

    fn change(added: &str) -> Option<String> {
        sensitive_change(OLD.as_bytes(), format!("{OLD}{added}").as_bytes(), &|path| path == "../inside")
    }

    #[test]
    fn what_everyday_commands_write_is_harmless() {
        for added in [
            "[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/a/b\n",
            "[remote \"up\"]\r\n\turl = https://[::1]/a.git\r\n\tfetch = +refs/heads/*:refs/remotes/up/*\r\n",
            "# a note\n[User]\nName = \"A; B\"\n[alias]\nco = checkout\n[core]\nworktree = ../inside\n",
        ] {
            assert_eq!(change(added), None, "{added}");
        }
    }

    #[test]
    fn no_spelling_hides_a_setting_that_runs_a_program() {
        assert_eq!(change("FSMonitor = x").unwrap(), "core.fsmonitor");
        for added in [
            "[user] [core] fsmonitor = x\n",
            "[user \"a\"] [core \"\"]\nname = x\n",
            "[user]\nname = a \\\n[color]\npager = x\n",
            "[color]\nui\r[core] = x\n",
            "[include]\npath = ../evil\n",
            "[remote \"a\"]\nurl = ext\":\":sh -c x\n",
            "[remote \"a\"]\nuploadpack = x\n",
            "[branch \"a\"]\nremote = ext::sh\n",
            "[alias]\nst = !x\n",
            "[alias]\nr = rebase -x x\n",
            "[filter.a]\nclean = x\n",
            "worktree = /home\n",
        ] {
            assert!(change(added).is_some(), "{added}");
        }
        assert_eq!(sensitive_change(OLD.as_bytes(), b"", &|_| true).unwrap(), "core.hookspath");
    }
}
