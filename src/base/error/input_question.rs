//! What denest asks when a file could be read in two ways.

use super::choice::Choice;
use crate::base::advice::flag_with;

/// What is unclear about a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InputQuestion {
    /// A JSON file has more after its first array.
    #[error("the file starts with an array and goes on, so its arrays could be pages or documents")]
    ArraysUnclear,
    /// Each line is a number, a string or an array, and then an object.
    #[error(
        "what stands before the object of each line could be a prefix or a document of its own"
    )]
    PrefixOrDocument,
    /// A value lacks the list that `--tidy` found the records in.
    #[error("this value has nothing at {path}, where --tidy found the records of earlier files")]
    #[non_exhaustive]
    GuessedRecordsMissing {
        /// The path of the `records` rule.
        path: String,
    },
    /// A first row does not look like the header that `--tidy` found in earlier files.
    #[error("--tidy found a header in earlier files, but this first row could be data")]
    GuessedHeaderMissing,
    /// A known source is now to get other fields from its path or its lines.
    #[error("with this {flag} its documents get other fields than before, and so other ids")]
    #[non_exhaustive]
    FieldsChanged {
        /// `--from-path` or `--line-prefix`.
        flag: &'static str,
    },
    /// A table's first row may be a title.
    #[error("this row could be a title or the header; the table may start at line {header_line}")]
    #[non_exhaustive]
    TitleOrHeader {
        /// The line that is the header if the first row is not.
        header_line: u64,
    },
    /// A table's first row looks like data.
    #[error("the first row holds values, so the file may have no header")]
    #[non_exhaustive]
    HeaderMissing {
        /// How many cells the row has.
        columns: usize,
    },
    /// The row below a table's header looks like more names.
    #[error("this row and the next both look like names, so the header may have two rows")]
    #[non_exhaustive]
    HeaderOfTwoRows {
        /// The line of the upper row.
        upper_line: u64,
        /// The line of the lower row.
        lower_line: u64,
    },
    /// The lines that `--skip-rows` passed over in an earlier load now look like part of the table.
    #[error(
        "this source was last read with --skip-rows {skip_rows}, but those lines now look like part of the table"
    )]
    #[non_exhaustive]
    TitleGone {
        /// The remembered number of lines.
        skip_rows: usize,
    },
    /// Two separators give equally regular rows.
    #[error("the cells could be set apart by {:?} or by {:?}", char::from(.delimiters[0]), char::from(.delimiters[1]))]
    #[non_exhaustive]
    DelimiterUnclear {
        /// The two separators.
        delimiters: [u8; 2],
    },
    /// A cell's value depends on the decimal mark.
    #[error(
        "column {column}: `{cell}` can be read in two ways, with a decimal point or a decimal comma"
    )]
    #[non_exhaustive]
    DecimalUnclear {
        /// The column's name.
        column: String,
        /// The cell.
        cell: String,
        /// Its value with a decimal point, if it is a number then.
        with_point: Option<String>,
        /// Its value with a decimal comma.
        with_comma: String,
    },
    /// A column's numbers may be codes, such as versions.
    #[error("column {path}: `{cell}` could be a code, whose spelling a number does not keep")]
    #[non_exhaustive]
    CodeOrNumber {
        /// The column, as a rule names it.
        path: String,
        /// A cell such as `1.10`.
        cell: String,
        /// If the column is stored as numbers: its root table, and the flags of that table's rules.
        rebuild: Option<(String, Vec<String>)>,
    },
    /// A table's row may be no data.
    #[error("this row holds the sums of the rows above it, so it would double every total")]
    TotalsRow,
    /// A tab-separated file has backslashes as PostgreSQL's `COPY` writes them.
    #[error("the backslash in `{cell}` may be an escape, as in PostgreSQL's COPY text")]
    #[non_exhaustive]
    PostgresEscapes {
        /// The cell's first backslash, and what follows it.
        cell: String,
    },
    /// A quote inside a quoted cell has a backslash, and is not doubled.
    #[error("a quote inside a quoted cell is written \\\", as Spark does, and not doubled")]
    SparkEscapes,
    /// A key's column was stored as numbers, which do not keep apart what its cells do.
    #[error(
        "the key column {column} was stored as numbers, which cannot tell `{cell}` from its other spellings"
    )]
    #[non_exhaustive]
    KeyStoredAsNumber {
        /// The column's name.
        column: String,
        /// A cell such as `1.10`.
        cell: String,
    },
}

