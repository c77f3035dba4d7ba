//! A progress line on standard error, for long work on a terminal.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use denest::{Monitor, Phase};
use indicatif::{ProgressBar, ProgressStyle};

/// Work that is over sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

pub fn with_progress<T>(monitor: &Monitor, is_wanted: bool, work: impl FnOnce() -> T) -> T {
    if !is_wanted || !std::io::stderr().is_terminal() {
        return work();
    }
    let (running, finished) = channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (mut shown, mut wait) = (None::<(Phase, ProgressBar)>, PATIENCE);
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let (phase, done) = monitor.progress();
                if let Some((_, old)) = shown.take_if(|(shown, _)| *shown != phase) {
                    old.finish_and_clear();
                }
                let (_, bar) = shown.get_or_insert_with(|| (phase, bar(phase, done)));
                bar.set_position(done);
                bar.tick();
                wait = TICK;
            }
            shown.inspect(|(_, bar)| bar.finish_and_clear());
        });
        let result = work();
        drop(running);
        result
    })
}

fn bar(phase: Phase, done: u64) -> ProgressBar {
    let template = match (phase.in_bytes, phase.total) {
        (true, Some(_)) => {
            "{msg:10} {bar:30.cyan} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left"
        }
        (true, None) => "{msg:10} {spinner:.cyan} {decimal_bytes}, {decimal_bytes_per_sec}",
        (false, Some(_)) => "{msg:10} {bar:30.cyan} {percent}%, {eta} left",
        (false, None) => "{msg:10} {spinner:.cyan}",
    };
    let bar = phase
        .total
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_position(done);
    // What was done before the bar appeared must not count towards its rate.
    bar.reset_eta();
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style)
        .with_message(if phase.name.is_empty() {
            "waiting"
        } else {
            phase.name
        })
}
