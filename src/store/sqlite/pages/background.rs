//! A thread that writes buffers out, so that the thread that orders the rows does not wait for the kernel.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use crate::base::error::{Error, Result};

const QUEUE_LENGTH: usize = 2;

/// The writing thread. Each buffer comes with a `T` that says what to do with it.
pub struct Background<T> {
    jobs: Option<SyncSender<(T, Vec<u8>)>>,
    emptied: Receiver<Vec<u8>>,
    thread: Option<JoinHandle<Result<()>>>,
    outcome: Result<()>,
}

impl<T: Send + 'static> Background<T> {
    pub fn start(mut write: impl FnMut(T, &[u8]) -> Result<()> + Send + 'static) -> Result<Self> {
        let (jobs, queue) = sync_channel::<(T, Vec<u8>)>(QUEUE_LENGTH);
        let (give_back, emptied) = sync_channel(QUEUE_LENGTH);
        let thread = thread::Builder::new()
            .name("denest-writer".into())
            .spawn(move || {
                for (job, mut bytes) in queue {
                    write(job, &bytes)?;
                    bytes.clear();
                    // With enough spares waiting, this one is freed.
                    let _ = give_back.try_send(bytes);
                }
                Ok(())
            })?;
        Ok(Self {
            jobs: Some(jobs),
            emptied,
            thread: Some(thread),
            outcome: Ok(()),
        })
    }

    /// Fails if an earlier write has.
    pub fn send(&mut self, job: T, bytes: Vec<u8>) -> Result<()> {
        if self
            .jobs
            .as_ref()
            .is_some_and(|jobs| jobs.send((job, bytes)).is_ok())
        {
            return Ok(());
        }
        self.finish()?;
        Err(Error::internal("a buffer came after the last write"))
    }

    /// An empty buffer; a used one if possible, which spares the page faults of fresh memory.
    pub fn spare(&self) -> Vec<u8> {
        self.emptied.try_recv().unwrap_or_default()
    }
}

impl<T> Background<T> {
    /// Waits for every write.
    pub fn finish(&mut self) -> Result<()> {
        self.jobs = None;
        if let Some(thread) = self.thread.take() {
            self.outcome = thread
                .join()
                .unwrap_or_else(|_| Err(Error::internal("the writing thread has stopped")));
        }
        self.outcome.clone()
    }
}

impl<T> Drop for Background<T> {
    /// The file must be closed before its owner removes it.
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
