//! Loads through the public API, into a database that is rolled back after each input.

use std::num::NonZeroUsize;

use denest::rusqlite::Connection;
use denest::{ErrorKind, ExportOptions, Input, LoadOptions, Report};

thread_local! {
    static CONNECTION: Connection = {
        let connection = Connection::open_in_memory().unwrap();
        connection.set_prepared_statement_cache_capacity(200);
        denest::load(&connection, [], &LoadOptions::default()).unwrap();
        connection
    };
}

/// The report and the exported documents. `None` if the input or the rules are refused.
pub fn round_trip(bytes: &[u8], options: LoadOptions) -> Option<(Report, Vec<String>)> {
    let options = LoadOptions {
        threads: Some(NonZeroUsize::MIN),
        ..options
    };
    CONNECTION.with(|connection| {
        connection.execute_batch("BEGIN").unwrap();
        let loaded = denest::load(connection, [Input::reader(bytes)], &options);
        let mut documents = Vec::new();
        let exported = denest::export(connection, &ExportOptions::default(), |text| {
            documents.push(text.to_owned());
            Ok(())
        });
        connection.execute_batch("ROLLBACK").unwrap();
        assert_eq!(exported.unwrap().incomplete, 0);
        let report = loaded
            .inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Database, "{error}"))
            .ok()?;
        assert_eq!(report.counts.added, documents.len() as u64);
        Some((report, documents))
    })
}
