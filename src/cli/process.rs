//! The command as a whole process runs it.

use std::ffi::OsString;
use std::io::{BufWriter, Write};

use super::invocation::Invocation;
use super::signals::Signals;
use super::terminal::warn;
use super::{commands, failure};

/// Runs `denest` with the arguments after the program's name, and gives the exit status.
///
/// It takes over the process's signals, and ends the process after `--help`, a wrong flag or Ctrl-C.
pub fn main(arguments: Vec<OsString>) -> u8 {
    keep_freed_memory();
    let invocation = Invocation::parse(&arguments).unwrap_or_else(|error| error.exit());
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    let signals = Signals::default();
    let result = commands::run(&invocation, &signals, &mut out)
        .and_then(|status| Ok(out.flush().map(|()| status)?));
    match result {
        // A signal that came too late to stop the commit must not make it look undone.
        Ok(status) => {
            if signals.were_caught() {
                warn("the interruption came too late to stop denest: its work is done");
            }
            status as u8
        }
        Err(error) => {
            // What was written before the failure comes before its message.
            let _ = out.flush();
            let status = failure::report(&error, &invocation);
            signals.die_if_caught();
            status as u8
        }
    }
}

/// Has glibc keep some freed memory for the whole process. Else it gives back the buffers of each row group, and the
/// next pays for new pages.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the calls take no pointer, and glibc makes them under its own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}
