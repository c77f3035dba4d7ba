//! Refuses rules that no data could make sense of.

use std::collections::BTreeMap;

use super::declaration::{Check, Declaration};
use super::document::pivot::PairFields;
use super::matcher::Matcher;
use super::path::{Path, Step};
use super::set::Rules;
use super::setting::Setting;
use super::values::RuleItem;
use crate::base::error::{Error, Result};

impl Rules {
    pub(crate) fn check(&self) -> Result<()> {
        for (rule, value) in self.all() {
            for check in rule.checks {
                self.check_items(rule, check, &value.items())?;
            }
        }
        self.check_carried()?;
        self.check_needed_fields()
    }

    /// A field in a list is copied from its element's row, and a flattened list has none.
    fn check_carried(&self) -> Result<()> {
        let lists = Matcher::of_paths(&self.flatten_list);
        for field in &self.carry {
            let mut holder = field.clone();
            holder.steps.pop();
            if let Some(list) = lists.covering(&holder) {
                let message = format!("--carry {field} contradicts --flatten-list {list}");
                return Err(Error::usage(message));
            }
        }
        Ok(())
    }

    fn check_items(&self, rule: &Declaration, check: &Check, items: &[RuleItem]) -> Result<()> {
        let flag = rule.flag;
        let mut earlier = BTreeMap::new();
        for RuleItem { text, setting, .. } in items {
            let fault = match (check, setting) {
                (Check::Needs(other, why), _) if !self.has(other) => {
                    format!("{flag} needs {other}, {why}")
                }
                (Check::OneField, Some(Setting { path, .. })) if path.keys().is_none() => {
                    format!("{flag} {path}: this names one field, so it takes no `*`")
                }
                (Check::Inside, Some(Setting { path, .. })) if path.steps.is_empty() => {
                    format!("{flag} needs a path inside the document, not `.`")
                }
                (Check::HasValue, Some(Setting { value: None, .. })) => {
                    format!("{flag} {text}: expected {}", rule.value_name)
                }
                (Check::HasName, Some(Setting { value, .. }))
                    if value.as_ref().is_none_or(String::is_empty) =>
                {
                    format!("{flag} {text}: expected {}", rule.value_name)
                }
                (Check::HasPairFields, Some(setting)) if PairFields::of(setting).is_none() => {
                    format!(
                        "{flag} {text}: expected {}, with two fields of each pair, as in Tags=Key:Value",
                        rule.value_name
                    )
                }
                (
                    Check::HasPeriod,
                    Some(Setting {
                        value: Some(period),
                        ..
                    }),
                ) if period != "day" && period != "month" => {
                    format!("{flag} {text}: expected {}", rule.value_name)
                }
                (Check::OnePerPath, Some(setting)) => match earlier.insert(&setting.path, text) {
                    Some(other) => format!("{flag} {text} contradicts {flag} {other}"),
                    None => continue,
                },
                (Check::NamesBesideRows, Some(header)) => {
                    self.check_header(header)?;
                    continue;
                }
                _ => continue,
            };
            return Err(Error::usage(fault));
        }
        Ok(())
    }

    fn has(&self, flag: &str) -> bool {
        let mut rules = self.all().into_iter();
        rules.any(|(rule, value)| rule.flag == flag && !value.items().is_empty())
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
