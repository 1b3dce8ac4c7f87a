//! The one gateway to threads.
//!
//! A rayon pool hangs in a forked child, whose copy of it has no threads. So the pool is tagged
//! with its process id and reached through an atomic, which a fork cannot leave locked.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::time::{Duration, Instant};

use crate::runtime::interrupt::{self, Cancel, POLL_INTERVAL};
use crate::{Error, Result};

/// Work that pays for waking a thread, in pixels of the plain recolouring pass (about 100 us).
const WORK_PER_THREAD: usize = 128 * 1024;
/// Work that may keep the caller waiting noticeably. Watching for Ctrl-C costs a second wake-up.
const LONG_WORK: usize = 8 * 1024 * 1024;

/// The caller waits this long for the last tasks before it sleeps, as waking takes about as long.
const PATIENCE: Duration = Duration::from_micros(50);

static THREADS: AtomicUsize = AtomicUsize::new(0);
static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());

/// Sets how many threads one call may use, the caller's included; 0 means one per core.
pub fn set_num_threads(count: usize) {
    THREADS.store(count, Relaxed);
}

/// How many threads one call may use.
pub fn num_threads() -> usize {
    if THREADS.load(Relaxed) == 0 {
        set_num_threads(std::thread::available_parallelism().map_or(1, NonZero::get));
    }
    THREADS.load(Relaxed)
}

/// How many threads [`map`] finds worth waking for so much `work`.
pub fn threads_for(work: usize) -> usize {
    num_threads().min(work / WORK_PER_THREAD).max(1)
}

/// Runs `job` on each task and returns the results in order, or the first task's error.
///
/// `work` is the cost of all tasks together, in pixels of the plain recolouring pass (a little
/// under a nanosecond each); it decides how many threads are worth waking. Size tasks from the
/// data alone, so that results do not depend on the threads. Calls may nest, and notice Ctrl-C
/// between tasks.
pub fn map<T: Send, R: Send>(
    tasks: impl IntoIterator<Item = T, IntoIter: Send>,
    work: usize,
    job: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let run = |task| interrupt::check().and_then(|()| job(task));
    let tasks = tasks.into_iter();
    let most_tasks = tasks.size_hint().1.unwrap_or(usize::MAX);
    let threads = threads_for(work).min(most_tasks);
    let Some(pool) = (threads > 1).then(Pool::current).flatten() else {
        return tasks.map(run).collect();
    };

    let queue = Mutex::new(tasks.enumerate());
    let results = Mutex::new(Vec::new());
    let failed = AtomicBool::new(false);
    let cancel = Cancel::current();
    let _adopted = cancel.adopt();
    pool.share(threads - 1, work >= LONG_WORK, &|| {
        let _adopted = cancel.adopt();
        let mut own = Vec::new();
        while !failed.load(Relaxed) {
            let Some((index, task)) = queue.lock().unwrap().next() else {
                break;
            };
            let result = run(task);
            if result.is_err() {
                failed.store(true, Relaxed);
            }
            own.push((index, result));
        }
        results.lock().unwrap().append(&mut own);
    });
    if cancel.is_set() {
        return Err(Error::Interrupted);
    }
    let mut results = results.into_inner().unwrap();
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

struct Pool {
    process: u32,
    workers: rayon::ThreadPool,
    idle: AtomicUsize,
}

impl Pool {
    /// This process's pool, or `None` if the system grants no threads.
    fn current() -> Option<&'static Self> {
        let process = std::process::id();
        let size = num_threads().saturating_sub(1).max(1);
        let stored = POOL.load(Acquire);
        // SAFETY: `POOL` is null or comes from `Box::leak` below, and pools are never freed.
        match unsafe { stored.as_ref() } {
            Some(pool) if pool.process == process && pool.workers.current_num_threads() >= size => {
                Some(pool)
            }
            _ => {
                let workers = rayon::ThreadPoolBuilder::new()
                    .num_threads(size)
                    .thread_name(|index| format!("stainrs-{index}"))
                    .build()
                    .ok()?;
                let idle = AtomicUsize::new(size);
                // The pool that this replaces is leaked: dropping an inherited one would hang.
                let pool = Box::leak(Box::new(Self { process, workers, idle }));
                POOL.store(pool, Release);
                Some(pool)
            }
        }
    }

    /// Runs `work` on this thread and on up to `wanted` workers.
    ///
    /// Only idle workers are asked, so a call never waits behind another caller's job.
    fn share(&self, wanted: usize, is_long: bool, work: &(dyn Fn() + Sync)) {
        let claim = || self.idle.try_update(Relaxed, Relaxed, |idle| idle.checked_sub(1));
        self.workers.in_place_scope(|scope| {
            // Nothing is sent: the channel closes when the last worker is done.
            let (busy, done) = mpsc::sync_channel::<()>(0);
            for _ in (0..wanted).take_while(|_| claim().is_ok()) {
                let busy = busy.clone();
                scope.spawn(move |_| {
                    // A panic must not cost all later calls their worker.
                    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
                    self.idle.fetch_add(1, Relaxed);
                    drop(busy);
                    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause));
                });
            }
            drop(busy);
            work();
            let finished = Instant::now();
            while done.try_recv() == Err(TryRecvError::Empty) && finished.elapsed() < PATIENCE {
                std::hint::spin_loop();
            }
            // The caller goes on watching for Ctrl-C, which `check` passes on to the workers.
            while is_long
                && rayon::current_thread_index().is_none()
                && done.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout)
                && interrupt::check().is_ok()
            {}
        });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::thread;

    use super::*;

    const MUCH: usize = 100 * WORK_PER_THREAD;

    #[test]
    fn results_keep_their_order_through_nested_calls() {
        let row = |row: usize| map(0..20, MUCH, |column| Ok(20 * row + column));
        assert_eq!(map(0..50, MUCH, row).unwrap().concat(), Vec::from_iter(0..1000));
    }

    #[test]
    fn the_first_failing_task_gives_the_error() {
        let job = |task: usize| if task < 300 { Ok(task) } else { Err(Error::Memory(task)) };
        assert_eq!(map(0..1000, MUCH, job), Err(Error::Memory(300)));
    }

    #[test]
    fn little_work_stays_on_the_calling_thread() {
        let threads = map(0..100, WORK_PER_THREAD, |_| Ok(thread::current().id())).unwrap();
        assert_eq!(HashSet::from_iter(threads), HashSet::from([thread::current().id()]));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_leaves_the_workers_free() {
        let pool = Pool {
            process: std::process::id(),
            workers: rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap(),
            idle: AtomicUsize::new(1),
        };
        let share = || pool.share(1, false, &|| panic!("a bug"));
        assert!(panic::catch_unwind(AssertUnwindSafe(share)).is_err());
        let threads = Mutex::new(HashSet::new());
        pool.share(1, false, &|| _ = threads.lock().unwrap().insert(thread::current().id()));
        assert_eq!(threads.into_inner().unwrap().len(), 2);
    }
}
