//! Ubuntu's Chromium is a snap, which may write neither to hidden folders in the home folder nor to `/tmp`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use toolrack_api::fs::create_private_dir;

/// The script that starts the snap is shorter than this.
const MAX_SCRIPT_BYTES: u64 = 16 << 10;

/// If `browser` is the snap: a folder that it may use. It is a denied path, like the snap's own profile.
pub(crate) fn own_folder(browser: &Path, user_home: Option<&Path>) -> Option<PathBuf> {
    if !is_snap(browser) {
        return None;
    }
    Some(user_home?.join("snap/chromium/common/chromium/toolrack"))
}

fn is_snap(browser: &Path) -> bool {
    if browser.starts_with("/snap") || fs::canonicalize(browser).is_ok_and(|real| real.ends_with("bin/snap")) {
        return true;
    }
    let mut script = String::new();
    let read = File::open(browser).and_then(|file| file.take(MAX_SCRIPT_BYTES).read_to_string(&mut script));
    read.is_ok() && script.contains("/snap/bin/chromium")
}

/// Moves a download from the snap's folder to where tools may read it.
pub(crate) fn move_download(file: &Path, folder: &Path) -> std::io::Result<PathBuf> {
    create_private_dir(folder)?;
    let moved = folder.join(file.file_name().unwrap_or_default());
    // The two folders may be on different disks.
    fs::copy(file, &moved)?;
    fs::remove_file(file)?;
    Ok(moved)
}
