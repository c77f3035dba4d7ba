//! Python literals, as `repr` prints them and pandas writes them into cells, translated to JSON.

use super::diagnose::{Fault, SyntaxError, mistake};
use super::limits::MAX_DEPTH;
use super::number;
use super::python_string::{read_string, starts_string};
use super::space::skip_space;
use super::string::write_quoted;

/// The JSON text of one Python literal. An error's offset counts from the start of `text`.
///
/// Tuples, sets and numpy arrays become arrays. Keys that are no strings become strings, as with `json.dumps`.
pub fn python_to_json(text: &[u8]) -> Result<Vec<u8>, SyntaxError> {
    let mut literal = Literal {
        text,
        at: 0,
        out: Vec::with_capacity(text.len()),
    };
    literal.value(0)?;
    if literal.peek().is_some() {
        return Err(literal.unexpected(Fault::Trailing));
    }
    Ok(literal.out)
}

type LiteralResult = Result<(), SyntaxError>;

struct Literal<'a> {
    text: &'a [u8],
    at: usize,
    out: Vec<u8>,
}

impl<'a> Literal<'a> {
    /// Passes white space, and returns the next byte.
    fn peek(&mut self) -> Option<u8> {
        self.at = skip_space(self.text, self.at);
        self.text.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn unexpected(&self, fault: Fault) -> SyntaxError {
        SyntaxError::plain(self.text, self.at, fault)
    }

    fn value(&mut self, depth: usize) -> LiteralResult {
        if depth > MAX_DEPTH {
            return Err(SyntaxError::new(self.text, self.at, Fault::TooDeep));
        }
        match self.peek() {
            Some(b'[') => self.items(b']', depth),
            Some(b'(') => self.items(b')', depth),
            Some(b'{') => self.items(b'}', depth),
            _ if starts_string(&self.text[self.at..]) => {
                let content = read_string(self.text, &mut self.at)?;
                write_quoted(&content, &mut self.out);
                Ok(())
            }
            _ => self.word(depth),
        }
    }

    /// A list, a tuple, a set or a dict.
    fn items(&mut self, closer: u8, depth: usize) -> LiteralResult {
        let opener = self.out.len();
        let mut is_dict = closer == b'}';
        let mut count = 0;
        let mut commas = 0;
        self.at += 1;
        self.out.push(b'[');
        while !self.take(closer) {
            // numpy prints the items of an array with only white space between them.
            let is_spaced = closer == b']'
                && commas == 0
                && self.at < self.text.len()
                && self.text[self.at - 1] <= b' ';
            if commas < count && !is_spaced {
                return Err(self.unexpected(Fault::ExpectedCommaOr(closer.into())));
            }
            if count > 0 {
                self.out.push(b',');
            }
            let item = self.out.len();
            self.value(depth + 1)?;
            if count == 0 && self.peek() != Some(b':') {
                is_dict = false;
            }
            if is_dict {
                self.finish_member(item, depth)?;
            }
            count += 1;
            if self.peek() == Some(b',') && commas + 1 < count {
                return Err(mistake(self.at, "a comma is missing between earlier items"));
            }
            commas += usize::from(self.take(b','));
        }
        if closer == b')' && count == 1 && commas == 0 {
            return Err(mistake(
                self.at - 1,
                "a tuple of one item has a comma after it",
            ));
        }
        if is_dict {
            self.out[opener] = b'{';
        }
        self.out.push(if is_dict { b'}' } else { b']' });
        Ok(())
    }

    /// Makes a key of what was written from `key` on, and reads its value.
    fn finish_member(&mut self, key: usize, depth: usize) -> LiteralResult {
        if self.out[key] != b'"' {
            let written = self.out.split_off(key);
            write_quoted(&written, &mut self.out);
        }
        if !self.take(b':') {
            return Err(self.unexpected(Fault::ExpectedColon));
        }
        self.out.push(b':');
        self.value(depth + 1)
    }

    fn take_word(&mut self) -> &'a [u8] {
        self.peek();
        let rest = &self.text[self.at..];
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._+-<>".contains(byte);
        let length = rest.iter().take_while(in_word).count();
        self.at += length;
        &rest[..length]
    }

