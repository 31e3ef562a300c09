//! Looking at sorted files on all cores, and stopping once the first ones have given enough.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use toolrack_api::fs::Found;
use toolrack_api::{Cancel, Result};

/// Starting a thread costs about as much as searching this many small files.
const FILES_PER_THREAD: usize = 16;
const MAX_THREADS: usize = 12;
/// Asking reads several files.
static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// The files for which a worker counts anything, in order, with their counts.
///
/// Files are handed out in order and each one begun is finished, so an early stop leaves no gap.
pub(crate) fn in_order<'a, W: FnMut(&Found) -> usize>(
    files: &'a [Found],
    enough: usize,
    cancel: &Cancel,
    worker: impl Fn() -> W + Sync,
) -> Result<Vec<(&'a Found, usize)>> {
    let (next, total) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let (mut count, mut hits) = (worker(), Vec::new());
        while total.load(Relaxed) < enough && !cancel.is_abandoned() {
            let index = next.fetch_add(1, Relaxed);
            let Some(file) = files.get(index) else { break };
            let found = count(file);
            if found > 0 {
                total.fetch_add(found, Relaxed);
                hits.push((index, found));
            }
        }
        hits
    };
    let threads = if files.len() <= FILES_PER_THREAD {
        1
    } else {
        CORES.min(MAX_THREADS).min(files.len().div_ceil(FILES_PER_THREAD))
    };
    let mut hits = std::thread::scope(|scope| {
        // If no thread can be started, this one does all the work.
        let helpers: Vec<_> =
            (1..threads).filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let mut hits = work();
        for helper in helpers {
            hits.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        hits
    });
    cancel.check()?;
    hits.sort_unstable();
    Ok(hits.into_iter().map(|(index, count)| (&files[index], count)).collect())
}
