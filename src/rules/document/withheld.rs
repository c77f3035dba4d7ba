//! What `--exclude`, `--mask` and `--only` withhold, and the fields that other rules need them to leave alone.

use super::newest::ordering_fields;
use super::pivot::PairFields;
use super::select::Selector;
use super::typed::is_tag;
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::rules::choices::Envelope;
use crate::rules::column_type::ColumnType;
use crate::rules::matcher::Matcher;
use crate::rules::path::{Path, Step, letters};
use crate::rules::set::{PathRule, Rules};
use crate::rules::setting::Setting;

impl Rules {
    /// The patterns whose values must show nowhere: those of `exclude` and `mask`.
    pub(crate) fn private_paths(&self) -> Vec<Path> {
        let given = [&self.exclude[..], &self.mask].concat();
        [self.moved_by_envelope(&given), given].concat()
    }

    /// Where an envelope may put the fields that these patterns name: in the body of an Elasticsearch `update`, which
    /// with no key is stored as it is, or under `after`, for a row's field that is called like one of Debezium's own.
    pub(super) fn moved_by_envelope(&self, patterns: &[Path]) -> Vec<Path> {
        let holders: &[&str] = match self.envelope {
            Some(Envelope::Elasticsearch) if self.key.is_empty() => &["doc", "upsert"],
            Some(Envelope::Debezium) => &["after"],
            _ => &[],
        };
        let inside = |pattern| {
            holders
                .iter()
                .map(move |holder| Path::of_keys([holder]).join(pattern))
        };
        patterns.iter().flat_map(inside).collect()
    }

    /// Those of `mask`, and where an envelope moves the fields that they name.
    pub(crate) fn mask_patterns(&self) -> Vec<Path> {
        [self.mask.clone(), self.moved_by_envelope(&self.mask)].concat()
    }

    /// The paths to which `rename` or a pinned schema has given a name that a pattern ends in.
    pub(crate) fn paths_named_like(&self, pattern: &Path) -> Vec<Path> {
        let last = letters(&pattern.steps[pattern.steps.len().saturating_sub(1)..]);
        let is_it = |name: &Option<String>| {
            let mut names = name
                .iter()
                .map(|name| letters(&Path::of_keys([name]).steps));
            !last.is_empty() && names.any(|name| name == last)
        };
        let renames = self.rename.iter().filter(|rename| is_it(&rename.value));
        let tables = self.pinned.iter().flat_map(|pinned| &pinned.tables);
        let columns = tables.flat_map(|table| &table.columns);
        let anywhere = Path::default().with(Step::AnyDepth);
        let pinned = columns.filter(|column| is_it(&column.name));
        let pinned = pinned.map(|column| anywhere.join(&column.field));
        renames
            .map(|rename| rename.path.clone())
            .chain(pinned)
            .collect()
    }

    /// Whether some value of an input may be one that must show nowhere.
    pub(crate) fn withholds_values(&self) -> bool {
        !(self.exclude.is_empty() && self.mask.is_empty() && self.only.is_empty())
    }

    pub(crate) fn withholds_more_than(&self, earlier: &Rules) -> bool {
        let has_new =
            |ours: &[Path], theirs: &[Path]| ours.iter().any(|path| !theirs.contains(path));
        has_new(&self.exclude, &earlier.exclude)
            || has_new(&self.mask, &earlier.mask)
            || (earlier.only.is_empty() && !self.only.is_empty())
    }

    /// The rules that change documents, and that the `earlier` lack.
    fn reshaping_since(&self, earlier: &Rules) -> impl Iterator<Item = (Setting, PathRule)> {
        let known = earlier.settings();
        let all = self.settings().into_iter();
        all.filter(move |rule| rule.1.reshapes() && !known.contains(rule))
    }

    /// Whether a mask may find a clear value in what was stored under the `earlier` rules.
    pub(crate) fn masks_more_than(&self, earlier: &Rules) -> bool {
        let opens_or_masks = |(_, action)| !matches!(action, PathRule::Exclude | PathRule::Only);
        !self.mask.is_empty() && self.reshaping_since(earlier).any(opens_or_masks)
    }

    /// The first rule, as it is typed, that changes values without withholding any, and that the `earlier` lack.
    pub(crate) fn new_change_of_values(&self, earlier: &Rules) -> Option<String> {
        let (setting, action) = self.reshaping_since(earlier).find(|(_, action)| {
            !matches!(action, PathRule::Exclude | PathRule::Only | PathRule::Mask)
        })?;
        Some(shell_words(&action.flag_for(&setting)))
    }

    pub(crate) fn check_needed_fields(&self) -> Result<()> {
        self.check_selection()?;
        self.check_masks()?;
        self.check_type_field()?;
        self.check_pivots()?;
        let exclusions = Matcher::of_paths(&self.exclude);
        for field in &self.require {
            if let Some(exclusion) = exclusions.covering(field) {
                let message = format!("--require {field} contradicts --exclude {exclusion}");
                return Err(Error::usage(message));
            }
        }
        Ok(())
    }

    /// The fields that order and delete versions, each with its flag.
    fn version_fields(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let newest = self.newest.iter().map(|path| ("--newest", path));
        newest.chain(self.deleted.iter().map(|mark| ("--deleted", &mark.path)))
    }