    fn word(&mut self, depth: usize) -> LiteralResult {
        let start = self.at;
        let word = self.take_word();
        let name = word.strip_prefix(b"np.").unwrap_or(word);
        if self.text.get(self.at) == Some(&b'(') {
            return self.call(name, start, depth);
        }
        let json: &[u8] = match name {
            b"None" | b"NaT" | b"<NA>" => b"null",
            b"True" | b"True_" => b"true",
            b"False" | b"False_" => b"false",
            b"nan" => b"NaN",
            b"inf" => b"Infinity",
            b"-inf" => b"-Infinity",
            b"..." => {
                return Err(mistake(
                    start,
                    "`...` stands for items that were never printed",
                ));
            }
            _ => &with_fraction(word),
        };
        if !word.is_empty() && (json != word || is_number(json)) {
            self.out.extend_from_slice(json);
            return Ok(());
        }
        self.at = start;
        Err(self.unexpected(Fault::ExpectedValue))
    }

    /// A value that is printed with its type, such as `np.int64(3)`.
    fn call(&mut self, name: &[u8], start: usize, depth: usize) -> LiteralResult {
        const NUMPY_SCALARS: [&[u8]; 5] = [b"int", b"uint", b"float", b"str_", b"datetime64"];
        let first = self.out.len();
        self.at += 1;
        match name {
            b"set" if self.peek() == Some(b')') => self.out.extend_from_slice(b"[]"),
            b"datetime.date" => self.date(3)?,
            b"datetime.datetime" => self.date(7)?,
            b"array" | b"frozenset" | b"Decimal" | b"Timestamp" | b"UUID" => {
                self.value(depth + 1)?
            }
            _ if NUMPY_SCALARS.iter().any(|kind| name.starts_with(kind)) => {
                self.value(depth + 1)?
            }
            _ => {
                self.at = start;
                return Err(self.unexpected(Fault::ExpectedValue));
            }
        }
        if name == b"Decimal"
            && let [b'"', digits @ .., b'"'] = &self.out[first..]
            && is_number(digits)
        {
            self.out.pop();
            self.out.remove(first);
        }
        self.pass_keywords()?;
        if !self.take(b')') {
            return Err(self.unexpected(Fault::ExpectedCommaOr(')')));
        }
        Ok(())
    }

    /// Passes arguments that add nothing to the value: a timestamp's text has its offset already.
    fn pass_keywords(&mut self) -> LiteralResult {
        while self.take(b',') {
            let start = self.at;
            if !matches!(self.take_word(), b"dtype" | b"tz" | b"freq") || !self.take(b'=') {
                return Err(mistake(
                    skip_space(self.text, start),
                    "this argument has no counterpart in JSON",
                ));
            }
            if starts_string(&self.text[self.at..]) {
                read_string(self.text, &mut self.at)?;
            } else {
                self.take_word();
            }
        }
        Ok(())
    }

    /// The arguments of a date or a time, as `isoformat` writes them.
    fn date(&mut self, most_parts: usize) -> LiteralResult {
        let mut parts = [0u32; 7];
        for part in &mut parts[..most_parts] {
            self.peek();
            let start = self.at;
            let Ok(number) = String::from_utf8_lossy(self.take_word()).parse() else {
                return Err(mistake(
                    start,
                    "only the numbers of a date are read, not its time zone",
                ));
            };
            *part = number;
            if !self.take(b',') {
                break;
            }
        }
        let [year, month, day, hour, minute, second, micro] = parts;
        let mut text = format!("{year:04}-{month:02}-{day:02}");
        if most_parts > 3 {
            text += &format!("T{hour:02}:{minute:02}:{second:02}");
        }
        if micro > 0 {
            text += &format!(".{micro:06}");
        }
        write_quoted(text.as_bytes(), &mut self.out);
        Ok(())
    }
}

fn is_number(word: &[u8]) -> bool {
    number::kind_of(word).is_some()
}

/// numpy prints `1.` and `1.e-05`, which JSON spells with a zero. Any other word stays as it is.
fn with_fraction(word: &[u8]) -> Vec<u8> {
    if let Some(point) = word.iter().position(|&byte| byte == b'.')
        && !word.get(point + 1).is_some_and(u8::is_ascii_digit)
    {
        let spelled = [&word[..=point], b"0", &word[point + 1..]].concat();
        if is_number(&spelled) {
            return spelled;
        }
    }
    word.to_vec()
}
