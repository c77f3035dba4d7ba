//! Finds cells that read as a number and may mean something else: the version `1.10`, the commit `1234e56`, or
//! `1.200` for twelve hundred. What it finds does not depend on the order of the rows.

use foldhash::HashSet;

use super::kind::ColumnKind;
use super::numeral::{DecimalSign, write_number};
use crate::base::error::{Error, InputQuestion};
use crate::base::words::excerpt;
use crate::input::options::{Decimal, Fractions};
use crate::rules::{Name, Path};

/// Names of codes. The first count as a name's last word, the others only alone, unlike in `cross_section`.
const CODE_ENDINGS: &str = "version ver revision firmware code id sku commit sha hash";
const CODE_NAMES: &str = "release build section chapter clause icd icd9";
const QUANTITIES: &str = "price prices amount cost total sum fee tax vat discount balance salary revenue sales \
                          rate percent qty quantity weight mass length width height distance duration temperature \
                          temp speed size volume score rating ratio avg average mean lat latitude lon lng longitude";
/// A column with more different values like `1.1` holds measurements.
const MOST_VERSIONS: usize = 4096;

/// Where a cell is.
#[derive(Clone, Copy, Default)]
pub struct RowPlace<'a> {
    pub source: &'a str,
    pub line: u64,
}

