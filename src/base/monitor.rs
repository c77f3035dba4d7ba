//! Lets another thread watch long work, and cancel it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::base::error::{Error, Result};
use crate::base::parallel::locked;

/// A handle on running work. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    cancelled: Arc<AtomicBool>,
    state: Arc<MonitorState>,
}

#[derive(Debug, Default)]
struct MonitorState {
    phase: Mutex<Phase>,
    done: AtomicU64,
    microseconds_waited: AtomicU64,
}

/// A stretch of work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Phase {
    /// What is being done, such as "reading" or "indexing".
    pub name: &'static str,
    /// Whether progress counts bytes of input, as opposed to rows or documents.
    pub in_bytes: bool,
    /// How much there is to do, if that is known.
    pub total: Option<u64>,
}

impl Monitor {
    /// Setting this flag makes the work roll back and fail as interrupted.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.cancelled)
    }

    /// The current phase, and how much of it is done.
    pub fn progress(&self) -> (Phase, u64) {
        (*locked(&self.state.phase), self.state.done.load(Relaxed))
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            Err(Error::interrupted())
        } else {
            Ok(())
        }
    }

    /// Sleeps a moment, unless the work is cancelled or has waited `limit` in all. Returns whether it did.
    pub(crate) fn pause_for_lock(&self, limit: Duration) -> bool {
        let waited = Duration::from_micros(self.state.microseconds_waited.load(Relaxed));
        if waited >= limit || self.is_cancelled() {
            return false;
        }
        let start = Instant::now();
        std::thread::sleep(Duration::from_millis(10));
        self.state
            .microseconds_waited
            .fetch_add(start.elapsed().as_micros() as u64, Relaxed);
        true
    }

    pub(crate) fn restart_waiting(&self) {
        self.state.microseconds_waited.store(0, Relaxed);
    }

    pub(crate) fn begin(&self, name: &'static str, total: Option<u64>) {
        self.enter(Phase {
            name,
            in_bytes: false,
            total,
        });
    }

    pub(crate) fn begin_reading(&self, name: &'static str, total: Option<u64>) {
        self.enter(Phase {
            name,
            in_bytes: true,
            total,
        });
    }

    /// Goes back to what `progress` gave before another phase came between.
    pub(crate) fn resume(&self, (phase, done): (Phase, u64)) {
        self.enter(phase);
        self.advance(done);
    }

    fn enter(&self, phase: Phase) {
        *locked(&self.state.phase) = phase;
        self.state.done.store(0, Relaxed);
    }

    pub(crate) fn advance(&self, amount: u64) {
        self.state.done.fetch_add(amount, Relaxed);
    }
}
