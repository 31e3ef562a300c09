//! A move or a copy, as `file_ops` and `atomic_ops` both make it.

use toolrack_api::fs::Kind;
use toolrack_api::fs::journal::Changes;
use toolrack_api::{Context, Place, Plan, Result, bail};

#[derive(Clone)]
pub(super) struct Transfer {
    pub source: Place,
    pub destination: Place,
    pub keeps_source: bool,
    pub overwrite: bool,
}

impl Transfer {
    /// A copy follows a link and a move takes the link itself, as `cp` and `mv` do.
    pub fn new(cx: &Context, source: &str, destination: &str, keeps_source: bool, overwrite: bool) -> Result<Self> {
        let scope = cx.scope();
        let source = if keeps_source { scope.resolve(source)? } else { scope.resolve_entry(source)? };
        let is_folder = |place: &Place| place.kind() == Some(Kind::Directory);
        let goes_inside =
            destination.ends_with('/') && (!is_folder(&source) || is_folder(&scope.resolve(destination)?));
        let name = source.path().file_name().filter(|_| goes_inside);
        let destination =
            scope.resolve_target(&format!("{destination}{}", name.unwrap_or_default().to_string_lossy()))?;
        if source.kind() == Some(Kind::Symlink)
            && scope.resolve(&source.path().to_string_lossy()).is_ok_and(|target| target.path() == destination.path())
        {
            bail!(InvalidArguments, "{source} is a link to {destination}, which moving it there would destroy");
        }
        Ok(Self { source, destination, keeps_source, overwrite })
    }

    /// Names all that a folder holds, at both ends, so that no denied path can be carried to where it is allowed.
    pub async fn plan<T: Send + 'static>(&self, prepared: T, cx: &Context) -> Result<Plan<T>> {
        let Self { source, destination, keeps_source, overwrite } = self.clone();
        cx.with_files(move |files| {
            let mut to = files.contents(&source, &destination)?;
            if overwrite {
                to.extend(files.contents(&destination, &destination)?);
            }
            let from = files.contents(&source, &source)?;
            let (from, plan) = ([source].into_iter().chain(from), Plan::new(prepared));
            Ok(if keeps_source { plan.reads(from) } else { plan.writes(from) }.writes([destination]).writes(to))
        })
        .await
    }

    pub fn describe(&self, changes: &mut Changes) -> Result<()> {
        self.move_or_copy(changes)?;
        crate::editing::notebook::keep_notebooks_valid(changes)
    }

    fn move_or_copy(&self, changes: &mut Changes) -> Result<()> {
        let (Self { source, destination, .. }, from, to) = (self, self.source.path(), self.destination.path());
        match (changes.kind(from)?, changes.kind(to)?) {
            (None, _) | (_, None) => {}
            _ if from == to && self.overwrite => bail!(InvalidArguments, "source and destination are the same"),
            (Some(kind), Some(Kind::Directory)) if kind != Kind::Directory => {
                bail!(Conflict, "{destination} is a folder; end destination with / to put {source} inside it")
            }
            (_, Some(Kind::Directory)) if !self.overwrite => {
                bail!(
                    Conflict,
                    "the folder {destination} already exists; end destination with / to put {source} inside it"
                )
            }
            _ if !self.overwrite => {
                bail!(Conflict, "{destination} already exists; file_ops replaces it if overwrite is set")
            }
            _ if from.starts_with(to) => {
                bail!(InvalidArguments, "{destination} holds the source, so it cannot be replaced by it")
            }
            (Some(Kind::File), Some(Kind::File)) if self.keeps_source => return changes.install(from, to),
            _ => changes.remove(to)?,
        }
        if self.keeps_source { changes.copy(from, to) } else { changes.rename(from, to) }
    }
}
