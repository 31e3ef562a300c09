//! The user's settings of git and package managers, which commands get without their credentials.

use std::fs;
use std::path::{Path, PathBuf};

use toolrack_fs::Listings;
use toolrack_fs::text::Document;

use super::credentials::{clean_lines, clean_xml, differs_only_in_plain_comments};
use super::{Followed, locate};

const OF_GIT: [&str; 2] = [".gitconfig", ".config/git/config"];
const OF_PACKAGE_MANAGERS: &str = ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pip/pip.conf .pip/pip.conf \
    .config/uv/uv.toml .config/pypoetry/config.toml .condarc .cargo/config.toml .cargo/config .config/go/env \
    .m2/settings.xml .gradle/gradle.properties .bundle/config .gemrc .nuget/NuGet/NuGet.Config .config/mise/config.toml";
/// Lists of patterns, which hold no credential.
const OF_GIT_AS_THEY_ARE: [&str; 2] = [".config/git/ignore", ".config/git/attributes"];

/// The keys whose values are other files that the program reads.
const KEYS_OF_FILES: [&str; 9] =
    ["excludesfile", "attributesfile", "template", "templatedir", "hookspath", "cafile", "cainfo", "sslcainfo", "cert"];
const MAX_FILES: usize = 256;
const MAX_BYTES: u64 = 1 << 20;

/// A file that commands may read.
pub(crate) struct SettingsFile {
    pub place: Followed,
    /// Its text without the credentials. `None` for a file that settings only name, which is shown as it is.
    pub cleaned: Option<Cleaned>,
}

pub(crate) struct Cleaned {
    pub text: String,
    /// Something had to be taken out, so the file itself cannot be shown.
    pub differs: bool,
}

/// Those that exist now, among the usual ones and `more`. A file that `is_writable` by commands leads to no others.
pub(crate) fn find(
    home: &Path,
    more: &[PathBuf],
    listings: &mut Listings,
    is_writable: &dyn Fn(&Path) -> bool,
) -> Vec<SettingsFile> {
    let names = OF_GIT.into_iter().chain(OF_PACKAGE_MANAGERS.split_ascii_whitespace());
    let mut pending: Vec<PathBuf> = names.map(|name| locate(name, home)).collect();
    pending.retain(|path| listings.may_exist(path));
    pending.extend_from_slice(more);
    let mut named: Vec<PathBuf> = OF_GIT_AS_THEY_ARE.map(|name| locate(name, home)).into();
    named.retain(|path| listings.may_exist(path));

    let mut files: Vec<SettingsFile> = Vec::new();
    while let Some(path) = pending.pop()
        && files.len() < MAX_FILES
    {
        let Some(place) = Followed::from(&path).filter(|place| place.real.is_file()) else { continue };
        let cleaned = clean(&place.real, &path);
        let is_users_own = !is_writable(&place.real) && !place.passes_through(is_writable);
        for (key, value) in cleaned.text.lines().filter(|_| is_users_own).filter_map(|line| line.split_once('=')) {
            let key = key.trim().to_ascii_lowercase();
            // This is how git includes another file.
            if key == "path" {
                pending.push(path_of(value, &path, home));
            } else if KEYS_OF_FILES.contains(&key.as_str()) {
                named.push(path_of(value, &path, home));
            }
        }
        files.push(SettingsFile { place, cleaned: Some(cleaned) });
    }

    for place in named.iter().filter_map(|path| Followed::from(path)) {
        files.push(SettingsFile { place, cleaned: None });
    }
    files
}

/// The text of the package managers' settings, without credentials.
pub(crate) fn of_package_managers(home: &Path) -> String {
    let mut all = String::new();
    for name in OF_PACKAGE_MANAGERS.split_ascii_whitespace() {
        let path = locate(name, home);
        all += &clean(&path, &path).text;
    }
    all
}

/// A file that cannot be understood reads as empty.
fn clean(real: &Path, named: &Path) -> Cleaned {
    let is_usable = real.metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_BYTES);
    let bytes = if is_usable { fs::read(real).ok() } else { None };
    let Some(document) = bytes.as_deref().and_then(|bytes| Document::parse(bytes, None).ok()) else {
        return Cleaned { text: String::new(), differs: true };
    };

    let original = document.text();
    let is_xml = named.ends_with("settings.xml") || named.ends_with("NuGet.Config");
    let text = if is_xml { clean_xml(original) } else { clean_lines(original) };
    Cleaned { differs: !differs_only_in_plain_comments(original, &text), text }
}

fn path_of(value: &str, settings_file: &Path, home: &Path) -> PathBuf {
    let value = value.trim().trim_matches(['"', '\'']);
    match value.strip_prefix("~/") {
        Some(rest) => home.join(rest),
        None => settings_file.with_file_name(value),
    }
}
