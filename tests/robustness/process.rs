//! Control over a running binary.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::support::{Output, Scratch};

#[derive(Clone, Copy)]
pub enum Cap {
    FileBytes(u64),
    MemoryMegabytes(u64),
}

pub fn capped(mut command: Command, cap: Cap) -> Command {
    let (resource, bytes) = match cap {
        Cap::FileBytes(bytes) => (libc::RLIMIT_FSIZE, bytes),
        // Unlike RLIMIT_AS, this leaves out address space that the allocator only reserves.
        Cap::MemoryMegabytes(megabytes) => (libc::RLIMIT_DATA, megabytes << 20),
    };
    let limit = libc::rlimit {
        rlim_cur: bytes as _,
        rlim_max: bytes as _,
    };
    // SAFETY: setrlimit is one system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(resource, &limit) {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        });
    }
    command
}

/// Polls. The deadline only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// A child that does not outlive a failed test.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child().try_wait().unwrap().is_some()
    }

    pub fn signal(&mut self, signal: i32) {
        if !self.has_ended() {
            // SAFETY: the child has not been reaped, so the id is still its own.
            assert_eq!(unsafe { libc::kill(self.child().id() as _, signal) }, 0);
        }
    }

    /// Leaves standard input as it is. What is left of the output must fit in its pipe.
    #[track_caller]
    pub fn finish(mut self) -> Output {
        wait_until("the process ends", || self.has_ended());
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().ok();
            child.wait().ok();
        }
    }
}

/// A load that has received these documents from a pipe, and waits for more.
pub fn stalled_load(scratch: &Scratch, text: &str) -> Running {
    use std::io::Write;
    let mut load = Running::start(
        scratch
            .command("load db - --table t")
            .stdin(std::process::Stdio::piped()),
    );
    // Far more than a pipe holds, so the write ends only once the load is reading.
    let padded = format!("{text}{}", "\n".repeat(1 << 20));
    load.child()
        .stdin
        .as_mut()
        .unwrap()
        .write_all(padded.as_bytes())
        .unwrap();
    load
}

/// Documents with rows at three levels. `version` changes one row at each.
pub fn orders(ids: std::ops::Range<usize>, version: usize, padding: usize) -> String {
    let pad = "x".repeat(padding);
    crate::checks::lines(ids, |id| {
        format!(
            r#"{{"id":{id},"items":[{{"n":0}},{{"n":{version},"tags":["a",{version}]}}],"pad":"{pad}","v":{version}}}"#
        )
    })
}
