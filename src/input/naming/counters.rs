//! Finds the numbers in the names of one series that need not rise with time.

use super::parts::{DividedName, NamePart};

/// Words after which a number counts up, whatever numbers follow.
const COUNTING: &str = "v ver version release rev part page chunk segment batch run seq step epoch year quarter q \
                        month week w day hour h minute";
/// Words after which a number names something.
const NAMING: &str =
    "store shop site branch region host server node device sensor user customer client tenant";

/// Turns each such number into a `NamePart::Unordered`.
pub fn mark_unordered(series: &mut [DividedName]) {
    let length = series.iter().map(|name| name.parts.len()).min();
    // From the end, since dividing a number moves the later ones.
    for at in (0..length.unwrap_or(0)).rev() {
        if series.iter().any(|name| name.number(at).is_none()) {
            continue;
        }
        let first = &series[0];
        if first.follows(at, NAMING) || first.is_in_hash(at) {
            mark(series, at);
        } else if series.iter().all(|name| name.counts(at)) {
            continue;
        } else if let Some(halves) = all(series, |name| name.halves(at)) {
            if may_wrap(halves) {
                for name in series.iter_mut() {
                    name.divide(at);
                }
                mark(series, at);
            }
        } else if all(series, |name| name.pair(at)).is_some_and(may_wrap)
            || is_contradicted(series, at)
        {
            mark(series, at);
        }
    }
}

fn all<T>(series: &[DividedName], of: impl Fn(&DividedName) -> Option<T>) -> Option<Vec<T>> {
    series.iter().map(of).collect()
}

fn mark(series: &mut [DividedName], at: usize) {
    for name in series {
        if let Some(number) = name.number(at) {
            name.parts[at] = NamePart::Unordered(number);
        }
    }
}

/// Whether pairs such as a month and a day are in another order if they are swapped, or may span a new year.
fn may_wrap(mut pairs: Vec<(u128, u128)>) -> bool {
    pairs.sort_unstable();
    let (least, most) = (pairs[0].0, pairs[pairs.len() - 1].0);
    (most <= 12 && most - least >= 6) || !pairs.is_sorted_by_key(|pair| pair.1)
}

/// Whether a later number falls where this one rises, as in `a1/d-5` and `a2/d-3`.
fn is_contradicted(series: &[DividedName], at: usize) -> bool {
    let mut sorted = Vec::from_iter(series);
    sorted.sort_by_key(|name| (&name.dates, &name.parts));
    sorted.windows(2).any(|pair| {
        let (a, b) = (pair[0], pair[1]);
        let falls = |later: usize| {
            let numbers = a.number(later).zip(b.number(later));
            numbers.is_some_and(|(a, b)| a > b) && !a.follows(later, COUNTING)
        };
        a.dates == b.dates
            && a.parts[..at] == b.parts[..at]
            && a.parts[at] != b.parts[at]
            && (at + 1..a.parts.len()).any(falls)
    })
}

/// Two numbers that could be a month, and a day or a year.
fn day_and_month(first: u128, second: u128) -> Option<(u128, u128)> {
    let (least, most) = (first.min(second), first.max(second));
    ((1..=12).contains(&least) && most <= 31).then_some((first, second))
}

impl DividedName {
    fn number(&self, at: usize) -> Option<u128> {
        match self.parts.get(at)? {
            NamePart::Number(number) => Some(*number),
            _ => None,
        }
    }

    fn word(&self, at: usize) -> Option<&str> {
        match self.parts.get(at)? {
            NamePart::Word(word) => Some(word),
            _ => None,
        }
    }

    fn follows(&self, at: usize, words: &str) -> bool {
        let before = at.checked_sub(1).and_then(|before| self.word(before));
        before.is_some_and(|before| words.split_whitespace().any(|word| word == before))
    }

    /// Whether the part has this punctuation before it, or none for `None`.
    fn has_gap(&self, at: usize, gap: Option<char>) -> bool {
        self.layout.get(at).is_some_and(|part| part.gap == gap)
    }

    /// Whether it is in a word such as `9f3a` or `7xk2`.
    fn is_in_hash(&self, at: usize) -> bool {
        let is_hex = |word: &str| word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_joined = |at: usize| self.has_gap(at, None);
        let has_letters_after = is_joined(at + 1)
            && (self.word(at + 1)).is_some_and(|word| is_hex(word) || is_joined(at + 2));
        let ends_hash =
            at >= 2 && is_joined(at) && is_joined(at - 1) && self.word(at - 1).is_some_and(is_hex);
        (has_letters_after || ends_hash) && !self.counts(at)
    }

    /// Whether it is in a run of numbers that has the greatest unit first: a date, a time or a version.
    fn counts(&self, at: usize) -> bool {
        let is_in_run = |at: &usize| {
            matches!(self.parts[*at], NamePart::Number(_) | NamePart::Month(_))
                || self.word(*at) == Some("t")
        };
        let start = (0..at).rev().take_while(is_in_run).last().unwrap_or(at);
        let is_version = self.has_gap(start + 1, Some('.'))
            && self.number(start + 1).is_some()
            && (self.layout[start].width == 1 || self.layout[start + 1].width == 1);
        is_version
            || (start..=at).any(|at| matches!(self.number(at), Some(1900..2100)))
            || (start > 0 && self.parts[start - 1] == NamePart::Date)
            || self.follows(start, COUNTING)
    }

    /// `1231`.
    fn halves(&self, at: usize) -> Option<(u128, u128)> {
        let number = self.number(at).filter(|_| self.layout[at].width == 4)?;
        day_and_month(number / 100, number % 100)
    }

    /// `12_31`.
    fn pair(&self, at: usize) -> Option<(u128, u128)> {
        let of_two_digits = |at: usize| self.number(at).filter(|_| self.layout[at].width == 2);
        day_and_month(of_two_digits(at)?, of_two_digits(at + 1)?)
    }

    fn divide(&mut self, at: usize) {
        if let Some((first, second)) = self.halves(at) {
            self.parts
                .splice(at..=at, [first, second].map(NamePart::Number));
            self.layout.insert(at, self.layout[at]);
        }
    }
}
