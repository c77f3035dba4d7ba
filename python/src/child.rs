//! The child process: it does one job, and ends when its parent says so or is gone.

use std::fs::File;
use std::io::{self, BufRead, Cursor, Read};
use std::process::exit;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, sleep, spawn};
use std::time::Duration;

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;
use denest::{Error, ErrorKind, Input, Monitor};
use pyo3::prelude::*;

use crate::arrow_copies::{mapped_batches, take_over};
use crate::jobs;
use crate::messages::{self, FromChild, Job, JobInput, Progress, ToChild, tell_parent};

/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(20);
/// How long an orphan may take to roll back. After that it is left to the journal.
const GRACE: Duration = Duration::from_secs(2);

/// The main function of the child. It ends the process, which spares it Python's finalization.
#[pyfunction]
pub fn serve() -> PyResult<()> {
    denest::cli::keep_freed_memory();
    let monitor = Monitor::default();
    #[cfg(unix)]
    watch_parent_id(monitor.clone());
    let Ok((job, _)) = messages::read::<Job>(&mut io::stdin().lock()) else {
        exit(1);
    };
    let copies = job.table_copies.map(|path| take_over(path.as_ref()));
    let copies = copies.transpose()?.map(Arc::new);
    let (streams, inputs): (Vec<_>, Vec<_>) = job.inputs.into_iter().enumerate().map(open).unzip();
    let (running, stopped) = channel::<()>();
    let [for_listening, for_progress] = [monitor.clone(), monitor.clone()];
    spawn(move || {
        pass_chunks_on(streams);
        cancel(&for_listening);
        drop(running);
        // After `Stop`, only the end of the pipe can come.
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        end_as_orphan(&for_listening);
    });
    spawn(move || report_progress(&for_progress));
    let work = Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let inputs = Vec::from_iter(
            inputs
                .into_iter()
                .map(|input| input.into_input(copies.clone())),
        );
        jobs::run(job.function, &job.call, inputs, &monitor)
    })?;
    let Ok(outcome) = work.join() else {
        exit(101);
    };
    // The parent may yet be sending a chunk, and a program that has restored SIGPIPE would die of a closed pipe.
    if tell_parent(&FromChild::Done(outcome), &[]).is_ok() {
        let _ = stopped.recv();
    }
    exit(0)
}

/// Returns at `Stop`, or when the parent is gone. Any stream that has not ended then fails.
fn pass_chunks_on(streams: Vec<Sender<Vec<u8>>>) {
    while let Ok((ToChild::Chunk { stream }, chunk)) = messages::read(&mut io::stdin().lock()) {
        // The work may have failed meanwhile.
        let _ = streams[stream].send(chunk);
    }
}

fn report_progress(monitor: &Monitor) -> io::Result<()> {
    let mut reported = Progress::default();
    loop {
        sleep(PROGRESS_INTERVAL);
        let (phase, done) = monitor.progress();
        let progress = Progress {
            phase: phase.name.to_owned(),
            done,
            total: phase.total,
            in_bytes: phase.in_bytes,
        };
        if progress != reported {
            tell_parent(&FromChild::Progress(progress.clone()), &[])?;
            reported = progress;
        }
    }
}

/// A fork of the parent keeps the pipes open, so they do not always tell of its death.
#[cfg(unix)]
fn watch_parent_id(monitor: Monitor) {
    use std::os::unix::process::parent_id;

    let parent = parent_id();
    spawn(move || {
        while parent_id() == parent {
            sleep(Duration::from_millis(50));
        }
        end_as_orphan(&monitor);
    });
}

fn cancel(monitor: &Monitor) {
    monitor.cancel_flag().store(true, SeqCst);
}

fn end_as_orphan(monitor: &Monitor) {
    cancel(monitor);
    sleep(GRACE);
    exit(1);
}

/// An input on its way to the work's thread.
struct Opened(JobInput, Stream);

fn open((number, input): (usize, JobInput)) -> (Sender<Vec<u8>>, Opened) {
    let (sender, chunks) = channel();
    let stream = Stream {
        number,
        chunks,
        chunk: Cursor::default(),
        has_begun: false,
        has_ended: false,
    };
    (sender, Opened(input, stream))
}

impl Opened {
    fn into_input(self, copies: Option<Arc<File>>) -> Input<'static> {
        let Self(input, stream) = self;
        match input {
            JobInput::Path(path) => Input::path(path),
            JobInput::Documents { label } => {
                Input::Labelled(label, Input::Lines(Box::new(stream)).into())
            }
            JobInput::Bytes { label } => {
                Input::Labelled(label, Input::Reader(Box::new(stream)).into())
            }
            JobInput::Arrow { label } => {
                let batches = std::iter::once_with(move || match stream.table(copies.as_deref()) {
                    Ok(batches) => batches.into_iter().map(Ok).collect(),
                    Err(error) => vec![Err(error)],
                });
                Input::Labelled(label, Input::Arrow(Box::new(batches.flatten())).into())
            }
        }
    }
}

/// Bytes that the parent sends as they are asked for.
struct Stream {
    number: usize,
    chunks: Receiver<Vec<u8>>,
    chunk: Cursor<Vec<u8>>,
    has_begun: bool,
    has_ended: bool,
}

impl Stream {
    fn next_chunk(&mut self) -> io::Result<Vec<u8>> {
        let request = FromChild::WantsChunk {
            stream: self.number,
        };
        // With one request ahead, the parent makes the next chunk while this one is used.
        if !self.has_begun {
            self.has_begun = true;
            tell_parent(&request, &[])?;
        }
        self.ask(&request)
    }

    fn table(&self, copies: Option<&File>) -> Result<Vec<RecordBatch>, ArrowError> {
        let copies = copies.ok_or(io::Error::from(io::ErrorKind::NotFound))?;
        let stream = self.number;
        mapped_batches(copies, &self.ask(&FromChild::WantsTable { stream })?)
    }

    fn ask(&self, request: &FromChild) -> io::Result<Vec<u8>> {
        tell_parent(request, &[])?;
        self.chunks
            .recv()
            .map_err(|_| io::Error::other(Error::new(ErrorKind::Interrupted, "interrupted")))
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.fill_buf()?.is_empty() && !self.has_ended {
            let chunk = self.next_chunk()?;
            self.has_ended = chunk.is_empty();
            self.chunk = Cursor::new(chunk);
        }
        self.chunk.read(buffer)
    }
}
