//! Divides a name into its dates, numbers and words.

use jiff::civil::Date;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// A date as `yyyymmdd`, if it is read year first, day first and month first. The day of a whole month is 0.
pub type Readings = [Option<u32>; 3];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NamePart {
    Date,
    Number(u128),
    /// A month's name with no year beside it.
    Month(u32),
    /// A number that may count up or down, as in `app.1.log` beside `app.log`, or that counts nothing.
    Unordered(u128),
    /// In lower case.
    Word(String),
}

/// How a `NamePart` is written.
#[derive(Clone, Copy)]
pub struct PartLayout {
    /// The punctuation just before it.
    pub gap: Option<char>,
    pub width: usize,
}

#[derive(Default)]
pub struct DividedName {
    pub parts: Vec<NamePart>,
    /// One for each part.
    pub layout: Vec<PartLayout>,
    /// One for each `NamePart::Date`.
    pub dates: Vec<Readings>,
}

impl DividedName {
    fn push(&mut self, part: NamePart, token: &Token) {
        let is_first = token.end == token.text.len();
        self.parts.push(part);
        self.layout.push(PartLayout {
            gap: token.gap.chars().last().or(is_first.then_some('/')),
            width: token.text.len(),
        });
    }
}

/// Digits, letters, or a whole hash.
struct Token<'a> {
    text: &'a str,
    /// The punctuation before it.
    gap: &'a str,
    end: usize,
}

impl Token<'_> {
    fn is_number(&self) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_digit())
    }

    fn small(&self) -> Option<u32> {
        self.text.parse().ok().filter(|_| self.text.len() <= 2)
    }

    fn year(&self) -> Option<u32> {
        let year = self.text.parse().ok()?;
        (self.text.len() == 4 && is_year(year)).then_some(year)
    }

    fn month(&self) -> Option<u32> {
        let is_it = |month: &&str| {
            let start = month.get(..self.text.len());
            start.is_some_and(|start| start.eq_ignore_ascii_case(self.text))
                && (self.text.len() == 3 || start == Some(month) || start == Some("sept"))
        };
        Some(MONTHS.iter().position(is_it)? as u32 + 1)
    }
}

fn is_year(year: u32) -> bool {
    (1900..2100).contains(&year)
}

fn tokens(name: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = 0;
    while let Some(gap) = name[at..].find(char::is_alphanumeric) {
        let (gap, rest) = name[at..].split_at(gap);
        let is_digits = rest.starts_with(|c: char| c.is_ascii_digit());
        let run = rest.find(|c: char| !c.is_alphanumeric() || c.is_ascii_digit() != is_digits);
        let starts_word = at == 0 || !gap.is_empty();
        let hash = starts_word.then(|| hash_length(rest)).flatten();
        let text = &rest[..hash.or(run).unwrap_or(rest.len())];
        at += gap.len() + text.len();
        match tokens.last_mut() {
            Some(day) if !starts_word && ["st", "nd", "rd", "th"].contains(&text) => day.end = at,
            _ => tokens.push(Token { text, gap, end: at }),
        }
    }
    tokens
}

