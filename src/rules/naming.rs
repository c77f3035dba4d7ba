//! The values of `--case` and `--rename`.

use std::fmt;

use heck::ToSnakeCase;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::setting::Setting;
use super::values::Argument;

/// How the keys are spelled in the names of tables and columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Case {
    /// `orderId` and `Order ID` become `order_id`
    Snake,
}

impl Argument for Case {}

impl Case {
    /// Underscores in front stay, since `_id` is another field than `id`.
    pub(crate) fn spell(self, key: &str) -> String {
        let words = key.trim_start_matches('_');
        let underscores = &key[..key.len() - words.len()];
        match self {
            Self::Snake => format!("{underscores}{}", words.to_snake_case()),
        }
    }
}

/// Reads `["PATH=NAME"]` as a flag has it, or `{ PATH = "NAME" }` as `type` has it.
pub fn list_or_table<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Setting>, D::Error> {
    input.deserialize_any(SettingsVisitor)
}

struct SettingsVisitor;

impl<'de> Visitor<'de> for SettingsVisitor {
    type Value = Vec<Setting>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of \"PATH=NAME\", or a table of names by path")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut settings = Vec::new();
        while let Some(setting) = list.next_element()? {
            settings.push(setting);
        }
        Ok(settings)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Self::Value, A::Error> {
        let mut settings = Vec::new();
        while let Some((path, name)) = table.next_entry::<_, String>()? {
            settings.push(Setting::new(path, name));
        }
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snake_case_splits_words_and_keeps_leading_underscores() {
        for (key, name) in [
            ("HTTPStatus", "http_status"),
            ("Ship To", "ship_to"),
            ("tax-rate", "tax_rate"),
            ("_id", "_id"),
            ("__typeName", "__type_name"),
            ("@type", "type"),
            ("customfield_10016", "customfield_10016"),
            ("GrößeÄnderung", "größe_änderung"),
        ] {
            assert_eq!(Case::Snake.spell(key), name);
        }
    }
}
