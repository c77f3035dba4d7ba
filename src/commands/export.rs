//! Reads the stored documents back.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::base::words::{counted, grouped, some_of};
use crate::rows::assembler::{Completeness, Keep};
use crate::store::catalog::{AsOf, Catalog, Documents, Root};
use crate::store::sqlite::{Connection, begin_reading};

/// Which documents to read. Later versions add fields, so end a literal with `..ExportOptions::default()`.
#[derive(Clone, Debug, Default)]
#[expect(clippy::exhaustive_structs, reason = "built by literal")]
pub struct ExportOptions {
    /// One root table, or an input that is divided among several; by default all of them, in the order they were made.
    pub table: Option<String>,
    /// The documents as they stood after this load. A SQLite table must keep a history.
    pub as_of: Option<AsOf>,
    /// Give what is left of damaged documents. Without it they are left out, and the export fails at its end.
    pub salvage: bool,
    /// For watching and cancelling from another thread.
    pub monitor: Monitor,
}

/// How many documents were read, and how many the user's own deletions have touched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The documents that were given.
    pub documents: u64,
    /// Those among them that are damaged; only `salvage` gives any.
    pub incomplete: u64,
    /// Documents left out because their root row has been deleted.
    pub missing: u64,
}

/// Calls `each` with the JSON text of every document, in stored order, from one snapshot.
///
/// It is text because a [`serde_json::Value`] cannot hold all that is stored: every digit of a long
/// number, `NaN`, or a lone surrogate.
///
/// ```
/// use denest::{ExportOptions, Input, LoadOptions, rusqlite::Connection};
///
/// let connection = Connection::open_in_memory()?;
/// let json = r#"{"zip":"007","big":9007199254740993,"tags":[]}"#;
/// denest::load(&connection, [Input::reader(json.as_bytes())], &LoadOptions::default())?;
///
/// let mut documents = Vec::new();
/// denest::export(&connection, &ExportOptions::default(), |text| {
///     documents.push(text.to_owned());
///     Ok(())
/// })?;
/// assert_eq!(documents, [json]);
/// # Ok::<(), denest::Error>(())
/// ```
pub fn export(
    connection: &Connection,
    options: &ExportOptions,
    each: impl FnMut(&str) -> Result<()>,
) -> Result<Exported> {
    let db = begin_reading(connection, &options.monitor)?;
    export_from(&Catalog::open(&db)?, options, each)
}

pub fn export_from(
    db: &Catalog,
    options: &ExportOptions,
    each: impl FnMut(&str) -> Result<()>,
) -> Result<Exported> {
    let roots = db.select_roots(options.table.as_deref())?;
    export_roots(db, &roots, options, each)
}

pub fn export_roots(
    db: &Catalog,
    roots: &[Root],
    options: &ExportOptions,
    mut each: impl FnMut(&str) -> Result<()>,
) -> Result<Exported> {
    let mut roots = Vec::from_iter(roots.iter().map(|root| (root, None)));
    if let Some(as_of) = &options.as_of {
        let names = roots.iter().map(|(root, _)| root.name.as_str());
        let log = db.store.past_loads()?;
        let loads = as_of.resolve(&log, names)?;
        for ((root, as_of), load) in roots.iter_mut().zip(loads) {
            *as_of = Some(if load == 0 {
                0
            } else {
                db.reachable(&log, root, load)?
            });
        }
    }
    let mut exported = Exported::default();
    let mut give = |text: &[u8], state: Completeness| {
        exported.missing += u64::from(state == Completeness::Missing);
        exported.incomplete += u64::from(state == Completeness::Incomplete);
        if state == Completeness::Missing || (state == Completeness::Incomplete && !options.salvage)
        {
            return Ok(());
        }
        exported.documents += 1;
        each(simdutf8::basic::from_utf8(text).map_err(|_| {
            Error::database("a column has been edited to hold text that is not UTF-8")
        })?)
    };
    let mut damaged_sources = BTreeSet::new();
    for (root, as_of) in roots {
        let schema = db.whole_schema(root)?;
        let old_versions = as_of.map(|load| db.store.old_versions(root.id, load));
        let mut old_versions = old_versions.transpose()?.into_iter().flatten().peekable();
        let total = schema.tables.first().map(|table| table.row_count as u64);
        options.monitor.begin("exporting", total);
        db.store.read(root.id, &schema, Documents::All, &mut |entry, reader| {
            let is_later = |old: &Result<_>| matches!(old, Ok((document, _)) if *document > entry.document);
            while let Some(old) = old_versions.next_if(|old| !is_later(old)) {
                give(&old?.1, Completeness::Whole)?;
            }
            if as_of.is_some_and(|load| entry.changed_load > load) {
                return Ok(());
            }
            reader.assembler.keep = Keep::Nothing;
            let mut state = reader.next(&entry)?;
            let is_lost = state == Completeness::Missing && entry.is_lost;
            if (state == Completeness::Whole && entry.is_damaged) || (is_lost && !options.salvage) {
                state = Completeness::Incomplete;
            }
            if state == Completeness::Incomplete {
                damaged_sources.insert(entry.source);
            }
            give(&reader.text, state)
        })?;
        for old in old_versions {
            give(&old?.1, Completeness::Whole)?;
        }
    }
    if exported.incomplete == 0 || options.salvage {
        return Ok(exported);
    }
    let label = |source| db.source_label(source).to_owned();
    let names = some_of(&Vec::from_iter(damaged_sources.into_iter().map(label)));
    let documents = counted(exported.incomplete, "document", "documents");
    let deleted = match exported.missing {
        0 => String::new(),
        count => format!(", and {} whose root row has been deleted", grouped(count)),
    };
    let message =
        format!("{documents} left out as damaged{deleted}; `denest verify` names the rows");
    Err(Error::database(message)
        .hint(format!("a load with --repair mends them, from {names}"))
        .hint("--salvage prints what is left of them"))
}
