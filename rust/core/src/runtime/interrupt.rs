//! Lets long calls notice Ctrl-C.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Asking the host may mean waiting for its lock, so it is done rarely.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(100);

static IS_INTERRUPTED: OnceLock<fn() -> bool> = OnceLock::new();

thread_local! {
    static LAST_POLL: Cell<Instant> = Cell::new(Instant::now());
    /// That of the call which this thread works for.
    static CANCEL: RefCell<Option<Cancel>> = const { RefCell::new(None) };
}

/// Tells all threads of one call to stop, since only the caller's own can ask the host.
#[derive(Clone, Default)]
pub(crate) struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// That of the call which this thread works for, or a new one.
    pub fn current() -> Self {
        CANCEL.with_borrow(Clone::clone).unwrap_or_default()
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Makes [`check`] read and set this flag on this thread, until the result is dropped.
    pub fn adopt(&self) -> Adopted {
        Adopted(CANCEL.replace(Some(self.clone())))
    }
}

/// Holds the flag that a thread had before.
pub(crate) struct Adopted(Option<Cancel>);

impl Drop for Adopted {
    fn drop(&mut self) {
        CANCEL.set(self.0.take());
    }
}

/// Registers the host's way of telling that the user wants to stop.
pub fn set_poll(is_interrupted: fn() -> bool) {
    IS_INTERRUPTED.get_or_init(|| is_interrupted);
}

/// Fails if the user wants to stop. Cheap enough to call every few microseconds.
pub fn check() -> Result<()> {
    if CANCEL.with_borrow(|cancel| cancel.as_ref().is_some_and(Cancel::is_set)) {
        return Err(Error::Interrupted);
    }
    if rayon::current_thread_index().is_some() || LAST_POLL.get().elapsed() < POLL_INTERVAL {
        return Ok(());
    }
    LAST_POLL.set(Instant::now());
    match IS_INTERRUPTED.get() {
        Some(is_interrupted) if is_interrupted() => {
            Cancel::current().0.store(true, Relaxed);
            Err(Error::Interrupted)
        }
        _ => Ok(()),
    }
}
