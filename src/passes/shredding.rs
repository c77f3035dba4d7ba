//! Pass 2: reads the sources again, and shreds the documents that are to be written.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::chunk::{Chunker, DocumentChunk};
use super::feed::Feed;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::{Spares, Submit, map_in_order};
use crate::input::{Frame, Sink, SourcePiece, read_until};
use crate::json::{Tree, TreeBuilder};
use crate::reconcile::{Incoming, IncomingId, SourceIndex};
use crate::rows::destructurer::{Batch, MOST_WHOLE_VALUES, Naming, Shredder};
use crate::schema::plan::Plan;

/// A document that pass 2 is to work on.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub source: SourceIndex,
    pub arrival: IncomingId,
    pub repeat: u32,
}

/// A batch, with what each of its documents is.
#[derive(Default)]
pub struct Shredded {
    pub documents: Vec<Wanted>,
    pub batch: Batch,
}

/// A batch goes back to the thread that made it, in whose cache it still is.
type OwnSpares<T> = Arc<Spares<(Shredded, T)>>;

/// What a worker has made of a chunk.
struct Worked<T> {
    shredded: Shredded,
    finished: T,
    /// Where these go afterwards, unless they are too large to keep.
    spares: Option<OwnSpares<T>>,
    /// The last document, if it is left to be shredded in parts.
    huge: Option<(Vec<u8>, Wanted)>,
}

