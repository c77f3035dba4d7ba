//! SQLite's record format: a header of serial types, then the values.

use crate::base::value::{Value, append};

/// Encoded records, in one buffer that can be used again.
///
/// Values are stored as they are, with no affinity applied, so each must suit its column. An `Integer` suits a `REAL`
/// column if a double holds it exactly, since SQLite converts it on reading. An `INTEGER PRIMARY KEY` is the rowid,
/// and must be NULL in the record. No constraint is checked.
#[derive(Debug, Default)]
pub struct Records {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The values of the record under way, which wait for its header.
    body: Vec<u8>,
}

impl Records {
    /// Adds a row of a table with rowids. Positions count from 0 and must ascend; columns left out are NULL.
    ///
    /// The NULLs at the end are not stored. SQLite reads a column that a record lacks as its default, which is how
    /// `ADD COLUMN` works, so no column of the table may have a `DEFAULT`.
    #[inline]
    pub fn push_row<'v>(&mut self, values: impl IntoIterator<Item = (usize, Value<'v>)>) {
        let start = self.begin();
        let mut width = 0;
        // Unlike a loop, `for_each` gets the iterator's own code inlined.
        values.into_iter().for_each(
            #[inline(always)]
            |(position, value)| {
                if matches!(value, Value::Null) {
                    return;
                }
                assert!(
                    position >= width,
                    "the columns of a record are out of order"
                );
                if position > width {
                    self.bytes.resize(self.bytes.len() + position - width, 0);
                }
                self.push_value(value);
                width = position + 1;
            },
        );
        // A record has at least one column.
        if width == 0 {
            self.push_value(Value::Null);
        }
        self.end(start);
    }

    /// Adds a key for an `IndexTree`. Every column is stored, since keys are compared by the columns that they have.
    #[inline]
    pub fn push_key<'v>(&mut self, values: impl IntoIterator<Item = Value<'v>>) {
        let start = self.begin();
        for value in values {
            self.push_value(value);
        }
        self.end(start);
    }

    /// Adds a copy of a record that has 0 at a position, with another integer there. A 0 takes no room in the body.
    #[inline]
    pub fn push_with_integer(&mut self, record: &[u8], position: usize, integer: i64) {
        let (type_at, value_at) = locate(record, position).expect("the record has the column");
        assert!(record[type_at] == 8, "a record has no 0 to be replaced");
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&record[..value_at]);
        self.bytes[start + type_at] = push_integer(&mut self.bytes, integer);
        self.bytes.extend_from_slice(&record[value_at..]);
        self.ends.push(self.bytes.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[u8] {
        let start = if number == 0 {
            0
        } else {
            self.ends[number - 1]
        };
        &self.bytes[start..self.ends[number]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|number| self.get(number))
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// Leaves one byte for the length of the header.
    #[inline]
    fn begin(&mut self) -> usize {
        self.body.clear();
        self.bytes.push(0);
        self.bytes.len() - 1
    }

    #[inline(always)]
    fn push_value(&mut self, value: Value) {
        match value {
            Value::Null => self.bytes.push(0),
            Value::Integer(integer) => self.bytes.push(push_integer(&mut self.body, integer)),
            // SQLite has no NaN, and binds one as NULL.
            Value::Real(real) if real.is_nan() => self.bytes.push(0),
            Value::Real(real) => {
                self.bytes.push(7);
                self.body.extend_from_slice(&real.to_be_bytes());
            }
            Value::Text(text) => {
                push_varint(&mut self.bytes, text_type(text.len()));
                append(&mut self.body, text);
            }
            Value::Blob(blob) => {
                push_varint(&mut self.bytes, 12 + 2 * blob.len() as u64);
                self.body.extend_from_slice(blob);
            }
        }
    }

    #[inline(always)]
    fn end(&mut self, start: usize) {
        match self.bytes.len() - start {
            length @ ..0x80 => self.bytes[start] = length as u8,
            _ => self.write_long_header(start),
        }
        self.bytes.extend_from_slice(&self.body);
        self.ends.push(self.bytes.len());
    }

    fn write_long_header(&mut self, start: usize) {
        let types_length = self.bytes.len() - start - 1;
        // The header's length counts its own bytes.
        let mut own_length = 1;
        while varint_length((types_length + own_length) as u64) > own_length {
            self.bytes.insert(start, 0);
            own_length += 1;
        }
        let length = (types_length + own_length) as u64;
        write_varint(&mut self.bytes[start..][..own_length], length);
    }
}

/// Where the serial type of a record's column is, and where its value is. `None` if the record ends before it.
#[inline(always)]
fn locate(record: &[u8], position: usize) -> Option<(usize, usize)> {
    let mut type_at = 0;
    let header_end = read_varint(record, &mut type_at);
    let mut value_at = header_end;
    for _ in 0..position {
        value_at += body_length(read_varint(record, &mut type_at));
        if type_at == header_end {
            return None;
        }
    }
    Some((type_at, value_at))
}

#[inline(always)]
fn body_length(serial_type: usize) -> usize {
    match serial_type {
        12.. => (serial_type - 12) / 2,
        _ => [0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0][serial_type],
    }
}

/// One column of a record that `Records` has made.
#[inline]
pub fn read_value(record: &[u8], position: usize) -> Value<'_> {
    let Some((mut type_at, value_at)) = locate(record, position) else {
        return Value::Null;
    };
    let serial_type = read_varint(record, &mut type_at);
    let body = &record[value_at..][..body_length(serial_type)];
    let add_byte = |high: i64, &byte: &u8| high << 8 | i64::from(byte);
    let signed = || body[1..].iter().fold((body[0] as i8).into(), add_byte);
    match serial_type {
        0 => Value::Null,
        1..=6 => Value::Integer(signed()),
        7 => Value::Real(f64::from_bits(signed() as u64)),
        8 | 9 => Value::Integer(serial_type as i64 - 8),
        _ if serial_type % 2 == 1 => Value::Text(body),
        _ => Value::Blob(body),
    }
}

