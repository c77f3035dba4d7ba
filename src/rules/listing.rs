//! The rules one by one: by their paths, and as flags.

use super::declaration::{Decides, Declaration};
use super::matcher::Matcher;
use super::path::Path;
use super::set::{PathRule, Rules};
use super::setting::Setting;
use super::values::RuleItem;
use crate::base::advice::flag_with;

impl Rules {
    /// Every rule's flag.
    pub(crate) fn flag_names() -> Vec<&'static str> {
        let unset = Rules::default();
        unset.all().iter().map(|(rule, _)| rule.flag).collect()
    }

    /// The path rules that apply within a document.
    pub(crate) fn by_path(&self) -> Vec<(Path, PathRule)> {
        let settings = self.settings().into_iter();
        settings
            .map(|(setting, action)| (setting.path, action))
            .filter(|(path, action)| !action.makes_documents(path))
            .collect()
    }

    /// A matcher for the rules whose action is `wanted`.
    pub(crate) fn matcher(&self, wanted: impl Fn(PathRule) -> bool) -> Matcher<PathRule> {
        Matcher::new(
            self.by_path()
                .into_iter()
                .filter(|&(_, action)| wanted(action)),
        )
    }

    /// The values that decide one of the `wanted` things, by rank.
    fn items(&self, wanted: &[Decides]) -> Vec<(&'static Declaration, RuleItem)> {
        let mut items = Vec::new();
        for (rule, value) in self.all() {
            if wanted.contains(&rule.decides) || rule.decides == Decides::DocumentsOrValues {
                items.extend(value.items().into_iter().map(|item| (rule, item)));
            }
        }
        items.retain(|(rule, item)| match &item.setting {
            Some(setting) => wanted.contains(&rule.decides_at(&setting.path)),
            None => true,
        });
        items.sort_by_key(|(rule, _)| rule.rank);
        items
    }

    fn flags_deciding(&self, wanted: &[Decides]) -> Vec<Vec<String>> {
        let items = self.items(wanted).into_iter();
        items
            .map(|(rule, item)| flag_with(rule.flag, item.text))
            .collect()
    }

    /// The flags, each with its value, that say what the documents of a file are. A rebuild cannot change them.
    pub(crate) fn document_flags(&self) -> Vec<Vec<String>> {
        let mut flags = self.flags_deciding(&[Decides::Documents]);
        flags.retain(|flag| flag[0] != "--table-by" || self.type_field().is_some());
        flags
    }

    /// Whether a list in the documents is also one in the file, so that `--records` could be advised for it.
    pub(crate) fn could_take_records(&self) -> bool {
        let made_lists = self.try_parse.len()
            + self.pivot.len()
            + self.unwrap.len()
            + self.header.len()
            + self.transpose.len();
        self.document_flags().is_empty() && made_lists == 0
    }

    /// The flags, each with its value, that decide which rows and ids a document gets.
    fn row_flags(&self) -> Vec<Vec<String>> {
        self.flags_deciding(&[Decides::Values, Decides::Layout, Decides::Key, Decides::Ids])
    }

    /// The flags that make `rebuild` arrive at these rules.
    pub(crate) fn rebuild_flags(&self) -> Vec<String> {
        let mut flags = self.row_flags();
        if let Some(pinned) = &self.pinned {
            // A stored schema does not know its file. A rebuild that lacked it would drop the schema.
            let mut file = "YOUR-PINNED-SCHEMA.toml";
            if let Some(origin) = &pinned.origin {
                flags.retain(|flag| !origin.flags.contains(flag));
                file = &origin.file;
            }
            flags.insert(0, flag_with("--rules", file));
        }
        flags.extend(self.lineage.then(|| vec!["--lineage".to_owned()]));
        flags.concat()
    }

    /// Each of the rules that `--tidy` could choose, as a flag with its value.
    pub(crate) fn flags(&self) -> Vec<Vec<String>> {
        let versions = self.flags_deciding(&[Decides::Versions]);
        [self.document_flags(), self.row_flags(), versions].concat()
    }

    /// The first rule without a path that gives stored documents other rows or ids than under `old`, as it is typed.
    pub(crate) fn changed_for_all_rows(&self, old: &Rules) -> Option<String> {
        let wanted = [Decides::Layout, Decides::Ids];
        let mut items = self.items(&wanted);
        items.retain(|(_, item)| item.setting.is_none());
        let old_items = old.items(&wanted);
        let is_changed = |(rule, item): &&(&Declaration, RuleItem)| match old_items
            .iter()
            .find(|(old, _)| old.flag == rule.flag)
        {
            Some((_, old)) => old.text != item.text,
            None => !item.is_default,
        };
        let (rule, item) = items.iter().find(is_changed)?;
        Some(format!("{} {}", rule.flag, item.text))
    }
}

impl Declaration {
    fn decides_at(&self, path: &Path) -> Decides {
        match self.decides {
            Decides::DocumentsOrValues if path.steps.is_empty() => Decides::Documents,
            Decides::DocumentsOrValues => Decides::Values,
            decides => decides,
        }
    }
}

impl PathRule {
    /// The flag and the path that name this rule in a message. `Rules::flags` has what a command needs.
    pub fn flag(self, path: &Path) -> Vec<String> {
        let flag = self.declaration().flag;
        match self {
            PathRule::Type(to) => flag_with(flag, format!("{path}={to}")),
            _ => flag_with(flag, path),
        }
    }

    /// The flag and the value that say this rule in a command.
    pub(crate) fn flag_for(self, setting: &Setting) -> Vec<String> {
        match self {
            PathRule::Header | PathRule::AsObject | PathRule::Pivot => {
                flag_with(self.declaration().flag, setting)
            }
            _ => self.flag(&setting.path),
        }
    }

    /// Whether the rule changes the document itself, and not only its rows.
    pub fn reshapes(self) -> bool {
        self.declaration().decides != Decides::Layout
    }

    /// Whether the rule at this path says what the documents are, so that the reader applies it.
    pub fn makes_documents(self, path: &Path) -> bool {
        self.declaration().decides_at(path) == Decides::Documents
    }
}
