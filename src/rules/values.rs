//! The types that a rule's field can have: how each is listed, merged and left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::choices::{Dates, Duplicates, Envelope, FileOrder, Ids, Names, SchemaMode};
use super::column_type::ColumnType;
use super::file_pattern::FilePattern;
use super::path::Path;
use super::setting::Setting;
use crate::json::hash::HashKind;

/// One value of a rule, which is one use of its flag.
pub struct RuleItem {
    /// As it is typed.
    pub text: String,
    /// Present if the value has a path.
    pub setting: Option<Setting>,
    /// Leaving the flag out means the same.
    pub is_default: bool,
}

pub trait RuleValue {
    fn items(&self) -> Vec<RuleItem>;
}

impl<T: Argument> RuleValue for Vec<T> {
    fn items(&self) -> Vec<RuleItem> {
        self.iter().map(T::item).collect()
    }
}

impl<T: Argument> RuleValue for Option<T> {
    fn items(&self) -> Vec<RuleItem> {
        self.iter().map(T::item).collect()
    }
}

impl RuleValue for BTreeMap<Path, ColumnType> {
    fn items(&self) -> Vec<RuleItem> {
        let item = |(path, to): (&Path, &ColumnType)| RuleItem {
            text: format!("{path}={to}"),
            ..path.item()
        };
        self.iter().map(item).collect()
    }
}

/// A switch has no value to list or check.
impl RuleValue for bool {
    fn items(&self) -> Vec<RuleItem> {
        Vec::new()
    }
}

/// What can follow a rule's flag.
pub trait Argument: Display {
    fn setting(&self) -> Option<Setting> {
        None
    }

    fn is_default(&self) -> bool {
        false
    }

    fn item(&self) -> RuleItem {
        RuleItem {
            text: self.to_string(),
            setting: self.setting(),
            is_default: self.is_default(),
        }
    }
}

impl Argument for Path {
    fn setting(&self) -> Option<Setting> {
        Some(self.clone().into())
    }
}

impl Argument for Setting {
    fn setting(&self) -> Option<Setting> {
        Some(self.clone())
    }
}

impl Argument for HashKind {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Argument for Ids {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Argument for Names {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Argument for Dates {}
impl Argument for Duplicates {}
impl Argument for Envelope {}
impl Argument for FileOrder {}
impl Argument for FilePattern {}
impl Argument for SchemaMode {}
impl Argument for usize {}

/// The field of a rule that has an action. `Action` is what the name of its variant of `Rule` stands for.
pub trait AtPaths<Rule> {
    type Action;

    fn with_action(&self, action: Self::Action) -> impl Iterator<Item = (Setting, Rule)>;
}

impl<T: Argument, Rule: Copy> AtPaths<Rule> for Vec<T> {
    type Action = Rule;

    fn with_action(&self, action: Rule) -> impl Iterator<Item = (Setting, Rule)> {
        let settings = self.iter().filter_map(T::setting);
        settings.map(move |setting| (setting, action))
    }
}

impl<T: Copy, Rule> AtPaths<Rule> for BTreeMap<Path, T> {
    type Action = fn(T) -> Rule;

    fn with_action(&self, action: fn(T) -> Rule) -> impl Iterator<Item = (Setting, Rule)> {
        self.iter()
            .map(move |(path, &value)| (path.clone().into(), action(value)))
    }
}

pub fn if_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub fn never<T>(_: &T) -> bool {
    false
}

pub fn join<T: Clone + Ord>(ours: &mut Vec<T>, later: &[T]) {
    let mut known: BTreeSet<&T> = ours.iter().collect();
    let added = later.iter().filter(|rule| known.insert(rule));
    let added: Vec<T> = added.cloned().collect();
    ours.extend(added);
}

pub fn replace<T: Clone + Default + PartialEq>(ours: &mut T, later: &T) {
    if !if_unset(later) {
        ours.clone_from(later);
    }
}

pub fn replace_sorted(ours: &mut Vec<Path>, later: &[Path]) {
    if !later.is_empty() {
        *ours = later.to_vec();
        ours.sort();
        ours.dedup();
    }
}

pub fn replace_by_path<T: Clone>(ours: &mut BTreeMap<Path, T>, later: &BTreeMap<Path, T>) {
    ours.extend(later.clone());
}

/// Two of `later` for one path both stay, for the check to refuse.
pub fn replace_same_path(ours: &mut Vec<Setting>, later: &[Setting]) {
    let replaced: BTreeSet<&Path> = later.iter().map(|setting| &setting.path).collect();
    ours.retain(|old| !replaced.contains(&old.path));
    ours.extend_from_slice(later);
    ours.sort();
    ours.dedup();
}

pub fn replace_same_kind(ours: &mut Vec<FileOrder>, later: &[FileOrder]) {
    for &order in later {
        ours.retain(|old| old.is_of_dates() != order.is_of_dates());
        ours.push(order);
    }
}
