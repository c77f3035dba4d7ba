//! The child process that does a call's work, as the calling process sees it.
//!
//! POSIX locks belong to a process. Our copy of SQLite and that of Python's `sqlite3` would not see each other's, and
//! closing the file anywhere would drop them all. So the calling process opens no destination and no input.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, TryRecvError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use denest::{Error, ErrorKind};
use pyo3::prelude::*;
use serde::Serialize;

use crate::errors::{Failure, raise};
use crate::messages::{self, Finished, FromChild, Job, Progress, ToChild};

const TICK: Duration = Duration::from_millis(50);

type Message = (FromChild, Vec<u8>);

/// Dropping it cancels the work, and waits until the child has ended.
pub struct Process {
    child: Child,
    /// `None` once the child has been told to stop.
    to_child: Option<ChildStdin>,
    from_child: Receiver<Message>,
    /// It has been taken from `from_child`, and comes first.
    peeked: Option<Message>,
    progress: Arc<Mutex<Progress>>,
    outcome: Option<Result<Finished, Failure>>,
    /// A fork of the process with this id has a copy of all this, and must leave the child alone.
    parent_id: u32,
}

impl Process {
    pub fn start(py: Python<'_>, job: &Job) -> PyResult<Self> {
        let (program, arguments): (OsString, Vec<OsString>) = py
            .import("denest._interpreter")?
            .call_method0("child_command")?
            .extract()?;
        let mut command = Command::new(&program);
        command.args(arguments);
        // With the GIL held, no Python thread can fork while the child's ends of the pipes are open here.
        let mut process = Self::spawn(command).map_err(|error| {
            let error = Error::from(error).about(format!("cannot start {}", program.display()));
            raise(error)
        })?;
        process.send(py, job, &[]);
        Ok(process)
    }

    fn spawn(mut command: Command) -> io::Result<Self> {
        keep_from_ctrl_c(&mut command);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        #[cfg(target_os = "linux")]
        child.stdin.iter().for_each(widen);
        let pipe = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        // The bound keeps an export only a little ahead of the code that takes its documents.
        let (sender, from_child) = sync_channel(2);
        let progress = Arc::default();
        let process = Self {
            to_child: child.stdin.take(),
            child,
            from_child,
            peeked: None,
            progress: Arc::clone(&progress),
            outcome: None,
            parent_id: std::process::id(),
        };
        std::thread::Builder::new().spawn(move || listen(pipe, &sender, &progress))?;
        Ok(process)
    }

    /// A child that cannot be reached has died, which `finish` reports.
    pub fn send(&mut self, py: Python<'_>, message: &(impl Serialize + Sync), payload: &[u8]) {
        if let Some(pipe) = &mut self.to_child {
            let _ = py.detach(|| messages::write(pipe, message, payload));
        }
    }

    /// Whether `receive` would return at once.
    pub fn has_spoken(&mut self) -> bool {
        match self
            .peeked
            .take()
            .map_or_else(|| self.from_child.try_recv(), Ok)
        {
            Ok(message) => self.peeked = Some(message),
            Err(nothing) => return nothing == TryRecvError::Disconnected,
        }
        true
    }

    /// Waits for the next message without the GIL, and watches for signals. `None` once the work has ended.
    ///
    /// `progress` is `None`, or is called with the phase's name, what is done, the total, and whether those are bytes.
    pub fn receive(&mut self, progress: &Bound<'_, PyAny>) -> PyResult<Option<Message>> {
        let py = progress.py();
        loop {
            let (peeked, from_child) = (self.peeked.take(), &mut self.from_child);
            let next = move || peeked.map_or_else(move || from_child.recv_timeout(TICK), Ok);
            let message = match py.detach(next) {
                Ok((FromChild::Done(outcome), _)) => {
                    self.outcome = Some(outcome);
                    return Ok(None);
                }
                Ok(message) => Some(message),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
            };
            py.check_signals()?;
            if !progress.is_none() {
                let now = self.latest_progress();
                progress.call1((now.phase, now.done, now.total, now.in_bytes))?;
            }
            if message.is_some() {
                return Ok(message);
            }
        }
    }

    fn latest_progress(&self) -> Progress {
        let latest = self.progress.lock();
        latest.unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Cancels the work if it still runs. When it returns, the child has ended and its locks are free.
    pub fn finish(mut self, py: Python<'_>) -> Result<Finished, Failure> {
        py.detach(move || {
            self.stop();
            self.outcome.take().unwrap_or_else(|| Err(self.death()))
        })
    }

    fn stop(&mut self) {
        if self.parent_id != std::process::id() {
            return;
        }
        let Some(mut pipe) = self.to_child.take() else {
            return;
        };
        let _ = messages::write(&mut pipe, &ToChild::Stop, &[]);
        for (message, _) in self.peeked.take().into_iter().chain(&self.from_child) {
            if let FromChild::Done(outcome) = message {
                self.outcome = Some(outcome);
            }
        }
        drop(pipe);
        // It fails where the program has had its children reaped already, as by ignoring SIGCHLD.
        let _ = self.child.wait();
    }

    fn death(&mut self) -> Failure {
        let status = self.child.try_wait().ok().flatten();
        let how = status.map_or(String::new(), |status| format!(" ({status})"));
        let message = format!("the process that did denest's work has died{how}");
        let error = Error::new(ErrorKind::Io, message).hint(
            "a change that it was making is either whole or absent; `denest log` shows which",
        );
        Failure::new(&error, None)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Progress goes past the queue, so that a slow `progress` function neither holds the work up nor gets old news.
fn listen(pipe: ChildStdout, messages: &SyncSender<Message>, latest: &Mutex<Progress>) {
    let mut pipe = BufReader::new(pipe);
    while let Ok(message) = messages::read(&mut pipe) {
        if let (FromChild::Progress(progress), _) = message {
            *latest.lock().unwrap_or_else(PoisonError::into_inner) = progress;
        } else if messages.send(message).is_err() {
            return;
        }
    }
}

/// A terminal sends Ctrl-C to a whole group of processes, and it is for the program's own handler to say what it means.
#[cfg(unix)]
fn keep_from_ctrl_c(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

/// The child gets a hidden console of its own, which the program's Ctrl-C does not reach.
#[cfg(windows)]
fn keep_from_ctrl_c(command: &mut Command) {
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    std::os::windows::process::CommandExt::creation_flags(command, CREATE_NO_WINDOW);
}

/// A pipe that takes a whole chunk spares both processes from waking for every 64 KB. A refusal only costs that time.
#[cfg(target_os = "linux")]
fn widen(pipe: &ChildStdin) {
    use std::os::fd::AsRawFd;

    // SAFETY: the descriptor is open, and the call takes no pointer.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}
