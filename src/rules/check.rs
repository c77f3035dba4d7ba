//! Refuses rules that no data could make sense of.

use std::collections::BTreeMap;

use super::path::{Path, Step};
use super::set::Rules;
use super::setting::Setting;
use crate::base::error::{Error, Result};

impl Rules {
    pub(crate) fn check(&self) -> Result<()> {
        let deleted = self.deleted.as_ref().map(|mark| mark.path.clone());
        for (flag, paths) in [
            ("--key", self.key.as_slice()),
            ("--newest", self.newest.as_slice()),
            ("--deleted", deleted.as_slice()),
            ("--carry", &self.carry),
            ("--wrapper-field", &self.wrapper_field),
        ] {
            if let Some(path) = paths.iter().find(|path| path.keys().is_none()) {
                return Err(Error::usage(format!(
                    "{flag} {path}: this names one field, so it takes no `*`"
                )));
            }
        }
        for (flag, paths) in [
            ("--exclude", self.exclude.as_slice()),
            ("--keep-json", &self.keep_json),
            ("--as-list", &self.as_list),
            ("--share", &self.share),
            ("--wrapper-field", &self.wrapper_field),
            ("--carry", &self.carry),
            ("--deleted", deleted.as_slice()),
        ] {
            if paths.contains(&Path::default()) {
                return Err(Error::usage(format!(
                    "{flag} needs a path inside the document, not `.`"
                )));
            }
        }
        if !self.wrapper_field.is_empty() && self.records.is_none() {
            return Err(Error::usage(
                "--wrapper-field needs --records, to say what the wrapper is around",
            ));
        }
        if self.newest.is_some() && self.key.is_empty() {
            return Err(Error::usage(
                "--newest needs --key, to tell which documents are versions of each other",
            ));
        }
        if self.deleted.is_some() && self.key.is_empty() {
            return Err(Error::usage(
                "--deleted needs --key, to tell which document is deleted",
            ));
        }
        if let Some(rule) = self.as_object.iter().find(|rule| rule.value.is_none()) {
            return Err(Error::usage(format!(
                "--as-object {rule}: expected PATH=KEY"
            )));
        }
        for header in &self.header {
            self.check_header(header)?;
        }
        refuse_repeated_path("--header", &self.header)?;
        refuse_repeated_path("--as-object", &self.as_object)
    }

    fn check_header(&self, header: &Setting) -> Result<()> {
        let Some(names) = &header.value else {
            return Ok(());
        };
        let refuse = |why: &str| Err(Error::usage(format!("--header {header}: {why}")));
        if names.parse::<Path>()?.keys().is_none() {
            return refuse("the names are one list, so their path takes no `*`");
        }
        let rows = match &self.records {
            Some(records) if header.path.steps.is_empty() => records,
            _ => &header.path,
        };
        match rows.steps.last() {
            Some(Step::Key(_)) => Ok(()),
            Some(_) => refuse("the path of the rows must end in a key"),
            None => refuse("names beside the documents need --records, to say where the rows are"),
        }
    }
}

fn refuse_repeated_path(flag: &str, rules: &[Setting]) -> Result<()> {
    let mut earlier = BTreeMap::new();
    for rule in rules {
        if let Some(other) = earlier.insert(&rule.path, rule) {
            return Err(Error::usage(format!(
                "{flag} {rule} contradicts {flag} {other}"
            )));
        }
    }
    Ok(())
}
