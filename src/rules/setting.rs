//! The value of a rule that is written `PATH` or `PATH=VALUE`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::path::{Path, Step};
use crate::base::error::{Error, Result};
use crate::json::string;

/// A path, and what a rule says about it after an `=`. A key that has an `=` in it is quoted.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[expect(clippy::exhaustive_structs, reason = "`PATH=VALUE` has two parts")]
pub struct Setting {
    /// Where the rule applies.
    pub path: Path,
    /// The text after the `=`, if there is one.
    pub value: Option<String>,
}

impl Setting {
    pub(crate) fn new(path: Path, value: impl ToString) -> Self {
        Self {
            path,
            value: Some(value.to_string()),
        }
    }

    /// The value, where it is a path too.
    pub(crate) fn value_path(&self) -> Option<Path> {
        self.value.as_ref()?.parse().ok()
    }
}

impl From<Path> for Setting {
    fn from(path: Path) -> Self {
        Self { path, value: None }
    }
}

impl FromStr for Setting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // An `=` inside a quoted key leaves the quote open, so what stands before it is no path.
        for (at, _) in text.match_indices('=') {
            if let Ok(path) = text[..at].parse() {
                return Ok(Self::new(path, &text[at + 1..]));
            }
        }
        text.parse::<Path>().map(Self::from)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = Vec::new();
        for step in &self.path.steps {
            steps.push(match step {
                Step::Key(key) if key.contains(&b'=') => string::quoted(key),
                _ => Path::default().with(step.clone()).to_string(),
            });
        }
        if steps.is_empty() {
            steps.push(self.path.to_string());
        }
        f.write_str(&steps.join("."))?;
        match &self.value {
            Some(value) => write!(f, "={value}"),
            None => Ok(()),
        }
    }
}

impl TryFrom<String> for Setting {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Setting> for String {
    fn from(setting: Setting) -> Self {
        setting.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_prints_as_it_parses() {
        for (text, value) in [
            ("a.b", None),
            (".=meta.view", Some("meta.view")),
            ("op=a=b", Some("a=b")),
            (r#""a=b".c=d"#, Some("d")),
            (r#""a=b""#, None),
        ] {
            let setting: Setting = text.parse().unwrap();
            assert_eq!(setting.value.as_deref(), value);
            assert_eq!(setting.to_string(), text);
        }
    }
}