    /// Such a field is not kept unasked, since the list may be there to keep it out.
    fn check_selection(&self) -> Result<()> {
        let Some(selector) = Selector::new(self) else {
            return Ok(());
        };
        let key = self.key.iter().map(|path| ("--key", path));
        let type_field = self
            .type_field()
            .into_iter()
            .map(|path| ("--table-by", path));
        let mut whole = key.chain(type_field).chain(self.version_fields());
        let mut required = self.require.iter().map(|path| ("--require", path));
        let lost = whole
            .find(|(_, field)| !selector.keeps(field))
            .or_else(|| required.find(|(_, field)| selector.drops(field)));
        let Some((flag, field)) = lost else {
            return Ok(());
        };
        let error = Error::usage(format!("--only would drop {field}, which {flag} needs"));
        Err(error.hint(format!("add {}", shell_words(&flag_with("--only", field)))))
    }

    /// A path to a field of the pairs would miss, since they are gone by then. It would leave a secret in the
    /// clear, or keep nothing of the list.
    fn check_pivots(&self) -> Result<()> {
        let lists = [
            ("--exclude", &self.exclude),
            ("--mask", &self.mask),
            ("--only", &self.only),
        ];
        for pivot in &self.pivot {
            let Some(PairFields { name, value }) = PairFields::of(pivot) else {
                continue;
            };
            for (flag, patterns) in lists {
                // A pair may be called like the field of the values, and keeping it does no harm.
                let is_gone = |field: &[u8]| field == name || (field == value && flag != "--only");
                let misses = |pattern: &&Path| {
                    names_field_of(pattern, &pivot.path, is_gone)
                        || (!self.unwrap.is_empty()
                            && names_field_of(pattern, &pivot.path.with(Step::AnyKey), is_tag))
                };
                if let Some(pattern) = patterns.iter().find(misses) {
                    let error = Error::usage(format!(
                        "{flag} {pattern} names a field of the pairs, which --pivot {pivot} takes apart"
                    ));
                    let every = shell_words(&flag_with(flag, pivot.path.with(Step::AnyKey)));
                    return Err(error.hint(format!(
                        "{every} takes every value; for one, put its name in place of the *"
                    )));
                }
            }
        }
        Ok(())
    }

    fn check_type_field(&self) -> Result<()> {
        let Some(field) = self.type_field() else {
            return Ok(());
        };
        for (flag, patterns) in [("--exclude", &self.exclude), ("--mask", &self.mask)] {
            if let Some(pattern) = Matcher::of_paths(patterns).covering(field) {
                let message = format!(
                    "{flag} {pattern} cannot hide {field}: --table-by makes its values the names of tables"
                );
                return Err(Error::usage(message));
            }
        }
        if self.deleted.iter().any(|mark| mark.path == *field) {
            let message = format!(
                "--deleted cannot use {field}: --table-by needs its value to find the table of the deleted document"
            );
            return Err(Error::usage(message));
        }
        Ok(())
    }

    fn check_masks(&self) -> Result<()> {
        let masks = Matcher::of_paths(&self.mask);
        let ordering = ordering_fields(self);
        let of_envelope = ordering.iter().map(|path| ("--envelope", path));
        for (flag, field) in self.version_fields().chain(of_envelope) {
            if let Some(mask) = masks.covering(field) {
                let message = format!("--mask {mask} would hide {field}, whose value {flag} needs");
                return Err(Error::usage(message));
            }
        }
        let takes_digests = |to| matches!(to, ColumnType::Text | ColumnType::TryTimestamp);
        for (field, to) in self.types.iter().filter(|&(_, &to)| !takes_digests(to)) {
            if let Some(mask) = masks.covering(field) {
                let message = format!(
                    "--mask {mask} makes {field} a digest, which --type cannot convert to {to}"
                );
                return Err(Error::usage(message).hint("leave the --type out; for a stored table, out of a rebuild with its other layout rules and the --mask"));
            }
        }
        for field in self.from_path.iter().flat_map(|pattern| pattern.fields()) {
            if let Some(mask) = masks.covering(&Path::of_keys([field])) {
                let message = format!(
                    "--mask {mask} cannot hide {field}: --from-path takes it from the names of files, which are stored"
                );
                return Err(Error::usage(message));
            }
        }
        Ok(())
    }
}

/// Whether a pattern can lead to the objects at `holder`, and goes on by the name of one of the `wanted` fields.
fn names_field_of(pattern: &Path, holder: &Path, wanted: impl Fn(&[u8]) -> bool) -> bool {
    let matches = |pattern: &Path, path: &Path| {
        let matcher = Matcher::of_paths(std::slice::from_ref(pattern));
        let end = matcher.along(path).last();
        end.is_some_and(|at| matcher.is_match(&at))
    };
    pattern.steps.iter().enumerate().any(|(depth, step)| {
        let way = Path {
            steps: pattern.steps[..depth].to_vec(),
        };
        matches!(step, Step::Key(field) if wanted(field))
            && (matches(&way, holder) || matches(holder, &way))
    })
}
