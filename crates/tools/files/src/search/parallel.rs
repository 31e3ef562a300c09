//! Looking at sorted files on all cores, and stopping once the first ones have given enough.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use tokio::sync::Semaphore;
use toolrack_api::fs::{Files, Found};
use toolrack_api::{Cancel, Context, Result};

/// Starting a thread costs about as much as searching this many small files.
const FILES_PER_THREAD: usize = 16;
const MAX_THREADS: usize = 12;
/// Kept, because asking the system reads several files.
static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
static TURNS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new((*CORES * 2).clamp(4, 8)));

/// Runs a search off the async threads. Only a few run at once: more would be no faster, and would hold up other calls.
pub(crate) async fn in_turn<T: Send + 'static>(
    cx: &Context,
    search: impl FnOnce(&Files) -> Result<T> + Send + 'static,
) -> Result<T> {
    let turn = TURNS.acquire().await;
    cx.with_files(move |files| {
        let _turn = turn;
        search(files)
    })
    .await
}

/// A file that has matches.
pub(crate) struct Hit<'a> {
    pub file: &'a Found,
    pub count: usize,
    /// Its place among the files searched.
    index: usize,
}

pub(crate) struct Counted<'a> {
    /// In the order of the files.
    pub hits: Vec<Hit<'a>>,
    /// How many files could not be searched.
    pub failed_files: usize,
}

/// Counts matches in `files` until there are `enough` in all.
///
/// Each thread calls `new_counter` once. A counter gives the matches in one file, or `None` if it cannot search it.
pub(crate) fn count_in_parallel<'a, C: FnMut(&Found) -> Option<usize>>(
    files: &'a [Found],
    enough: usize,
    cancel: &Cancel,
    new_counter: impl Fn() -> C + Sync,
) -> Result<Counted<'a>> {
    let progress = Progress::default();
    let work = || progress.work_through(files, enough, cancel, new_counter());

    let mut hits = thread::scope(|scope| {
        let mut workers = Vec::new();
        for _ in 1..thread_count(files.len()) {
            // If no thread can be started, this one does all the work.
            if let Ok(worker) = thread::Builder::new().spawn_scoped(scope, work) {
                workers.push(worker);
            }
        }

        let mut hits = work();
        for worker in workers {
            match worker.join() {
                Ok(more) => hits.extend(more),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        hits
    });
    cancel.check()?;

    hits.sort_unstable_by_key(|hit| hit.index);
    Ok(Counted { hits, failed_files: progress.failed_files.into_inner() })
}

fn thread_count(file_count: usize) -> usize {
    // While searches queue, the cores are busy as it is.
    if file_count <= FILES_PER_THREAD || TURNS.available_permits() == 0 {
        return 1;
    }
    file_count.div_ceil(FILES_PER_THREAD).min(*CORES).min(MAX_THREADS)
}

/// What the threads share.
#[derive(Default)]
struct Progress {
    next_index: AtomicUsize,
    matches: AtomicUsize,
    failed_files: AtomicUsize,
}

impl Progress {
    /// Files are handed out in order and each one begun is finished, so an early stop leaves no gap.
    fn work_through<'a>(
        &self,
        files: &'a [Found],
        enough: usize,
        cancel: &Cancel,
        mut count_matches: impl FnMut(&Found) -> Option<usize>,
    ) -> Vec<Hit<'a>> {
        let mut hits = Vec::new();
        while self.matches.load(Relaxed) < enough && !cancel.is_abandoned() {
            let index = self.next_index.fetch_add(1, Relaxed);
            let Some(file) = files.get(index) else { break };
            match count_matches(file) {
                Some(0) => {}
                Some(count) => {
                    self.matches.fetch_add(count, Relaxed);
                    hits.push(Hit { file, count, index });
                }
                None => {
                    self.failed_files.fetch_add(1, Relaxed);
                }
            }
        }
        hits
    }
}
