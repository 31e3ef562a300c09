//! The usual stores of credentials in the user's home. They are denied to tools and commands by default.

use std::env;
use std::path::{Path, PathBuf};

use crate::sys::slashed;

/// Below home.
const STORES: &[&str] = &[
    // Keys, keyrings and password managers.
    ".ssh",
    ".gnupg",
    ".password-store",
    ".pki/nssdb",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".config/op",
    ".config/sops",
    ".vault-token",
    // Git and its hosts.
    ".netrc",
    "_netrc",
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh/hosts.yml",
    ".config/glab-cli",
    ".config/hub",
    // Clouds, clusters and containers.
    ".aws",
    ".azure",
    ".boto",
    ".s3cfg",
    ".oci",
    ".kube",
    ".fly/config.yml",
    ".docker/config.json",
    ".dockercfg",
    ".config/containers/auth.json",
    ".config/gcloud",
    ".config/doctl",
    ".config/helm/registry",
    ".config/rclone",
    ".config/.wrangler/config",
    ".config/netlify",
    ".local/share/com.vercel.cli",
    ".pulumi/credentials.json",
    ".terraformrc",
    ".terraform.d/credentials.tfrc.json",
    // Package registries.
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".npmrc",
    ".pypirc",
    ".gem/credentials",
    ".local/share/gem/credentials",
    ".composer/auth.json",
    ".config/composer/auth.json",
    ".config/pypoetry/auth.toml",
    ".local/share/uv/credentials",
    ".m2/settings-security.xml",
    // Databases.
    ".pgpass",
    ".my.cnf",
    ".mylogin.cnf",
    // Models and agents.
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".config/github-copilot",
    ".local/share/opencode/auth.json",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".huggingface/token",
    // Histories, which hold whatever was typed.
    ".bash_history",
    ".zsh_history",
    ".zhistory",
    ".sh_history",
    ".history",
    ".python_history",
    ".node_repl_history",
    ".psql_history",
    ".mysql_history",
    ".sqlite_history",
    ".rediscli_history",
    ".local/share/fish/fish_history",
    ".local/share/atuin",
    ".local/share/powershell/PSReadLine",
    // Browsers and mail, with their cookies and passwords.
    ".mozilla",
    ".librewolf",
    ".thunderbird",
    ".config/mozilla",
    ".config/google-chrome",
    ".config/google-chrome-beta",
    ".config/chromium",
    ".config/BraveSoftware",
    ".config/microsoft-edge",
    ".config/opera",
    ".config/vivaldi",
    "snap/firefox/common/.mozilla",
    "snap/chromium/common/chromium",
    ".var/app/org.mozilla.firefox",
    ".var/app/org.chromium.Chromium",
    ".var/app/com.google.Chrome",
    ".var/app/com.brave.Browser",
];

const STORES_ON_MACOS: &[&str] = &[
    ".zsh_sessions",
    ".bash_sessions",
    "Library/Keychains",
    "Library/Cookies",
    "Library/Safari",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Chromium",
    "Library/Application Support/Firefox",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Microsoft Edge",
];

const STORES_ON_WINDOWS: &[&str] = &[
    "AppData/Roaming/gcloud",
    "AppData/Roaming/GitHub CLI/hosts.yml",
    "AppData/Roaming/Microsoft/Credentials",
    "AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine",
    "AppData/Roaming/Mozilla",
    "AppData/Local/Google/Chrome/User Data",
    "AppData/Local/Microsoft/Edge/User Data",
    "AppData/Local/BraveSoftware",
];

/// Settings that builds need, and that only sometimes hold a password. They are denied if they seem to.
const SETTINGS: [&str; 8] = [
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".bundle/config",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".nuget/NuGet/NuGet.Config",
];

/// A variable that moves something, and where that is below home otherwise.
const MOVED_BY: [(&str, &str); 18] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_CACHE_HOME", ".cache"),
    ("CARGO_HOME", ".cargo"),
    ("GNUPGHOME", ".gnupg"),
    ("DOCKER_CONFIG", ".docker"),
    ("GH_CONFIG_DIR", ".config/gh"),
    ("CLOUDSDK_CONFIG", ".config/gcloud"),
    ("AZURE_CONFIG_DIR", ".azure"),
    ("HF_HOME", ".cache/huggingface"),
    ("CODEX_HOME", ".codex"),
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("KUBECONFIG", ".kube"),
    ("NETRC", ".netrc"),
    ("PGPASSFILE", ".pgpass"),
    ("HISTFILE", ".bash_history"),
    ("AWS_SHARED_CREDENTIALS_FILE", ".aws"),
    ("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud"),
];

const CREDENTIAL_WORDS: [&str; 7] = ["passw", "passphrase", "token", "secret", "_auth", "authident", "key"];

/// Whether a line of a package manager's settings seems to hold a credential.
pub fn holds_credential(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    has_user_in_url(&line) || CREDENTIAL_WORDS.iter().any(|word| line.contains(word))
}

fn has_user_in_url(line: &str) -> bool {
    line.split("://").skip(1).any(|after_scheme| {
        let authority = after_scheme.split('/').next().unwrap_or_default();
        authority.contains('@')
    })
}

/// The deny patterns for this user.
pub(super) fn patterns(home: Option<&Path>) -> Vec<String> {
    let mut stores = STORES.to_vec();
    if cfg!(target_os = "macos") {
        stores.extend(STORES_ON_MACOS);
    }
    if cfg!(windows) {
        stores.extend(STORES_ON_WINDOWS);
    }
    for name in SETTINGS {
        let bytes = home.and_then(|home| std::fs::read(home.join(name)).ok()).unwrap_or_default();
        if String::from_utf8_lossy(&bytes).lines().any(holds_credential) {
            stores.push(name);
        }
    }

    let mut patterns: Vec<String> = stores.iter().map(|store| format!("~/{store}")).collect();
    for (variable, usual) in MOVED_BY {
        let Some(value) = env::var_os(variable) else { continue };
        // A history is often sent to /dev/null.
        let is_usable = |path: &PathBuf| path.is_absolute() && !path.starts_with("/dev");
        for moved in env::split_paths(&value).filter(is_usable) {
            for rest in stores.iter().filter_map(|store| Path::new(store).strip_prefix(usual).ok()) {
                let path = super::joined(&moved, rest);
                if home.is_none_or(|home| path != super::joined(&home.join(usual), rest)) {
                    patterns.push(globset::escape(&slashed(&path)));
                }
            }
        }
    }
    patterns
}
