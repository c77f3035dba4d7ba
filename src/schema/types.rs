//! A column's declared type, from the classes of all the values it has been given.

use crate::destructure::Class;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Classes(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Declared {
    Text,
    Integer,
    Real,
    Boolean,
    /// No type, so that SQLite converts nothing.
    Untyped,
}

impl Declared {
    pub fn sql(self) -> &'static str {
        match self {
            Declared::Text => "TEXT",
            Declared::Integer => "INTEGER",
            Declared::Real => "REAL",
            Declared::Boolean => "BOOLEAN",
            Declared::Untyped => "",
        }
    }
}

const TEXTS: u8 = Class::Text as u8 | Class::Digits as u8;
const INTEGERS: u8 = Class::Integer as u8 | Class::WideInteger as u8;

impl Classes {
    pub fn with(self, class: Class) -> Self {
        Self(self.0 | class as u8)
    }

    pub fn has(self, class: Class) -> bool {
        self.0 & class as u8 != 0
    }

    pub fn declared(self) -> Declared {
        let only = |allowed: u8| self.0 != 0 && self.0 & !allowed == 0;
        if only(TEXTS) {
            Declared::Text
        } else if only(INTEGERS) {
            Declared::Integer
        } else if only(Class::Real as u8 | Class::Integer as u8) {
            Declared::Real
        } else if only(Class::Boolean as u8) {
            Declared::Boolean
        } else {
            Declared::Untyped
        }
    }

    pub fn is_mixed(self) -> bool {
        self.0 != 0 && self.declared() == Declared::Untyped
    }

    /// The kinds of value, for a report.
    pub fn names(self) -> Vec<&'static str> {
        let kinds =
            [(INTEGERS, "integer"), (Class::Real as u8, "real"), (Class::Boolean as u8, "boolean"), (TEXTS, "text")];
        kinds.into_iter().filter(|(bits, _)| self.0 & bits != 0).map(|(_, name)| name).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_declared_only_if_it_converts_nothing_wrongly() {
        for (classes, declared) in [
            (&[][..], Declared::Untyped),
            (&[Class::Text, Class::Digits], Declared::Text),
            (&[Class::Integer, Class::WideInteger], Declared::Integer),
            (&[Class::Integer, Class::Real], Declared::Real),
            (&[Class::WideInteger, Class::Real], Declared::Untyped),
            (&[Class::Integer, Class::Digits], Declared::Untyped),
            (&[Class::Integer, Class::Boolean], Declared::Untyped),
        ] {
            assert_eq!(classes.iter().copied().fold(Classes::default(), Classes::with).declared(), declared);
        }
    }
}
