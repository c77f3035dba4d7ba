//! The columns that stand beside the JSON in the rows of a data frame. They become fields of its documents.

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;

use super::scheduler::ClusterInput;
use super::texts::Text;
use crate::base::error::{Error, Result};
use crate::base::monitor::Monitor;
use crate::commands::load::LoadOptions;
use crate::input::{
    ColumnKinds, Frame, Input, ReadOptions, Reading, Source, choose_column_kinds, discover,
    own_field, write_with_fields,
};
use crate::json::{Kind, ROOT, Tree, canonical, string};
use crate::rules::Rules;
use crate::schema::plan::Plan;

fn arrow_source<'a>(stream: &'a [u8], monitor: &Monitor) -> Result<Source<'a>> {
    let options = ReadOptions::default();
    let reader = StreamReader::try_new(stream, None);
    let reader = reader.map_err(|error| Error::internal(&error.to_string()))?;
    let described = RecordBatch::new_empty(reader.schema());
    let batches = Box::new([Ok(described)].into_iter().chain(reader));
    let mut found = discover(vec![Input::Arrow(batches)], &options, monitor)?;
    let source = found.sources.pop();
    let mut source = source.ok_or_else(|| Error::internal("a stream is no source"))?;
    // A task has one core.
    source.threads = Some(std::num::NonZeroUsize::MIN);
    source.spool(&options, monitor)?;
    Ok(source)
}

pub enum OtherColumns<'a> {
    Absent,
    /// A source with their names and types, and no rows.
    Kept(Box<Source<'a>>),
    /// The table was loaded without these, and with them no stored document would be known again.
    LeftOut(Vec<String>),
}

impl<'a> OtherColumns<'a> {
    pub fn of(
        input: &'a ClusterInput,
        plan: &Plan,
        has_documents: bool,
        options: &LoadOptions,
    ) -> Result<Self> {
        let Some(schema) = &input.other_columns else {
            return Ok(Self::Absent);
        };
        let (read, monitor) = (&options.read, &options.monitor);
        let source = arrow_source(schema, monitor)?;
        let unknown = ColumnKinds::default();
        let columns = choose_column_kinds(&[&source], &unknown, read, &plan.rules, monitor)?;
        let has_had_one = columns.names().any(|name| plan.column_kinds.has_name(name));
        if has_documents && !has_had_one && !input.other_columns_are_meant {
            return Ok(Self::LeftOut(columns.names().map(Into::into).collect()));
        }
        Ok(Self::Kept(Box::new(source)))
    }
}

/// Each row of an Arrow stream as a JSON object.
pub fn row_objects(stream: &[u8], plan: &Plan) -> Result<Vec<Text<'static>>> {
    let reading = Reading {
        options: &ReadOptions::default(),
        rules: &Rules::default(),
        column_kinds: &plan.column_kinds,
        monitor: &Monitor::default(),
    };
    let source = arrow_source(stream, reading.monitor)?;
    let mut rows = Vec::new();
    source.read(&reading, &mut |frame| {
        rows.push(Text::of(frame));
        Ok(())
    })?;
    Ok(rows)
}

/// Adds the fields of the row on each text's line. A bad text stays as it is.
pub fn with_fields<'t>(texts: Vec<Text>, rows: &[Text], name: &str) -> Result<Vec<Text<'t>>> {
    let (mut document, mut columns) = (Tree::default(), Tree::default());
    let mut joined = Vec::new();
    let mut keep = |frame: Frame| {
        joined.push(Text::of(frame));
        Ok(())
    };
    let mut out = Vec::new();
    for text in &texts {
        let row = rows.get(text.line as usize - 1);
        let row = row.filter(|row| columns.parse_document(&row.text).is_ok());
        let row = row.ok_or_else(|| Error::internal("a row's other columns are unreadable"))?;
        let mut frame = text.frame();
        frame.fault = frame.fault.or(row.fault.clone());
        frame.each_value(&mut document, &mut keep, &mut |document, value, keep| {
            out.clear();
            join(&columns, document, &mut out).map_err(|error| error.at(name, text.line, None))?;
            keep(Frame {
                text: &out,
                line: text.line,
                ..value
            })
        })?;
    }
    Ok(joined)
}

/// A column under another name would escape a `mask` or an `exclude` of the field, so a clash is an error.
fn join(columns: &Tree, document: &Tree, out: &mut Vec<u8>) -> Result<()> {
    let mut fields = Vec::new();
    for column in columns.children(ROOT) {
        let name = columns.key(column);
        let Some(own) = own_field(document, ROOT, name) else {
            fields.push((name, columns.raw(column)));
            continue;
        };
        if columns.kind(column) != Kind::Null
            && canonical(columns, column) != canonical(document, own)
        {
            let name = string::readable(name);
            let message = format!("the column {name} differs from the document's own field {name}");
            return Err(Error::input(message).hint("rename the column, or drop it from the frame"));
        }
    }
    let copy = |value: &[u8], out: &mut Vec<u8>| out.extend_from_slice(value);
    write_with_fields(&fields, copy, document, ROOT, out);
    Ok(())
}