impl InputQuestion {
    pub(super) fn choices(&self) -> Vec<Choice> {
        match self {
            Self::ArraysUnclear => vec![
                Choice::new(
                    &["--arrays", "pages"],
                    "the elements of each array are the documents",
                ),
                Choice::new(&["--arrays", "documents"], "each array is one document"),
            ],
            Self::PrefixOrDocument => vec![
                Choice::new(
                    &["--line-prefix", "prefix"],
                    "keep it in a column named prefix",
                ),
                Choice::new(&["--input-format", "json"], "each value is one document"),
            ],
            Self::GuessedRecordsMissing { path } => vec![
                Choice::new(
                    &flag_with("--records", path),
                    "it holds no records: pass over such values from now on",
                ),
                Choice::new(
                    &["--table", "other"],
                    "it is other data: load the input into another table",
                ),
            ],
            Self::GuessedHeaderMissing => vec![
                Choice::new(
                    &["--header", "."],
                    "it is a header, as every first row is from now on",
                ),
                Choice::new(
                    &["--table", "other"],
                    "it is data: load the input into another table",
                ),
            ],
            Self::FieldsChanged { .. } => vec![
                Choice::new(
                    &["--append"],
                    "keep the stored documents beside the new ones",
                ),
                Choice::new(
                    &["--sync", "--allow-removal"],
                    "replace all that this source held",
                ),
            ],
            Self::TitleOrHeader { header_line } => vec![header_at(*header_line), header_at(1)],
            Self::HeaderMissing { columns } => {
                let names: Vec<String> =
                    (1..=*columns).map(|number| format!("c{number}")).collect();
                let effect = "it has none: give the columns these names, or better ones";
                vec![
                    Choice::new(&["--columns", &names.join(",")], effect),
                    header_at(1),
                ]
            }
            Self::HeaderOfTwoRows {
                upper_line,
                lower_line,
            } => {
                let above = (upper_line - 1).to_string();
                vec![
                    Choice::new(
                        &["--skip-rows", &above, "--header-rows", "2"],
                        "join both rows into the names",
                    ),
                    header_at(*lower_line),
                    header_at(*upper_line),
                ]
            }
            Self::TitleGone { skip_rows } => vec![
                Choice::new(&["--skip-rows", "0"], "the table starts at line 1"),
                Choice::new(
                    &["--skip-rows", &skip_rows.to_string()],
                    "pass over them as before",
                ),
            ],
            Self::DelimiterUnclear { delimiters } => {
                delimiters.iter().copied().map(split_at).collect()
            }
            Self::DecimalUnclear {
                with_point,
                with_comma,
                ..
            } => vec![
                Choice::new(
                    &["--decimal", "point"],
                    format!("it is {}", with_point.as_deref().unwrap_or("text")),
                ),
                Choice::new(&["--decimal", "comma"], format!("it is {with_comma}")),
            ],
            Self::CodeOrNumber { path, rebuild, .. } => {
                let choice = |to: &str, effect: &str| {
                    let flag = flag_with("--type", format!("{path}={to}"));
                    match rebuild {
                        Some((table, rules)) => {
                            Choice::rebuild(table, &[&rules[..], &flag].concat(), effect)
                        }
                        None => Choice::new(&flag, effect),
                    }
                };
                vec![
                    choice("text", "they are codes: make the column text"),
                    choice("real", "they are numbers"),
                ]
            }
            Self::TotalsRow => vec![
                Choice::new(&["--totals", "keep"], "it is data: load it"),
                Choice::new(
                    &["--totals", "skip"],
                    "leave out such rows, also in the table's later files, and remove any that this file has stored",
                ),
            ],
            Self::PostgresEscapes { .. } => vec![
                Choice::new(
                    &["--escapes", "postgres"],
                    "\\N is null, \\n a line break, and \\\\ a backslash",
                ),
                Choice::new(&["--escapes", "none"], "backslashes are plain text"),
            ],
            Self::SparkEscapes => {
                vec![Choice::new(&["--escapes", "spark"], "read \\\" as a quote")]
            }
            Self::KeyStoredAsNumber { .. } => {
                vec![Choice::new(
                    &["--replace"],
                    "remove the table's documents, and load these with their keys as written",
                )]
            }
        }
    }
}

fn header_at(line: u64) -> Choice {
    let effect = if line == 1 {
        "the first row is the header".into()
    } else {
        format!("the header is line {line}")
    };
    Choice::new(&["--skip-rows", &(line - 1).to_string()], effect)
}

fn split_at(delimiter: u8) -> Choice {
    let character = char::from(delimiter);
    let value = if delimiter == b'\t' {
        "tab".to_owned()
    } else {
        character.to_string()
    };
    Choice::new(&["--delimiter", &value], format!("split at {character:?}"))
}
