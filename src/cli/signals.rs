//! Signals: roll back first, then die by the signal, which is how a calling shell knows to stop too.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use denest::{Monitor, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

const ENDING: &[c_int] = &[
    SIGINT,
    SIGTERM,
    #[cfg(unix)]
    signal_hook::consts::SIGHUP,
];

#[derive(Default)]
pub struct Signals {
    /// The number of the latest signal, or 0.
    caught: Arc<AtomicUsize>,
}

impl Signals {
    /// Makes the signals that would end the process cancel the monitor's work instead.
    pub fn cancel(&self, monitor: &Monitor) -> Result<()> {
        for &signal in ENDING {
            // `nohup`, and a script's `&`, ask for the work to go on.
            if is_ignored(signal) {
                continue;
            }
            // A second Ctrl-C leaves the rollback to the journal. The others come twice with no such wish:
            // a hangup from the terminal and the shell, and `timeout`'s to the process and its group.
            if signal == SIGINT {
                flag::register_conditional_default(signal, monitor.cancel_flag())?;
            }
            flag::register_usize(signal, Arc::clone(&self.caught), signal as usize)?;
            flag::register(signal, monitor.cancel_flag())?;
        }
        Ok(())
    }

    pub fn were_caught(&self) -> bool {
        self.caught.load(SeqCst) != 0
    }

    /// Returns only if no signal was caught.
    pub fn die_if_caught(&self) {
        let signal = self.caught.load(SeqCst);
        if signal != 0 {
            // It fails only for a signal that it does not know.
            let _ = signal_hook::low_level::emulate_default_handler(signal as c_int);
        }
    }
}

/// Past a file-size limit, a write must fail so that it can be rolled back; by default the process dies.
pub fn survive_file_size_limit() -> Result<()> {
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(())
}

#[cfg(unix)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills in the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn is_ignored(_: c_int) -> bool {
    false
}