impl Feed<'_> {
    /// Shreds the documents for which `repeat_of` gives a number. `finish` runs on the worker, in a buffer that is
    /// used again, and `consume` on the caller's thread.
    pub fn shred<T: Default + Send>(
        &self,
        plan: &Plan,
        incoming: &Incoming,
        repeat_of: impl Fn(IncomingId) -> Option<u32>,
        finish: impl Fn(&Shredded, &mut T) -> Result<()> + Sync,
        consume: impl FnMut(&Shredded, &mut T) -> Result<()>,
    ) -> Result<()> {
        self.shred_in_parts(plan, incoming, repeat_of, |_| false, finish, consume)
    }

    /// Like `shred`, but a huge document comes as many batches if `takes_parts` allows it.
    pub fn shred_in_parts<T: Default + Send>(
        &self,
        plan: &Plan,
        incoming: &Incoming,
        repeat_of: impl Fn(IncomingId) -> Option<u32>,
        takes_parts: impl Fn(IncomingId) -> bool + Sync,
        finish: impl Fn(&Shredded, &mut T) -> Result<()> + Sync,
        mut consume: impl FnMut(&Shredded, &mut T) -> Result<()>,
    ) -> Result<()> {
        let jobs = self.jobs;
        let shares = plan.schema.has_shared_table();
        let place = |error: Error, wanted: &Wanted| {
            let line = incoming.lines[wanted.arrival];
            error.at(&jobs[wanted.source].label, line, None)
        };
        let naming = |wanted: &Wanted| Naming {
            seed: jobs[wanted.source].seed.as_deref(),
            repeat: wanted.repeat.into(),
            identity: None,
            stamp: incoming.stamp(wanted.arrival),
        };
        let start = || (Shredder::for_surveyed(plan), Arc::new(Spares::new()));
        let work = |(shredder, spares): &mut (Shredder, OwnSpares<T>),
                    chunk: &mut DocumentChunk<Wanted>| {
            let is_ordinary = chunk.is_ordinary();
            let huge = chunk.split_last_if(|text, wanted| {
                is_huge(text) && !shares && takes_parts(wanted.arrival)
            });
            let (mut shredded, mut finished) = spares.take();
            shredded.documents.clear();
            let pushed = chunk.try_for_each(|json, wanted| {
                shredded.documents.push(*wanted);
                let naming = Naming {
                    identity: incoming.exact_identity(wanted.arrival),
                    ..naming(wanted)
                };
                shredder
                    .push_as(json, naming)
                    .map_err(|error| place(error, wanted))
            });
            shredded.batch = shredder.finish_into(std::mem::take(&mut shredded.batch));
            pushed?;
            finish(&shredded, &mut finished)?;
            Ok(Worked {
                shredded,
                finished,
                spares: is_ordinary.then(|| Arc::clone(spares)),
                huge,
            })
        };
        let consume = |worked: Worked<T>| {
            let Worked {
                shredded,
                mut finished,
                spares,
                huge,
            } = worked;
            consume(&shredded, &mut finished)?;
            if let Some((text, wanted)) = &huge {
                let mut part = Shredded::default();
                let mut give = |batch: &mut Batch| {
                    self.monitor.check()?;
                    part.documents.resize(batch.documents.len(), *wanted);
                    std::mem::swap(&mut part.batch, batch);
                    finish(&part, &mut finished)?;
                    consume(&part, &mut finished)?;
                    std::mem::swap(&mut part.batch, batch);
                    Ok(())
                };
                let shredder = Shredder::for_surveyed(plan);
                let given = shredder.shred_in_parts(text, naming(wanted), &mut give);
                given.map_err(|error| match error.kind() {
                    ErrorKind::Input => place(error, wanted),
                    _ => error,
                })?;
            }
            if let Some(spares) = spares {
                spares.give((shredded, finished));
            }
            Ok(())
        };
        self.revisit(incoming, repeat_of, start, work, consume)
            .map(drop)
    }

    /// Runs `work` on chunks of the documents for which `repeat_of` gives a number, and returns each thread's state.
    pub fn revisit<S: Send, T: Send>(
        &self,
        incoming: &Incoming,
        repeat_of: impl Fn(IncomingId) -> Option<u32>,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, &mut DocumentChunk<Wanted>) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<Vec<S>> {
        let has_work = |source: &SourceIndex| {
            incoming.sources[*source]
                .ids()
                .any(|arrival| repeat_of(arrival).is_some())
        };
        let sources: Vec<SourceIndex> = incoming.sources.indices().filter(has_work).collect();
        let sizes = sources.iter().map(|&source| self.reader.size(source));
        self.monitor.begin_reading("writing", sizes.sum());
        let spares = Spares::new();
        let done =
            map_in_order(
                self.threads,
                start,
                |state, mut chunk: DocumentChunk<Wanted>| {
                    let result = work(state, &mut chunk);
                    chunk.recycle(&spares);
                    result
                },
                |submit: &mut Submit<_>| {
                    let mut chunker = Chunker::new(&spares, submit);
                    for source in sources {
                        self.read_pieces_again(incoming, source, &repeat_of, |piece, wanted| {
                            match piece {
                                SourcePiece::Frame(frame) => chunker.push(frame.text, wanted),
                                SourcePiece::Row(row) => chunker.push_row(row, wanted),
                            }
                        })?;
                    }
                    chunker.flush()
                },
                |result| {
                    self.monitor.check()?;
                    consume(result?)
                },
            );
        self.explain(done)
    }

    /// The text of one document, as its source has it.
    pub fn text_of(&self, incoming: &Incoming, arrival: IncomingId) -> Result<Vec<u8>> {
        let only_it = |other| (other == arrival).then_some(0);
        let source = incoming.source_of(arrival);
        let read = |sink: &mut Sink| {
            self.read_again(incoming, source, &only_it, &mut |text, _| {
                sink(Frame {
                    text,
                    line: incoming.lines[arrival],
                    column: None,
                    fault: None,
                })
            })
        };
        let text = read_until(read, |frame| ControlFlow::Break(frame.text.to_vec()))?;
        Ok(text.unwrap_or_default())
    }

    /// Calls `each` with the text of those of a source's documents for which `repeat_of` gives a number.
    pub fn read_again(
        &self,
        incoming: &Incoming,
        source: SourceIndex,
        repeat_of: &dyn Fn(IncomingId) -> Option<u32>,
        each: &mut dyn FnMut(&[u8], Wanted) -> Result<()>,
    ) -> Result<()> {
        let mut builder = TreeBuilder::default();
        self.read_pieces_again(incoming, source, repeat_of, |piece, wanted| match piece {
            SourcePiece::Frame(frame) => each(frame.text, wanted),
            SourcePiece::Row(row) => each(row.write(&mut builder).text, wanted),
        })
    }

    fn read_pieces_again(
        &self,
        incoming: &Incoming,
        source: SourceIndex,
        repeat_of: &dyn Fn(IncomingId) -> Option<u32>,
        mut each: impl FnMut(SourcePiece, Wanted) -> Result<()>,
    ) -> Result<()> {
        let changed = || {
            Error::input("this input has changed since it was first read")
                .about(&self.jobs[source].label)
        };
        let wanted = |arrival| {
            repeat_of(arrival).map(|repeat| Wanted {
                source,
                arrival,
                repeat,
            })
        };
        let mut each =
            |piece: SourcePiece, wanted: Wanted| match incoming.completed.get(&wanted.arrival) {
                Some(text) => each(
                    SourcePiece::of_text(text, incoming.lines[wanted.arrival]),
                    wanted,
                ),
                None => each(piece, wanted),
            };
        let mut arrivals = incoming.sources[source].ids().peekable();
        let is_continuation =
            |arrival: &IncomingId| incoming.continuations.contains(arrival.index());
        self.read_pieces(
            source,
            #[inline(always)]
            |piece| {
                let first = arrivals.next().ok_or_else(changed)?;
                if !arrivals.peek().is_some_and(is_continuation) {
                    return wanted(first).map_or(Ok(()), |wanted| each(piece, wanted));
                }
                let SourcePiece::Frame(frame) = piece else {
                    return Err(changed());
                };
                let mut arrival = Some(first);
                for value in Tree::default()
                    .split_sequence(frame.text)
                    .map_err(|_| changed())?
                {
                    if let Some(wanted) = wanted(arrival.ok_or_else(changed)?) {
                        each(SourcePiece::of_text(&frame.text[value], frame.line), wanted)?;
                    }
                    arrival = arrivals.next_if(is_continuation);
                }
                Ok(())
            },
        )?;
        if arrivals.next().is_some() {
            Err(changed())
        } else {
            Ok(())
        }
    }
}

/// Each value but the first of its container follows a comma.
fn is_huge(json: &[u8]) -> bool {
    json.len() > 2 * MOST_WHOLE_VALUES
        && memchr::memchr_iter(b',', json).count() > MOST_WHOLE_VALUES
}