/// The length of the UUID or the hash that a text starts with. Its digits count nothing.
fn hash_length(text: &str) -> Option<usize> {
    let in_uuid = |(at, byte): (usize, u8)| match at {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    if text.len() >= 36 && text.bytes().take(36).enumerate().all(in_uuid) {
        return Some(36);
    }
    let word = text.split(|c: char| !c.is_alphanumeric()).next()?;
    let is_hex = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    // Neither `db20260101` nor `01dec2025` is one.
    let mut letters = word.split(|c: char| c.is_ascii_digit()).skip(1);
    let is_month = |run: &str| run.eq_ignore_ascii_case("feb") || run.eq_ignore_ascii_case("dec");
    (is_hex && letters.any(|run| !run.is_empty() && !is_month(run))).then_some(word.len())
}

fn date(year: u32, month: u32, day: u32) -> Option<u32> {
    Date::new(year as i16, month as i8, day as i8).ok()?;
    is_year(year).then_some(year * 10000 + month * 100 + day)
}

fn whole_month(year: u32, month: u32) -> Option<u32> {
    Some(date(year, month, 1)? - 1)
}

fn year_last(first: u32, second: u32, year: u32) -> Option<Readings> {
    let readings = [None, date(year, second, first), date(year, first, second)];
    (readings != [None; 3]).then_some(readings)
}

/// Three numbers of two digits. If only the first can be the year, they are in order as plain numbers.
fn short_date(first: u32, second: u32, third: u32) -> Option<Readings> {
    let mut readings = year_last(first, second, 2000 + third)?;
    readings[0] = date(2000 + first, second, third);
    Some(readings)
}

/// A date that is little else, at the start of some tokens, with how many it takes.
fn plain_date(tokens: &[Token]) -> Option<(Readings, usize)> {
    let first = tokens.first()?;
    let sole = |date: Option<u32>| date.map(|date| [Some(date); 3]);
    let month = |token: &Token| token.month().or(token.small());
    let of_three = || {
        let [a, b, c] = tokens.first_chunk()?;
        if let Some(year) = a.year() {
            sole(date(year, month(b)?, c.small()?))
        } else if let Some(month) = a.month() {
            sole(date(c.year()?, month, b.small()?))
        } else if let (Some(month), Some(year)) = (b.month(), c.year()) {
            sole(date(year, month, a.small()?))
        } else if let Some(month) = b.month() {
            let (a, c) = (a.small()?, c.small()?);
            let readings = [date(2000 + a, month, c), date(2000 + c, month, a), None];
            (readings != [None; 3]).then_some(readings)
        } else {
            year_last(a.small()?, b.small()?, c.year()?).filter(|_| b.gap == c.gap)
        }
    };
    let of_two = || {
        let [a, b] = tokens.first_chunk()?;
        match a.year() {
            Some(year) => sole(whole_month(year, b.month()?)),
            None => sole(whole_month(b.year()?, a.month()?)),
        }
    };
    let of_one = || {
        let is_stamp = first.is_number() && matches!(first.text.len(), 8 | 12 | 14);
        let day: u32 = is_stamp.then(|| first.text[..8].parse().ok())??;
        sole(date(day / 10000, day / 100 % 100, day % 100))
    };
    let taking = |count| move |readings| (readings, count);
    of_three()
        .map(taking(3))
        .or_else(|| of_two().map(taking(2)))
        .or_else(|| of_one().map(taking(1)))
}

/// Like `plain_date`, for digits that could as well be a counter, a version or a time of day.
fn possible_date(tokens: &[Token]) -> Option<(Readings, usize)> {
    let first = tokens.first()?;
    let of_three = || {
        let [a, b, c] = tokens.first_chunk()?;
        let is_regular = b.gap == c.gap && [a, b, c].iter().all(|token| token.text.len() == 2);
        short_date(a.small()?, b.small()?, c.small()?).filter(|_| is_regular)
    };
    let of_two = || {
        let [a, b] = tokens.first_chunk()?;
        let month = match a.year() {
            Some(year) => whole_month(year, b.small()?)?,
            None if tokens.get(2).and_then(Token::small).is_some() => return None,
            // It may be a quarter or a week too.
            None => b.year()? * 10000 + a.small()? * 100,
        };
        Some([Some(month); 3])
    };
    let of_one = || {
        let digits: u32 = first.text.parse().ok()?;
        let is_year_and_month = whole_month(digits / 100 % 10000, digits % 100).is_some();
        match first.text.len() {
            6 if !is_year_and_month => short_date(digits / 10000, digits / 100 % 100, digits % 100),
            8 => year_last(digits / 1_000_000, digits / 10000 % 100, digits % 10000),
            _ => None,
        }
    };
    let taking = |count| move |readings| (readings, count);
    of_three()
        .map(taking(3))
        .or_else(|| of_two().map(taking(2)))
        .or_else(|| of_one().map(taking(1)))
}

pub fn parts_of(path: &str, takes_possible_dates: bool) -> DividedName {
    let mut divided = DividedName::default();
    for name in path.split('/') {
        let tokens = tokens(name);
        let mut rest = &tokens[..];
        // What follows a date is a time.
        let mut looks_for_possible = takes_possible_dates;
        while let Some(token) = rest.first() {
            let possible = || looks_for_possible.then(|| possible_date(rest)).flatten();
            let Some((readings, count)) = plain_date(rest).or_else(possible) else {
                let number = token.text.parse().ok().map(NamePart::Number);
                let part = number.or(token.month().map(NamePart::Month));
                let part = part.unwrap_or_else(|| NamePart::Word(token.text.to_lowercase()));
                divided.push(part, token);
                rest = &rest[1..];
                continue;
            };
            divided.push(NamePart::Date, token);
            divided.dates.push(readings);
            if let Some(time) = token.text.get(8..).filter(|_| count == 1) {
                let time = format!("{time:0<6}").parse().unwrap_or(0);
                divided.push(NamePart::Number(time), token);
            }
            looks_for_possible = false;
            rest = &rest[count..];
        }
    }
    divided
}

/// A path with a mark for each number and month, which the files of one series share.
pub fn shape_of(path: &str) -> String {
    let mut shape = String::new();
    for token in tokens(path) {
        let is_variable = token.is_number() || token.month().is_some();
        shape += token.gap;
        shape += if is_variable { "#" } else { token.text };
    }
    shape
}

/// A name without the date, and the time or number after it, that it starts with.
pub fn without_front_date(name: &str) -> &str {
    let tokens = tokens(name);
    let is_year_or_stamp =
        |token: &Token| token.year().is_some() || (token.is_number() && token.text.len() >= 8);
    let mut count = match plain_date(&tokens).or_else(|| possible_date(&tokens)) {
        Some((_, count)) => count,
        None if tokens.first().is_some_and(is_year_or_stamp) => 1,
        None => return name,
    };
    let is_time = |token: &Token| token.is_number() || ["T", "Z"].contains(&token.text);
    count += tokens[count..]
        .iter()
        .take_while(|token| is_time(token))
        .count();
    // The digit of `3d` belongs to its word, unless the date itself runs into the word.
    let is_in_word = |count: usize| tokens.get(count).is_some_and(|next| next.gap.is_empty());
    if count > 1 && is_in_word(count) && tokens[count - 1].text.len() == 1 {
        count -= 1;
    }
    name[tokens[count - 1].end..].trim_start_matches(|c: char| !c.is_alphanumeric())
}
