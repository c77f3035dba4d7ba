//! The rules that divide a table's input among several root tables: `--table-by`, and `--records` more than once.
//!
//! Those tables are a *family*. It goes by the name of the one table that the input would have filled.

use super::marks::{FamilyMark, FamilyRole};
use super::path::Path;
use super::set::Rules;
use super::stored::StoredRules;
use crate::base::error::{Error, Result};

impl Rules {
    pub(crate) fn divides(&self) -> bool {
        self.type_field().is_some() || self.record_lists().len() > 1
    }

    /// `--table-by .` names no field, and so only keeps `--tidy` from choosing one.
    pub(crate) fn type_field(&self) -> Option<&Path> {
        self.table_by.as_ref().filter(|path| !path.steps.is_empty())
    }

    /// The name of the family that a table with these rules is in.
    pub(crate) fn family_name(&self) -> Option<&str> {
        Some(&self.marks.family.as_ref()?.name)
    }

    pub(crate) fn family_role(&self) -> Option<&FamilyRole> {
        Some(&self.marks.family.as_ref()?.role)
    }

    /// The rules that hold for the whole family, and that a new table of it starts with. Outside a family, these.
    pub(crate) fn of_family(&self) -> Result<Rules> {
        let Some(mark) = &self.marks.family else {
            return Ok(self.clone());
        };
        let stored: StoredRules = serde_json::from_value(mark.rules.clone()).map_err(|error| {
            let message = format!("the rules of {} cannot be read: {error}", mark.name);
            Error::database(message).caused_by(error)
        })?;
        Ok(stored.0)
    }

    /// The mark for a table of the family that has these rules.
    pub(crate) fn mark_for(&self, family: &str, role: FamilyRole) -> Result<FamilyMark> {
        let rules = serde_json::to_value(StoredRules(self.clone()))
            .map_err(|error| Error::internal("rules cannot be written").caused_by(error))?;
        Ok(FamilyMark {
            name: family.to_owned(),
            role,
            rules,
            shares_ids: false,
        })
    }

    /// Only the rules that find the documents in a file.
    pub(crate) fn finding_documents(&self) -> Rules {
        let mut rules = Rules {
            records: self.records.clone(),
            wrapper_field: self.wrapper_field.clone(),
            envelope: self.envelope,
            header: self.header.clone(),
            transpose: self.transpose.clone(),
            ..Rules::default()
        };
        rules.header.retain(|header| header.path == Path::default());
        rules.transpose.retain(|path| *path == Path::default());
        rules.marks.guessed_documents = self.marks.guessed_documents;
        rules
    }
}
