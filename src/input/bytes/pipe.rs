//! Pipes, whose writer may stall.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use crate::base::error::Error;
use crate::base::monitor::Monitor;

/// Reads a pipe through a thread of its own, so that a stalled writer cannot hold up Ctrl-C.
pub struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    ready: Cursor<Vec<u8>>,
    monitor: Monitor,
}

impl Pipe {
    pub fn new<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        monitor: Monitor,
    ) -> Self {
        let (sender, chunks) = sync_channel(8);
        std::thread::spawn(move || {
            let mut pipe = match open() {
                Ok(pipe) => BufReader::with_capacity(1 << 16, pipe),
                Err(error) => return drop(sender.send(Err(error))),
            };
            loop {
                let chunk = pipe.fill_buf().map(<[u8]>::to_vec);
                let length = chunk.as_ref().map_or(0, Vec::len);
                pipe.consume(length);
                if sender.send(chunk).is_err() || length == 0 {
                    return;
                }
            }
        });
        Self {
            chunks,
            ready: Cursor::default(),
            monitor,
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            if self.monitor.is_cancelled() {
                return Err(io::Error::other(Error::interrupted()));
            }
            match self.chunks.recv_timeout(Duration::from_millis(50)) {
                Ok(chunk) => self.ready = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.ready.read(buffer)
    }
}
