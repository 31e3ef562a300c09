//! `upload`: giving files to a file input.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout};
use toolrack_api::{Place, Result, bail};

use crate::cdp::dom::{NodeHandle, SetFileInputFiles};
use crate::click::Click;
use crate::element::Target;
use crate::page::Page;
use crate::tab::FileChooser;

/// How long after a click the page may take to ask for a file.
const FILE_CHOOSER_TIMEOUT: Duration = Duration::from_secs(2);

impl Page<'_> {
    /// The target is a file input, or whatever opens the chooser for one.
    pub async fn upload(&self, target: &Target, uploads: &[Place], deadline: Instant) -> Result<()> {
        let files: Vec<String> = uploads.iter().map(|place| place.path().to_string_lossy().into_owned()).collect();

        let element = self.wait_for_element(target, deadline).await?;
        if self.call_helper_on(&element, "isFileInput", json!([])).await?.is_true() {
            let node = NodeHandle::ObjectId(&element.object_id);
            self.act(self.call_in(&element.session, SetFileInputFiles { files: &files, node })).await?;
            return Ok(());
        }

        let chooser = self.open_file_chooser(target, deadline).await?;
        if files.len() > 1 && chooser.takes_only_one {
            bail!(InvalidArguments, "{target} takes only one file");
        }
        let node = NodeHandle::BackendNodeId(chooser.backend_node_id);
        self.act(self.call_in(&chooser.session, SetFileInputFiles { files: &files, node })).await?;
        Ok(())
    }

    async fn open_file_chooser(&self, target: &Target, deadline: Instant) -> Result<FileChooser> {
        self.click_element(target, Click::PLAIN, deadline).await?;
        let _ = timeout(FILE_CHOOSER_TIMEOUT, self.wait_until(|tab, _| tab.file_chooser.is_some())).await;
        self.ensure_usable()?;

        let Some(chooser) = self.read_tab(|tab| tab.file_chooser.clone()) else {
            bail!(InvalidArguments, "{target} was clicked, but asked for no file");
        };
        self.update_tab(|tab| tab.file_chooser = None);
        Ok(chooser)
    }
}
