//! Parsing many files on all cores.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use toolrack_api::{Cancel, Result};

/// What has been parsed by then is better than a timeout.
const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_THREADS: usize = 8;
/// Starting a thread costs about as much as parsing a small file.
const ITEMS_PER_THREAD: usize = 4;

/// The results of `work`, in the order of `items`. An item has none if `work` gave none, or time ran out.
pub(crate) fn map_all<T: Sync, R: Send>(
    items: &[T],
    cancel: &Cancel,
    work: impl Fn(&T) -> Option<R> + Sync,
) -> Result<Vec<R>> {
    let started = Instant::now();
    let next = AtomicUsize::new(0);
    let work_through = || {
        let mut results = Vec::new();
        while started.elapsed() < TIMEOUT && !cancel.is_abandoned() {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else { break };
            results.extend(work(item).map(|result| (index, result)));
        }
        results
    };

    let cores = thread::available_parallelism().map_or(1, usize::from);
    let thread_count = cores.min(MAX_THREADS).min(items.len() / ITEMS_PER_THREAD);
    let mut results = thread::scope(|scope| {
        let start = |_| thread::Builder::new().spawn_scoped(scope, work_through).ok();
        let workers: Vec<_> = (1..thread_count).filter_map(start).collect();
        let mut results = work_through();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    cancel.check()?;
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
