//! The commonest functions of the `sqlite3` shell that the bundled library is built without.

use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Result};

type OfOne = (&'static str, fn(f64) -> f64);
type OfTwo = (&'static str, fn(f64, f64) -> f64);

/// These leave an integer as it is.
const ROUNDING: [OfOne; 4] = [
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("ceiling", f64::ceil),
    ("trunc", f64::trunc),
];
const OF_ONE: [OfOne; 5] = [
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
];
const OF_TWO: [OfTwo; 2] = [("pow", f64::powf), ("power", f64::powf)];

pub fn add_to(connection: &mut Connection) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS;
    for (name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, flags, move |call| {
            Ok(match call.get_raw(0) {
                ValueRef::Integer(whole) => Value::Integer(whole),
                other => Value::from(number_in(other).map(round)),
            })
        })?;
    }
    for (name, function) in OF_ONE {
        connection.create_scalar_function(name, 1, flags, move |call| {
            let result = number_in(call.get_raw(0)).map(function);
            // The logarithm of 0.
            Ok(result.filter(|&result| result != f64::NEG_INFINITY))
        })?;
    }
    for (name, function) in OF_TWO {
        connection.create_scalar_function(name, 2, flags, move |call| {
            let both = number_in(call.get_raw(0)).zip(number_in(call.get_raw(1)));
            Ok(both.map(|(left, right)| function(left, right)))
        })?;
    }
    connection.create_aggregate_function("median", 1, flags, Median)
}

/// As in the shell, a text that spells a number counts.
fn number_in(value: ValueRef) -> Option<f64> {
    match value {
        ValueRef::Integer(whole) => Some(whole as f64),
        ValueRef::Real(real) => Some(real),
        other => {
            let number: f64 = other.as_str().ok()?.trim().parse().ok()?;
            number.is_finite().then_some(number)
        }
    }
}

struct Median;

impl Aggregate<Vec<f64>, Option<f64>> for Median {
    fn init(&self, _: &mut Context) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    fn step(&self, call: &mut Context, numbers: &mut Vec<f64>) -> Result<()> {
        let value = call.get_raw(0);
        if value != ValueRef::Null {
            let refusal = || rusqlite::Error::UserFunctionError("median takes only numbers".into());
            numbers.push(number_in(value).ok_or_else(refusal)?);
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context, numbers: Option<Vec<f64>>) -> Result<Option<f64>> {
        let mut numbers = numbers.unwrap_or_default();
        numbers.sort_unstable_by(f64::total_cmp);
        let count = numbers.len();
        Ok((count > 0).then(|| numbers[(count - 1) / 2].midpoint(numbers[count / 2])))
    }
}
