//! One conversion, from one snapshot of the tables.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::job::{ConvertJob, Converted};
use super::options::{ConvertFormat, ConvertOptions, ConvertOutput};
use super::output::{OutputKind, StagedOutput};
use super::{csv, postgres, tables};
use crate::base::error::{Error, ErrorKind, Result};
use crate::store::catalog::WholeTables;
use crate::store::sqlite::{Connection, begin_reading};

/// Writes tables in a form that other programs read, a row at a time.
///
/// What the format cannot take gets a substitute, which the result's notes name. For Parquet and Delta tables, see
/// [`Destination::convert`](crate::Destination::convert).
///
/// ```
/// use denest::{ConvertFormat, ConvertOptions, ConvertOutput, Input, LoadOptions, rusqlite::Connection};
///
/// let connection = Connection::open_in_memory()?;
/// denest::load(&connection, [Input::reader(&br#"{"paid":true}"#[..])], &LoadOptions::default())?;
///
/// let mut script = Vec::new();
/// let options = ConvertOptions { format: ConvertFormat::Postgres, ..ConvertOptions::default() };
/// let converted = denest::convert(&connection, ConvertOutput::Stream(&mut script), &options)?;
///
/// assert_eq!(converted.tables[0].rows, 1);
/// assert!(String::from_utf8_lossy(&script).contains(r#""paid" boolean"#));
/// # Ok::<(), denest::Error>(())
/// ```
pub fn convert(
    connection: &Connection,
    output: ConvertOutput,
    options: &ConvertOptions,
) -> Result<Converted> {
    convert_from(
        &begin_reading(connection, &options.monitor)?,
        output,
        options,
    )
}

pub fn convert_from(
    db: &dyn WholeTables,
    output: ConvertOutput,
    options: &ConvertOptions,
) -> Result<Converted> {
    if options.verbatim && options.format != ConvertFormat::Csv {
        return Err(Error::usage(
            "--verbatim is for CSV; the other formats put no apostrophe before a text",
        ));
    }
    let tables = tables::select(db, &options.tables, options.dates)?;
    #[cfg(feature = "excel")]
    let tables = match options.format {
        ConvertFormat::Xlsx => tables.into_iter().map(super::excel::data_first).collect(),
        _ => tables,
    };
    let mut job = ConvertJob::new(db, &tables);
    match output {
        ConvertOutput::Path(path) => {
            write_path(&mut job, path, options).map_err(|error| match error.kind() {
                ErrorKind::Io | ErrorKind::Decision => error.about(path.display()),
                _ => error,
            })?;
        }
        ConvertOutput::Stream(out) if options.format == ConvertFormat::Postgres => {
            postgres::write(&mut job, out)?;
        }
        ConvertOutput::Stream(_) => {
            return Err(Error::usage(
                "only --to postgres can write to standard output; name a file or a folder",
            ));
        }
    }
    Ok(job.finish())
}

fn write_path(job: &mut ConvertJob, path: &Path, options: &ConvertOptions) -> Result<()> {
    let db = job.db;
    let kind = match options.format {
        ConvertFormat::Parquet | ConvertFormat::Csv => OutputKind::Folder,
        ConvertFormat::Xlsx => OutputKind::File {
            extension: "xlsx",
            signature: None,
        },
        ConvertFormat::Postgres => OutputKind::File {
            extension: "sql",
            signature: Some(postgres::FIRST_LINE),
        },
    };
    let staging = StagedOutput::new(path, kind, options.replace, db.local_path())?;
    let new = staging.path();
    match options.format {
        #[cfg(feature = "parquet")]
        ConvertFormat::Parquet => super::parquet::write(job, &new)?,
        #[cfg(not(feature = "parquet"))]
        ConvertFormat::Parquet => return Err(Error::without_parquet()),
        ConvertFormat::Csv => csv::write(job, &new, options.verbatim)?,
        #[cfg(not(feature = "excel"))]
        ConvertFormat::Xlsx => return Err(Error::without_excel()),
        #[cfg(feature = "excel")]
        ConvertFormat::Xlsx => super::excel::write(job, &new, staging.scratch_folder())?,
        ConvertFormat::Postgres => {
            let mut file = BufWriter::new(File::create_new(new)?);
            postgres::write(job, &mut file)?;
            file.flush()?;
        }
    }
    db.monitor().check()?;
    staging.publish()
}
