//! Stops the running statement when the work is cancelled, since the thread that waits for it can check nothing.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use postgres::CancelToken;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::base::monitor::Monitor;

/// It watches until it is dropped.
pub struct StatementCanceller {
    _alive: Sender<()>,
}

impl StatementCanceller {
    pub fn watch(monitor: Monitor, token: CancelToken, tls: MakeRustlsConnect) -> Self {
        let (alive, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            while dropped.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout)
            {
                // A request that arrives between two statements does nothing, so it is repeated, as is one that fails.
                if monitor.is_cancelled() {
                    let _ = token.cancel_query(tls.clone());
                }
            }
        });
        Self { _alive: alive }
    }
}
