//! Finds the rows that hold the sums of the rows above them, which would double every total.

use std::collections::VecDeque;

use super::row::{InputTable, RowIterator, TableRow};
use crate::base::error::{Error, InputQuestion, Result};
use crate::input::columns::{is_missing_mark, values_of};
use crate::input::options::Totals;
use crate::rules::Name;

/// The row of sums, and the few lines of remarks that may follow it.
const ROWS_AHEAD: usize = 8;
const LABELS: &str = "subtotal subtotals zwischensumme 小计 小計 \
                      total totals totale totales totaal totalt sum sums summe summa suma somme gesamt \
                      gesamtsumme insgesamt razem yhteensä итого всего 合计 合計 总计";
const FILLERS: &str = "grand sub sous overall general général";
/// Labels of the rows that stand beside one of totals.
const STATISTICS: &str = "rows records items count average avg mean median min minimum max maximum stdev anzahl \
                          durchschnitt mittelwert";
const STATISTICS_FILLERS: &str = "row record item number no of total";

struct TotalsWatch<'a> {
    /// `None` after the last.
    rows: Option<RowIterator<'a>>,
    label: &'a str,
    answer: Option<Totals>,
    ahead: VecDeque<TableRow>,
    /// Of the rows of data before those.
    columns: Vec<ColumnSum>,
    /// Of those among them that follow the last row of sums, if there has been one.
    section: Option<Vec<ColumnSum>>,
    /// The cells of the row at hand.
    terms: Vec<Term>,
}

#[derive(Clone, Copy)]
enum Term {
    Blank,
    Missing,
    Text,
    /// With a decimal point, and with a decimal comma.
    Number([f64; 2]),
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
    fn term(&self, cell: &[u8]) -> Term {
        if cell.is_empty() {
            return Term::Blank;
        }
        if self.has_text {
            return Term::Text;
        }
        match values_of(cell) {
            Some(values) => Term::Number(values),
            None if is_missing_mark(cell) => Term::Missing,
            None => Term::Text,
        }
    }

    fn add(&mut self, term: Term) {
        match term {
            Term::Blank => self.has_blank = true,
            Term::Text => self.has_text = true,
            Term::Missing | Term::Number([0.0, _]) => {}
            Term::Number([point, comma]) => {
                if self.terms == 0 {
                    self.first = point;
                }
                self.terms += 1;
                self.sums = [self.sums[0] + point, self.sums[1] + comma];
            }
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
        let mut watch = TotalsWatch {
            rows: Some(Box::new(self.rows)),
            label: self.label,
            answer: self.totals,
            ahead: VecDeque::new(),
            columns: Vec::new(),
            section: None,
            terms: Vec::new(),
        };
        let rows: RowIterator = Box::new(std::iter::from_fn(move || watch.read().transpose()));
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
                self.review(0, false)?;
                break;
            }
        }
        Ok(self.ahead.pop_front())
    }

    fn review_last_rows(&mut self) -> Result<()> {
        let has_number = |row: &TableRow| row.cells().any(|cell| values_of(cell.text).is_some());
        let is_remark = |row: &TableRow| {
            !has_number(row)
                || labels(row).any(|label| label.is_made_of(STATISTICS, STATISTICS_FILLERS))
        };
        let mut positions = Vec::from_iter(0..self.ahead.len());
        positions.retain(|&at| !is_remark(&self.ahead[at]));
        for &at in &positions {
            self.review(at, Some(&at) == positions.last())?;
        }
        Ok(())
    }

    /// Takes a row of `ahead` for one of sums, or adds it to them.
    fn review(&mut self, at: usize, is_last: bool) -> Result<()> {
        let row = &self.ahead[at];
        let width = self.columns.len().max(row.cells().len());
        for columns in self.section.iter_mut().chain([&mut self.columns]) {
            columns.resize(width, ColumnSum::default());
        }
        let cells = self.columns.iter().zip(row.cells());
        self.terms.clear();
        self.terms
            .extend(cells.map(|(column, cell)| column.term(cell.text.trim_ascii())));
        if !self.is_totals(row, is_last) {
            for columns in self.section.iter_mut().chain([&mut self.columns]) {
                for (column, &term) in columns.iter_mut().zip(&self.terms) {
                    column.add(term);
                }
            }
            return Ok(());
        }
        if self.answer.is_none() {
            return Err(Error::from(InputQuestion::TotalsRow).at(self.label, row.line, None));
        }
        self.ahead[at].is_totals = true;
        self.section = Some(Vec::new());
        Ok(())
    }

    fn is_totals(&self, row: &TableRow, is_last: bool) -> bool {
        // Reading a row's labels is slow, so its numbers come first.
        let is_near = |columns: &[ColumnSum]| {
            columns.iter().zip(&self.terms).any(|(column, term)| {
                matches!(*term, Term::Number(values) if values[0] != 0.0 && column.equals(values, 0.5))
            })
        };
        let is_of_all = is_near(&self.columns) && holds_sums(&self.columns, row, is_last);
        let section = self.section.as_deref();
        is_of_all
            || section.is_some_and(|section| is_near(section) && holds_sums(section, row, false))
            || (is_last && self.answer.is_some() && self.is_sum_of_nothing(row))
    }

    /// `Total,0` on a day without sales.
    fn is_sum_of_nothing(&self, row: &TableRow) -> bool {
        let is_zero = |term: &Term| !matches!(term, Term::Number([value, _]) if *value != 0.0);
        self.terms.iter().all(is_zero)
            && self.columns.iter().all(|column| column.terms == 0)
            && has_bare_label(row)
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

/// The less else sets the row apart, the more sums it takes to rule out chance. Only the last row may
/// do without a label.
fn holds_sums(columns: &[ColumnSum], row: &TableRow, is_last: bool) -> bool {
    let has_label = labels(row).any(|label| label.has_word(LABELS));
    if !has_label && !is_last {
        return false;
    }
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
    // `Grand total` or `East total`, but not `Total Recall` below another film of its year.
    let is_plain_label = || has_bare_label(row) || labels(row).any(|label| label.ends_in(LABELS));
    if numbers > 0 && summed.len() == numbers && is_plain_label() {
        return true;
    }
    let is_all_summed = has_label && summed.len() == numbers;
    summed.retain(|column| column.terms > 1 && (is_all_summed || !column.is_counting()));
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
