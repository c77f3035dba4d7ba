//! Writes a sheet for each table. What a sheet or a cell cannot hold goes on in another sheet.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, XlsxError, utility};

use super::arrangement::with_data;
use super::values::{SheetValue, column_width, pieces_of_long_text, sheet_value};
use crate::base::error::{Error, ErrorKind, Result};
use crate::commands::convert::job::ConvertJob;
use crate::commands::convert::names::{NameRules, NameSet};
use crate::commands::convert::rows::each_row;
use crate::commands::convert::summary::{TableSummary, summarize};
use crate::schema::plan::{TimeKind, ValueType};

const MOST_ROWS: u32 = 1_048_576;
/// A larger sheet waits in a file of its own. A process may have only some hundreds of those open.
const MOST_BYTES_IN_MEMORY: u64 = 64 << 10;
/// Not every reader takes the zip format's extension for members past 4 GB, so it is used only near that size.
const MOST_BYTES_IN_PLAIN_ZIP: u64 = 512 << 20;
/// What the cell of a long text shows of it, in characters.
const SHOWN_OF_LONG_TEXT: usize = 1000;

const SHEETS: NameRules = NameRules {
    longest: 31,
    length_of: char::len_utf16,
    forbidden: "*?:[]\\/\u{fffe}\u{ffff}",
    forbidden_at_ends: "'",
    ignores_case: true,
    is_reserved: |name| name.eq_ignore_ascii_case("history"),
};

const IN_UTC: &str = "Excel has no offsets, so these timestamps are in UTC";
const LONG_TABLES: &str = "tables past Excel's 1,048,576 rows go on in further sheets";
const LONG_TEXTS: &str = "texts past Excel's 32,767 characters are whole in a sheet of their own, which their cells name";

impl From<XlsxError> for Error {
    fn from(error: XlsxError) -> Self {
        Self::new(ErrorKind::Io, error.to_string()).caused_by(error)
    }
}

/// A sheet that is being filled.
struct Sheet {
    index: usize,
    name: String,
    /// With the header.
    rows: u32,
}

struct Book {
    workbook: Workbook,
    names: NameSet,
    /// Made when the first long text comes.
    long_texts: Option<Sheet>,
    /// A cell formatted as text does not become a formula or a number even when it is edited.
    text: Format,
    heading: Format,
    /// Without it, Excel shows a number of twelve digits with an exponent.
    integer: Format,
    date: Format,
    timestamp: Format,
    /// By the digits after the point, of which Excel shows at most 30.
    decimals: Vec<Format>,
}

pub fn write(job: &mut ConvertJob, path: &Path, scratch_folder: &Path) -> Result<()> {
    let summaries = summarize(job)?;
    let summaries = with_data(job, summaries)?;
    let text = Format::new().set_num_format("@");
    let mut book = Book {
        workbook: Workbook::new(),
        names: NameSet::new(&SHEETS),
        long_texts: None,
        heading: text.clone().set_bold(),
        text,
        integer: Format::new().set_num_format("0"),
        date: Format::new().set_num_format("yyyy-mm-dd"),
        timestamp: Format::new().set_num_format("yyyy-mm-dd hh:mm:ss"),
        decimals: Vec::from_iter(
            (0..=30).map(|places| Format::new().set_num_format(format!("{:.places$}", 0.0))),
        ),
    };
    book.workbook.set_tempdir(scratch_folder)?;
    let total: u64 = summaries.iter().map(size_of_sheet).sum();
    book.workbook
        .use_zip_large_file(total > MOST_BYTES_IN_PLAIN_ZIP);
    let wanted = summaries.iter().map(|summary| summary.table.name.as_str());
    for (summary, name) in summaries.iter().zip(book.names.claim_all(wanted)) {
        job.table_named(summary.table, &name);
        book.write_table(job, summary, name)?;
    }
    job.db.monitor().begin("packing", None);
    Ok(book.workbook.save_to_writer(File::create_new(path)?)?)
}

/// Roughly, in bytes.
fn size_of_sheet(summary: &TableSummary) -> u64 {
    summary.text_bytes + 64 * (summary.values + summary.rows)
}

impl Book {
    fn write_table(
        &mut self,
        job: &mut ConvertJob,
        summary: &TableSummary,
        name: String,
    ) -> Result<()> {
        let table = summary.table;
        let mut sheet = self.begin_table(job, summary, name)?;
        each_row(job.db, table, |cells| {
            if sheet.rows == MOST_ROWS {
                job.wrote(table, &sheet.name, u64::from(sheet.rows - 1));
                job.note(LONG_TABLES, table.name.clone());
                let name = self.names.claim(&table.name);
                sheet = self.begin_table(job, summary, name)?;
            }
            for (column, &cell) in cells.iter().enumerate() {
                let (value, note) = sheet_value(cell, &summary.columns[column]);
                let is_long = self.write_cell(&sheet, column, value)?;
                for note in note.into_iter().chain(is_long.then_some(LONG_TEXTS)) {
                    job.count_value(note, table, column);
                }
            }
            sheet.rows += 1;
            Ok(())
        })?;
        job.wrote(table, &sheet.name, u64::from(sheet.rows - 1));
        Ok(())
    }

