//! The value of `records` in a rules file or a catalog: one path, or a list of them.

use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::path::Path;

#[derive(Default)]
pub struct RecordLists(pub Vec<Path>);

/// Fewer than two are written as an `Option`, which earlier versions can read.
impl Serialize for RecordLists {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [] | [_] => self.0.first().serialize(output),
            several => several.serialize(output),
        }
    }
}

impl<'de> Deserialize<'de> for RecordLists {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for RecordLists {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a path, or a list of paths")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        Ok(Self(vec![text.parse().map_err(E::custom)?]))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut paths: A) -> Result<Self, A::Error> {
        while let Some(path) = paths.next_element()? {
            self.0.push(path);
        }
        Ok(self)
    }
}
