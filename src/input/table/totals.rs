//! Finds a last row that holds the sums of the columns, which would double every total.

use std::collections::VecDeque;

use super::row::{InputTable, RowIterator, TableRow};
use crate::base::error::{Error, InputQuestion, Result};
use crate::input::columns::{is_missing_mark, values_of};
use crate::input::options::Totals;
use crate::rules::Name;

/// The row of sums, and the few lines of remarks that may follow it.
const ROWS_AHEAD: usize = 4;
const LABELS: &str = "total totals totale totales totaal totalt sum sums summe summa suma somme gesamt \
                      gesamtsumme insgesamt razem yhteensä итого всего 合计 合計 总计";
const FILLERS: &str = "grand overall general général";

struct TotalsWatch<'a> {
    /// `None` after the last.
    rows: Option<RowIterator<'a>>,
    label: &'a str,
    answer: Option<Totals>,
    ahead: VecDeque<TableRow>,
    /// Of the rows before those.
    columns: Vec<ColumnSum>,
}

#[derive(Clone, Default)]
struct ColumnSum {
    /// With a decimal point, and with a decimal comma.
    sums: [f64; 2],
    /// How many numbers are not zero, and the first of them.
    terms: u64,
    first: f64,
    has_text: bool,
    has_blank: bool,
}

impl ColumnSum {
    fn add(&mut self, cell: &[u8]) {
        self.has_blank |= cell.is_empty();
        if self.has_text || cell.is_empty() {
            return;
        }
        match values_of(cell) {
            Some([0.0, _]) => {}
            Some([point, comma]) => {
                if self.terms == 0 {
                    self.first = point;
                }
                self.terms += 1;
                self.sums = [self.sums[0] + point, self.sums[1] + comma];
            }
            None => self.has_text = !is_missing_mark(cell),
        }
    }

    /// `rounding` is how far each term may be from the value that went into the sum.
    fn equals(&self, values: [f64; 2], rounding: f64) -> bool {
        self.sums.iter().zip(values).any(|(sum, value)| {
            let slack = (rounding * self.terms as f64).clamp(0.0, sum.abs() / 100.0);
            (sum - value).abs() <= slack + sum.abs() * 1e-11
        })
    }

    /// As in 1, 2, 3, where the third is the sum by chance.
    fn is_counting(&self) -> bool {
        self.terms == 2 && self.sums[0] == 3.0 * self.first
    }
}

impl InputTable<'_> {
    /// Has a row of sums marked if it is to be left out, or asked about if there is no answer yet.
    pub fn watching_totals(self) -> Self {
        if self.totals == Some(Totals::Keep) {
            return self;
        }
        let rows: RowIterator = Box::new(TotalsWatch {
            rows: Some(Box::new(self.rows)),
            label: self.label,
            answer: self.totals,
            ahead: VecDeque::new(),
            columns: Vec::new(),
        });
        Self {
            rows: rows.peekable(),
            ..self
        }
    }
}

impl TotalsWatch<'_> {
    fn read(&mut self) -> Result<Option<TableRow>> {
        while let Some(rows) = &mut self.rows {
            match rows.next().transpose()? {
                Some(row) => self.ahead.push_back(row),
                None => {
                    self.rows = None;
                    self.review_last_rows()?;
                }
            }
            if self.ahead.len() > ROWS_AHEAD {
                add_row(&mut self.columns, &self.ahead[0]);
                break;
            }
        }
        Ok(self.ahead.pop_front())
    }

    fn review_last_rows(&mut self) -> Result<()> {
        let has_number = |row: &TableRow| row.cells().any(|cell| values_of(cell.text).is_some());
        let Some(last) = self.ahead.iter().rposition(has_number) else {
            return Ok(());
        };
        for row in self.ahead.range(..last) {
            add_row(&mut self.columns, row);
        }
        let row = &mut self.ahead[last];
        let is_totals = holds_sums(&self.columns, row);
        if self.answer == Some(Totals::Skip) {
            // On a day without sales the label is all that shows.
            row.is_totals = is_totals || has_bare_label(row);
        } else if is_totals {
            return Err(Error::from(InputQuestion::TotalsRow).at(self.label, row.line, None));
        }
        Ok(())
    }
}

impl Iterator for TotalsWatch<'_> {
    type Item = Result<TableRow>;

    fn next(&mut self) -> Option<Result<TableRow>> {
        self.read().transpose()
    }
}

fn add_row(columns: &mut Vec<ColumnSum>, row: &TableRow) {
    columns.resize(columns.len().max(row.cells().len()), ColumnSum::default());
    for (column, cell) in columns.iter_mut().zip(row.cells()) {
        column.add(cell.text.trim_ascii());
    }
}

/// The cells that are short enough to be a label.
fn labels(row: &TableRow) -> impl Iterator<Item = Name> {
    let short = row.cells().filter(|cell| cell.text.len() < 64);
    short.map(|cell| Name::of(cell.text))
}

/// `Grand total`, but not `Total Recall`.
fn has_bare_label(row: &TableRow) -> bool {
    labels(row).any(|label| label.is_made_of(LABELS, FILLERS))
}

/// The less else sets the row apart, the more sums it takes to rule out chance.
fn holds_sums(columns: &[ColumnSum], row: &TableRow) -> bool {
    let has_label = labels(row).any(|label| label.has_word(LABELS));
    let mut has_gap = false;
    let mut numbers = 0;
    let mut summed = Vec::new();
    for (column, cell) in columns.iter().zip(row.cells()) {
        let cell = cell.text.trim_ascii();
        has_gap |= cell.is_empty() && !column.has_blank;
        let values = values_of(cell).filter(|values| !column.has_text && values[0] != 0.0);
        let Some(values) = values else { continue };
        numbers += 1;
        if column.equals(values, if has_label { rounding(cell) } else { 0.0 }) {
            summed.push(column);
        }
    }
    if !summed.is_empty() && has_bare_label(row) {
        return true;
    }
    summed.retain(|column| column.terms > 1 && (has_label || !column.is_counting()));
    let terms: u64 = summed.iter().map(|column| column.terms).sum();
    let is_no_chance = terms > 2 && summed.iter().any(|column| column.sums[0].abs() >= 10.0);
    // Some columns may have an average.
    let has_enough = summed.len() * 3 >= numbers;
    !summed.is_empty() && (has_label || (has_enough && (has_gap || is_no_chance)))
}

/// Half a unit in the last place of a number.
fn rounding(cell: &[u8]) -> f64 {
    let fraction = memchr::memrchr2(b'.', b',', cell).map_or(&[][..], |mark| &cell[mark..]);
    let digits = fraction.iter().filter(|byte| byte.is_ascii_digit()).count();
    0.5 / 10f64.powf(digits as f64)
}
