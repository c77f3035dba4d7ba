//! One ordered parallel map. Producing and consuming stay on the caller's thread, so neither need be `Send`.
//!
//! The caller's thread also works on items while it would wait. With more threads than cores, the system would
//! keep moving them away from their caches.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::base::error::{Error, Result};

/// The bytes of the items under way, past which no more are started. One huge item is thus worked on alone.
const MOST_BYTES: usize = 16 << 20;

/// The number of threads to use when the caller names none.
pub fn thread_count(asked: Option<NonZeroUsize>) -> usize {
    asked
        .or_else(|| thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get)
}

/// Locks a mutex even if a thread has panicked with it, since that panic is passed on anyway.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes an item and its size in bytes.
pub type Submit<'a, I> = dyn FnMut(I, usize) -> Result<()> + 'a;

/// Runs `work` on each item that `produce` submits, and `consume` on the results in the same order.
/// Each thread has a state of its own from `start`, and these are returned.
///
/// If `produce` fails, what it submitted before is consumed first, so that the earliest error is the one reported.
pub fn map_in_order<S: Send, I: Send, O: Send>(
    threads: usize,
    start: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, I) -> O + Sync,
    produce: impl FnOnce(&mut Submit<I>) -> Result<()>,
    mut consume: impl FnMut(O) -> Result<()>,
) -> Result<Vec<S>> {
    if threads == 1 {
        let mut state = start();
        produce(&mut |item, _| consume(work(&mut state, item)))?;
        return Ok(vec![state]);
    }
    let (tasks, queue) = channel::<Task<I, O>>();
    let queue = Mutex::new(queue);
    let run_worker = || {
        let mut state = start();
        loop {
            let task = locked(&queue).recv();
            let Ok((item, reply)) = task else {
                return state;
            };
            // Nobody waits for the reply once the map has failed.
            let _ = reply.send(work(&mut state, item));
        }
    };
    let mut own_state = None;
    // A worker that has the lock has found no item, or seldom is just taking one. The caller then only waits.
    let mut help = || {
        let task = queue.try_lock().ok().and_then(|own| own.try_recv().ok());
        task.map(|(item, reply)| reply.send(work(own_state.get_or_insert_with(&start), item)))
            .is_some()
    };
    let mut states = thread::scope(|scope| {
        let mut workers = Vec::new();
        let mut pending = Pending {
            tasks,
            replies: VecDeque::new(),
            bytes: 0,
        };
        let produced = produce(&mut |item, bytes| {
            if workers.len() + 1 < threads && !pending.replies.is_empty() {
                workers.push(scope.spawn(run_worker));
            }
            pending.submit(item, bytes)?;
            while pending.replies.len() > 3 * threads || pending.bytes > MOST_BYTES {
                pending.consume_oldest(&mut help, &mut consume)?;
            }
            Ok(())
        });
        let mut consumed = Ok(());
        while consumed.is_ok() && !pending.replies.is_empty() {
            consumed = pending.consume_oldest(&mut help, &mut consume);
        }
        drop(pending);
        let mut states = Vec::new();
        for worker in workers {
            match worker.join() {
                Ok(state) => states.push(state),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        consumed.and(produced).map(|()| states)
    })?;
    states.extend(own_state);
    Ok(states)
}

/// For work that mostly waits for a disk or a network.
pub fn map_waiting<I: Send, O: Send>(
    items: Vec<I>,
    work: impl Fn(I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    map_all(items.len().clamp(1, 8), items, work)
}

/// The results of `work` on each item, in order.
pub fn map_all<I: Send, O: Send>(
    threads: usize,
    items: Vec<I>,
    work: impl Fn(I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    let mut results = Vec::new();
    map_in_order(
        threads,
        || (),
        |(), item| work(item),
        |submit| items.into_iter().try_for_each(|item| submit(item, 0)),
        |result| result.map(|result| results.push(result)),
    )?;
    Ok(results)
}

type Task<I, O> = (I, SyncSender<O>);

struct Pending<I, O> {
    tasks: Sender<Task<I, O>>,
    replies: VecDeque<(Receiver<O>, usize)>,
    bytes: usize,
}

impl<I, O> Pending<I, O> {
    fn submit(&mut self, item: I, bytes: usize) -> Result<()> {
        let (reply, result) = sync_channel(1);
        self.tasks
            .send((item, reply))
            .map_err(|_| Error::internal("the workers have stopped"))?;
        self.replies.push_back((result, bytes));
        self.bytes += bytes;
        Ok(())
    }

    /// `help` works on an item, unless it finds none. After a failure nothing more is consumed.
    fn consume_oldest(
        &mut self,
        help: &mut impl FnMut() -> bool,
        consume: &mut impl FnMut(O) -> Result<()>,
    ) -> Result<()> {
        let Some((reply, bytes)) = self.replies.pop_front() else {
            return Ok(());
        };
        self.bytes -= bytes;
        let result = loop {
            match reply.try_recv() {
                Ok(result) => break Ok(result),
                Err(_) if help() => {}
                Err(_) => break reply.recv(),
            }
        };
        let consumed = result
            .map_err(|_| Error::internal("a worker has stopped"))
            .and_then(consume);
        if consumed.is_err() {
            self.replies.clear();
        }
        consumed
    }
}

/// Buffers that are done with. Using them again spares the page faults of fresh memory.
pub struct Spares<T>(Mutex<Vec<T>>);

impl<T: Default> Spares<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn take(&self) -> T {
        locked(&self.0).pop().unwrap_or_default()
    }

    pub fn give(&self, spare: T) {
        locked(&self.0).push(spare);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_and_every_item_is_worked_on_once() {
        for threads in [1, 2, 7] {
            let mut results = Vec::new();
            let work = |sum: &mut u64, item: u64| {
                *sum += item;
                item * 2
            };
            let produce = |submit: &mut Submit<u64>| {
                (0..500).try_for_each(|item| submit(item, 1 << (item % 26)))
            };
            let consume = |result| {
                results.push(result);
                Ok(())
            };
            let sums = map_in_order(threads, || 0, work, produce, consume).unwrap();
            assert_eq!(results, (0..500).map(|item| item * 2).collect::<Vec<_>>());
            assert_eq!(sums.iter().sum::<u64>(), 499 * 250);
        }
    }

    #[test]
    fn the_earliest_error_is_reported() {
        let produce = |submit: &mut Submit<u64>| {
            submit(1, 0)?;
            submit(2, 0)?;
            Err(Error::input("late"))
        };
        let consume = |item: u64| Err(Error::input(item.to_string()));
        assert_eq!(
            map_in_order(3, || (), |(), item| item, produce, consume)
                .unwrap_err()
                .message(),
            "1"
        );
    }
}