#[derive(Clone, Debug)]
pub struct FirstCell {
    pub source: String,
    pub line: u64,
    pub cell: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherMeaning {
    Code,
    /// A code or a number; nothing tells which.
    MaybeCode,
    /// The point may set thousands apart.
    MaybeThousands,
}

/// A column whose cells may not mean the numbers that they read as.
#[derive(Clone, Debug)]
pub struct UnclearNumbers {
    pub column: String,
    pub meaning: OtherMeaning,
    example: FirstCell,
}

impl UnclearNumbers {
    /// `rebuild` has the table and the flags of its rules, if the column is stored as numbers already.
    pub fn question(&self, rebuild: Option<(String, Vec<String>)>) -> Error {
        let FirstCell { source, line, cell } = &self.example;
        let question = match self.meaning {
            OtherMeaning::MaybeThousands => decimal_unclear(&self.column, cell.as_bytes()),
            OtherMeaning::Code | OtherMeaning::MaybeCode => InputQuestion::CodeOrNumber {
                path: Path::of_keys([&self.column]).to_string(),
                cell: cell.clone(),
                rebuild,
            },
        };
        Error::from(question).at(source, *line, None)
    }
}

pub fn decimal_unclear(column: &str, text: &[u8]) -> InputQuestion {
    let value = |decimal| {
        let mut value = Vec::new();
        write_number(text, decimal, &mut value)
            .then(|| String::from_utf8_lossy(&value).into_owned())
    };
    InputQuestion::DecimalUnclear {
        column: column.to_owned(),
        cell: String::from_utf8_lossy(text.trim_ascii()).into_owned(),
        with_point: value(Decimal::Point),
        with_comma: value(Decimal::Comma).unwrap_or_default(),
    }
}

/// Whether a column's name says that it holds amounts of something.
pub fn is_quantity(column: &str) -> bool {
    Name::of(column.as_bytes()).has_word(QUANTITIES)
}

fn is_code(column: &str) -> bool {
    let name = Name::of(column.as_bytes());
    name.ends_in(CODE_ENDINGS) || name.is(CODE_NAMES)
}

/// What one file's cells in a column have to say to other files, and what they leave open.
#[derive(Clone, Debug)]
pub struct ColumnSigns {
    pub(super) column: String,
    /// A cell is a number only with a decimal point, or only with a decimal comma.
    pub(super) has_point: bool,
    pub(super) has_comma: bool,
    /// A comma in a cell is not a decimal comma, if the file has decimal points.
    pub(super) has_grouping_comma: bool,
    /// `1.200`, and whether the other cells cast doubt on its point.
    pub(super) unclear_point: Option<UnclearNumbers>,
    pub(super) may_have_thousands: bool,
    /// `1,200`.
    pub(super) unclear_comma: Option<UnclearNumbers>,
    /// With an example, unless they are measurements.
    pub(super) places: Option<(Fractions, Option<UnclearNumbers>)>,
}

/// How the numbers of one column are written. Each example is the first of its sort.
#[derive(Debug, Default)]
pub struct Spellings {
    /// The digits of the longest whole number but `0`.
    longest_whole: usize,
    /// A number that is neither whole nor like `1.200`, such as `1.5`, `1e-3` or `1,200.50`.
    has_fraction: bool,
    /// A number that is no version, such as `-1.5`, `1.05` or `1.2345`.
    has_measurement: bool,
    /// A number that has only one reading, with this mark.
    has_point: bool,
    has_comma: bool,
    /// `1,200.50`.
    has_grouping_comma: bool,
    /// The hashes of the cells like `1.1`.
    versions: HashSet<u64>,
    /// `1.1` or `1.0`.
    one_place: Option<Box<FirstCell>>,
    /// `1.10` or `1.00`.
    two_places: Option<Box<FirstCell>>,
    /// `1,200`.
    unclear_comma: Option<Box<FirstCell>>,
    /// `1.1` or `1,1`, but not `1.0`.
    dotted: Option<Box<FirstCell>>,
    /// `1.10`.
    padded: Option<Box<FirstCell>>,
    /// `12e3`.
    exponent: Option<Box<FirstCell>>,
    /// `1234e56`, as no one writes a number.
    hash: Option<Box<FirstCell>>,
    /// `1.234`.
    grouped: Option<Box<FirstCell>>,
    /// `1.200`.
    round: Option<Box<FirstCell>>,
    /// `15.000`.
    thousand: Option<Box<FirstCell>>,
    /// `1.200.000`.
    million: Option<Box<FirstCell>>,
}

pub fn keep_first(first: &mut Option<Box<FirstCell>>, cell: &[u8], place: RowPlace) {
    first.get_or_insert_with(|| {
        Box::new(FirstCell {
            source: place.source.to_owned(),
            line: place.line,
            cell: excerpt(cell),
        })
    });
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

fn is_zero(digits: &[u8]) -> bool {
    digits.iter().all(|&digit| digit == b'0')
}

/// Whether the mark between these digits could set thousands apart.
fn is_grouped(whole: &[u8], fraction: &[u8]) -> bool {
    fraction.len() == 3 && whole.len() <= 3 && whole[0] != b'0'
}

impl Spellings {
    /// Takes any cell of a text file.
    pub fn add(&mut self, cell: &[u8], place: RowPlace) {
        let cell = cell.trim_ascii();
        let (whole, rest) = split_digits(cell.strip_prefix(b"-").unwrap_or(cell));
        let Some((mark, rest)) = rest.split_first() else {
            if whole != b"0" {
                self.longest_whole = self.longest_whole.max(whole.len());
            }
            return;
        };
        let (digits, rest) = split_digits(rest);
        let is_plain = !whole.is_empty() && !digits.is_empty() && rest.is_empty();
        if *mark == b',' && is_plain && digits.len() != 3 && !is_zero(digits) {
            keep_first(&mut self.dotted, cell, place);
        }
        match mark {
            b'.' if is_plain => self.add_dotted(cell, whole, digits, place),
            b'e' | b'E' if is_plain && cell[0] != b'-' => {
                keep_first(&mut self.exponent, cell, place);
                let is_zero_in_front = whole == b"0" || (whole.len() > 1 && digits[0] == b'0');
                if whole.len() > 3 || digits.len() > 3 || cell.len() > 6 || is_zero_in_front {
                    keep_first(&mut self.hash, cell, place);
                }
            }
            b',' if is_plain => {
                (self.has_fraction, self.has_measurement) = (true, true);
                if is_grouped(whole, digits) {
                    keep_first(&mut self.unclear_comma, cell, place);
                } else {
                    self.has_comma = true;
                }
            }
            // Its first thousands have shown all that the column's further ones can.
            b',' if self.has_grouping_comma => {}
            b'.' if (self.has_comma || self.has_point) && self.has_measurement => {}
            _ => match DecimalSign::of(cell) {
                Some(DecimalSign::Unclear) if *mark == b'.' => {
                    keep_first(&mut self.million, cell, place)
                }
                Some(sign) => {
                    (self.has_fraction, self.has_measurement) = (true, true);
                    self.has_point |= sign == DecimalSign::Point;
                    self.has_comma |= sign == DecimalSign::Comma;
                    self.has_grouping_comma |= sign == DecimalSign::Point && *mark == b',';
                }
                None => {}
            },
        }
    }

    fn add_dotted(&mut self, cell: &[u8], whole: &[u8], fraction: &[u8], place: RowPlace) {
        if is_grouped(whole, fraction) {
            keep_first(&mut self.grouped, cell, place);
            if fraction.ends_with(b"0") {
                keep_first(&mut self.round, cell, place);
            }
            if fraction == b"000" {
                keep_first(&mut self.thousand, cell, place);
            }
        } else {
            (self.has_fraction, self.has_point) = (true, true);
        }
        match fraction {
            [_] => keep_first(&mut self.one_place, cell, place),
            [_, b'0'] => keep_first(&mut self.two_places, cell, place),
            _ => {}
        }
        if is_zero(fraction) {
            return;
        }
        keep_first(&mut self.dotted, cell, place);
        if fraction.ends_with(b"0") {
            keep_first(&mut self.padded, cell, place);
        }
        self.has_measurement |= cell[0] == b'-'
            || fraction[0] == b'0'
            || fraction.len() > 3
            || self.versions.len() > MOST_VERSIONS;
        if !self.has_measurement && fraction.len() == 1 {
            self.versions.insert(xxhash_rust::xxh3::xxh3_64(cell));
        }
    }

    /// `None` if it has had only whole numbers. Call it for the cells of one file. `is_ruled` says
    /// that the column has a `type` rule or is a key.
    pub fn signs(&self, column: &str, is_ruled: bool) -> Option<ColumnSigns> {
        let with_point = self.grouped.as_deref().or(self.million.as_deref());
        if !self.has_fraction && with_point.is_none() {
            return None;
        }
        let unclear = |meaning, example: Option<&FirstCell>| {
            Some(UnclearNumbers {
                column: column.to_owned(),
                meaning,
                example: example?.clone(),
            })
        };
        let of_codes = |places, example| Some((places, unclear(OtherMeaning::MaybeCode, example)));
        let places = match (self.one_place.as_deref(), self.two_places.as_deref()) {
            _ if is_ruled || is_quantity(column) => None,
            _ if self.has_measurement => Some((Fractions::Measured, None)),
            (Some(example), None) => of_codes(Fractions::Shortest, Some(example)),
            (None, Some(example)) => of_codes(Fractions::Padded, Some(example)),
            _ => None,
        };
        Some(ColumnSigns {
            column: column.to_owned(),
            has_point: self.has_point,
            has_comma: self.has_comma,
            has_grouping_comma: self.has_grouping_comma || self.unclear_comma.is_some(),
            unclear_point: unclear(OtherMeaning::MaybeThousands, with_point),
            may_have_thousands: self.as_thousands(None).is_some(),
            unclear_comma: unclear(OtherMeaning::MaybeThousands, self.unclear_comma.as_deref()),
            places,
        })
    }

    /// `stored` is the kind that earlier loads have given the column.
    pub fn judge(&self, column: &str, stored: Option<ColumnKind>) -> Option<UnclearNumbers> {
        let (meaning, example) = self
            .as_codes(column, stored.is_some())
            .or_else(|| Some((OtherMeaning::MaybeThousands, self.as_thousands(stored)?)))?;
        Some(UnclearNumbers {
            column: column.to_owned(),
            meaning,
            example: example.clone(),
        })
    }

    fn as_codes(&self, column: &str, is_stored: bool) -> Option<(OtherMeaning, &FirstCell)> {
        // Prices have two places throughout, and most programs never write a zero at the end.
        let mixed = self
            .two_places
            .as_deref()
            .filter(|_| self.one_place.is_some());
        if self.dotted.is_none() && self.exponent.is_none() && mixed.is_none() {
            return None;
        }
        if is_code(column) {
            // A stored column loses nothing by `1.1`. A new one must be ready for `1.10`.
            let version = if is_stored {
                &self.padded
            } else {
                &self.dotted
            };
            let example = version.as_deref().or(self.exponent.as_deref()).or(mixed)?;
            return Some((OtherMeaning::Code, example));
        }
        if is_quantity(column) {
            return None;
        }
        if let Some(hash) = self.hash.as_deref().filter(|_| !self.has_fraction) {
            return Some((OtherMeaning::Code, hash));
        }
        Some((
            OtherMeaning::MaybeCode,
            mixed.filter(|_| !self.has_measurement)?,
        ))
    }

    /// Whoever writes `1.200` for 1.2 writes `950.000` too, and whoever groups digits never writes `1200`.
    fn as_thousands(&self, stored: Option<ColumnKind>) -> Option<&FirstCell> {
        if self.has_fraction || self.longest_whole > 3 {
            return None;
        }
        let example = match (stored, self.longest_whole) {
            (Some(ColumnKind::NumericComma), _) => return None,
            _ if self.million.is_some() => &self.million,
            (None | Some(ColumnKind::Numeric), 3) => &self.grouped,
            // It has had nothing but whole numbers.
            (Some(ColumnKind::Numeric), _) | (_, 2 | 3) => &self.round,
            (_, 1) => &self.thousand,
            _ => return None,
        };
        example.as_deref()
    }
}