#[inline(always)]
pub fn text_type(length: usize) -> u64 {
    13 + 2 * length as u64
}

/// The serial type that holds an integer in the fewest bytes, and their number.
#[inline(always)]
pub fn integer_type(integer: i64) -> (u8, usize) {
    let magnitude = if integer < 0 { !integer } else { integer };
    match magnitude {
        _ if integer == 0 || integer == 1 => (8 + integer as u8, 0),
        ..0x80 => (1, 1),
        0x80..0x8000 => (2, 2),
        0x8000..0x80_0000 => (3, 3),
        0x80_0000..0x8000_0000 => (4, 4),
        0x8000_0000..0x8000_0000_0000 => (5, 6),
        _ => (6, 8),
    }
}

/// `out` is as long as `integer_type` says.
#[inline(always)]
pub fn write_integer(out: &mut [u8], mut integer: i64) {
    for byte in out.iter_mut().rev() {
        *byte = integer as u8;
        integer >>= 8;
    }
}

/// Appends an integer, and returns its serial type.
#[inline(always)]
pub fn push_integer(out: &mut Vec<u8>, integer: i64) -> u8 {
    let (serial_type, length) = integer_type(integer);
    if length == 0 {
        return serial_type;
    }
    // Copying all eight bytes is one instruction, and copying some is a call.
    out.extend_from_slice(&(integer << (64 - 8 * length)).to_be_bytes());
    out.truncate(out.len() - 8 + length);
    serial_type
}

#[inline(always)]
pub fn varint_length(number: u64) -> usize {
    ((number | 1).ilog2() as usize / 7 + 1).min(9)
}

/// `out` is `varint_length` long. Each byte holds seven bits, highest first, but a ninth holds eight.
#[inline(always)]
pub fn write_varint(out: &mut [u8], mut number: u64) {
    let last = out.len() - 1;
    let last_bits = if last == 8 { 8 } else { 7 };
    out[last] = (number & ((1 << last_bits) - 1)) as u8;
    number >>= last_bits;
    for byte in out[..last].iter_mut().rev() {
        *byte = number as u8 | 0x80;
        number >>= 7;
    }
}

/// Reads a length or a serial type, which never takes all nine bytes, and moves `at` past it.
#[inline(always)]
fn read_varint(bytes: &[u8], at: &mut usize) -> usize {
    let mut number = 0;
    loop {
        let byte = bytes[*at];
        *at += 1;
        number = number << 7 | usize::from(byte & 0x7f);
        if byte < 0x80 {
            return number;
        }
    }
}

#[inline(always)]
pub fn push_varint(out: &mut Vec<u8>, number: u64) {
    if number < 0x80 {
        out.push(number as u8);
        return;
    }
    let start = out.len();
    out.resize(start + varint_length(number), 0);
    write_varint(&mut out[start..], number);
}