    fn begin_table(
        &mut self,
        job: &mut ConvertJob,
        summary: &TableSummary,
        name: String,
    ) -> Result<Sheet> {
        let mut sheet = self.add_sheet(name, size_of_sheet(summary) > MOST_BYTES_IN_MEMORY)?;
        for (position, column) in summary.table.columns.iter().enumerate() {
            if summary.columns[position]
                .types
                .has(ValueType::Time(TimeKind::Utc))
            {
                job.note(IN_UTC, summary.table.place(position));
            }
            let width = column_width(&column.name, &summary.columns[position]);
            self.workbook
                .worksheet_from_index(sheet.index)?
                .set_column_width(position as u16, width)?;
            let name = SheetValue::Text(Cow::Borrowed(&column.name));
            if self.write_cell(&sheet, position, name)? {
                job.count_value(LONG_TEXTS, summary.table, position);
            }
        }
        sheet.rows = 1;
        Ok(sheet)
    }

    fn add_sheet(&mut self, name: String, is_large: bool) -> Result<Sheet> {
        let index = self.workbook.worksheets().len();
        let worksheet = if is_large {
            self.workbook.add_worksheet_with_constant_memory()?
        } else {
            self.workbook.add_worksheet()
        };
        worksheet.set_name(&name)?.set_freeze_panes(1, 0)?;
        Ok(Sheet {
            index,
            name,
            rows: 0,
        })
    }

    /// Writes into the sheet's next row. Returns whether the value is a text too long for a cell.
    fn write_cell(&mut self, sheet: &Sheet, column: usize, mut value: SheetValue) -> Result<bool> {
        let mut is_long = false;
        if let SheetValue::Text(text) = &mut value {
            let pieces = pieces_of_long_text(text);
            if !pieces.is_empty() {
                let range = self.write_long_text(sheet, column, &pieces)?;
                let start: String = text.chars().take(SHOWN_OF_LONG_TEXT).collect();
                *text = Cow::Owned(format!("{start}… [the whole text is in {range}]"));
                is_long = true;
            }
        }
        let worksheet = self.workbook.worksheet_from_index(sheet.index)?;
        let row = sheet.rows;
        let column = column as u16;
        match value {
            SheetValue::Blank => worksheet,
            SheetValue::Boolean(boolean) => worksheet.write_boolean(row, column, boolean)?,
            SheetValue::Integer(integer) => {
                worksheet.write_number_with_format(row, column, integer as f64, &self.integer)?
            }
            SheetValue::Real(real) => worksheet.write_number(row, column, real)?,
            SheetValue::Decimal(real, places) => {
                let format = &self.decimals[usize::from(places).min(self.decimals.len() - 1)];
                worksheet.write_number_with_format(row, column, real, format)?
            }
            SheetValue::Time(at, kind) => {
                let day =
                    ExcelDateTime::from_ymd(at.year() as u16, at.month() as u8, at.day() as u8)?;
                let time = day.and_hms_milli(
                    at.hour() as u16,
                    at.minute() as u8,
                    at.second() as u8,
                    at.millisecond() as u16,
                )?;
                let format = if kind == TimeKind::Date {
                    &self.date
                } else {
                    &self.timestamp
                };
                worksheet.write_datetime_with_format(row, column, time, format)?
            }
            SheetValue::Text(text) => {
                let format = if row == 0 { &self.heading } else { &self.text };
                worksheet.write_string_with_format(row, column, text, format)?
            }
        };
        Ok(is_long)
    }

    /// Writes a row for each piece of the text of a cell, and returns the range that has the pieces.
    fn write_long_text(&mut self, owner: &Sheet, column: usize, pieces: &[&str]) -> Result<String> {
        let mut sheet = match self.long_texts.take() {
            Some(sheet) if sheet.rows as usize + pieces.len() <= MOST_ROWS as usize => sheet,
            _ => {
                let name = self.names.claim("long_texts");
                let mut sheet = self.add_sheet(name, true)?;
                self.write_texts(&mut sheet, ["sheet", "cell", "text"])?;
                sheet
            }
        };
        let cell = utility::row_col_to_cell(owner.rows, column as u16);
        let first = sheet.rows + 1;
        for piece in pieces {
            self.write_texts(&mut sheet, [&owner.name, &cell, piece])?;
        }
        let range = format!("{}!C{first}:C{}", sheet.name, sheet.rows);
        self.long_texts = Some(sheet);
        Ok(range)
    }

    fn write_texts(&mut self, sheet: &mut Sheet, texts: [&str; 3]) -> Result<()> {
        for (column, text) in texts.into_iter().enumerate() {
            self.write_cell(sheet, column, SheetValue::Text(Cow::Borrowed(text)))?;
        }
        sheet.rows += 1;
        Ok(())
    }
}
