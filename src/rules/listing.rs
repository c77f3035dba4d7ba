//! The rules one by one: by their paths, and as flags.

use super::action::PathRule;
use super::matcher::Matcher;
use super::path::Path;
use super::set::Rules;
use super::setting::Setting;
use crate::base::advice::flag_with;

impl Rules {
    /// Every rule that has a path and an action, with its value if it takes one.
    pub(crate) fn settings(&self) -> Vec<(Setting, PathRule)> {
        let mut settings = Vec::new();
        for (paths, action) in [
            (&self.parse, PathRule::Parse),
            (&self.try_parse, PathRule::TryParse),
            (&self.unwrap, PathRule::Unwrap),
            (&self.transpose, PathRule::Transpose),
            (&self.as_number, PathRule::AsNumber),
            (&self.exclude, PathRule::Exclude),
            (&self.flatten, PathRule::Flatten),
            (&self.no_flatten, PathRule::NoFlatten),
            (&self.keep_json, PathRule::KeepJson),
            (&self.spread, PathRule::Spread),
            (&self.as_list, PathRule::AsList),
            (&self.map, PathRule::Map),
            (&self.no_map, PathRule::NoMap),
            (&self.share, PathRule::Share),
            (&self.carry, PathRule::Carry),
        ] {
            settings.extend(paths.iter().map(|path| (path.clone().into(), action)));
        }
        for (rules, action) in [
            (&self.header, PathRule::Header),
            (&self.as_object, PathRule::AsObject),
        ] {
            settings.extend(rules.iter().map(|rule| (rule.clone(), action)));
        }
        for (path, &to) in &self.types {
            settings.push((path.clone().into(), PathRule::Type(to)));
        }
        settings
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

    /// The flags, each with its value, that say what the documents of a file are. A rebuild cannot change them.
    pub(crate) fn document_flags(&self) -> Vec<Vec<String>> {
        let mut flags = Vec::new();
        flags.extend(self.envelope.map(|kind| flag_with("--envelope", kind)));
        flags.extend(self.records.iter().map(|path| flag_with("--records", path)));
        flags.extend(
            self.wrapper_field
                .iter()
                .map(|path| flag_with("--wrapper-field", path)),
        );
        for (setting, action) in self.settings() {
            if action.makes_documents(&setting.path) {
                flags.push(action.flag_for(&setting));
            }
        }
        flags
    }

    /// Whether a list in the documents is also one in the file, so that `--records` could be advised for it.
    pub(crate) fn could_take_records(&self) -> bool {
        let made_lists =
            self.try_parse.len() + self.unwrap.len() + self.header.len() + self.transpose.len();
        self.document_flags().is_empty() && made_lists == 0
    }

    /// The flags, each with its value, that decide which rows and ids a document gets.
    fn row_flags(&self) -> Vec<Vec<String>> {
        let mut flags = Vec::new();
        for (setting, action) in self.settings() {
            if !action.makes_documents(&setting.path) {
                flags.push(action.flag_for(&setting));
            }
        }
        flags.extend(self.key.iter().map(|path| flag_with("--key", path)));
        flags.extend(self.hash.map(|hash| flag_with("--hash", hash)));
        flags.extend(self.names.map(|names| flag_with("--names", names)));
        flags.extend(self.max_depth.map(|depth| flag_with("--max-depth", depth)));
        flags
    }

    /// The flags that make `rebuild` arrive at these rules.
    pub(crate) fn rebuild_flags(&self) -> Vec<String> {
        self.row_flags().concat()
    }

    /// Each of the rules that `--tidy` could choose, as a flag with its value.
    pub(crate) fn flags(&self) -> Vec<Vec<String>> {
        let mut flags = [self.document_flags(), self.row_flags()].concat();
        flags.extend(self.newest.iter().map(|path| flag_with("--newest", path)));
        flags.extend(self.deleted.iter().map(|mark| flag_with("--deleted", mark)));
        flags
    }
}

impl PathRule {
    /// The flag and the value that say this rule in a command.
    pub(crate) fn flag_for(self, setting: &Setting) -> Vec<String> {
        match self {
            PathRule::Header | PathRule::AsObject => flag_with(self.flag_name(), setting),
            _ => self.flag(&setting.path),
        }
    }
}
