//! One rule that changes a value, and what it does to each kind of value.

use super::pivot::{PairFields, copy_value};
use super::unavailable::is_placeholder;
use super::unopened::Mention;
use super::writing::{close, copy_member, write_wrapped};
use super::{debezium, embedded, tabular, typed};
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::json::{Kind, NodeId, Tree, number};
use crate::rules::choices::Envelope;
use crate::rules::path::Path;
use crate::rules::set::{PathRule, Rules};
use crate::rules::setting::Setting;

/// A double holds any number of so many digits. More are likelier an id than a quantity.
const MOST_DIGITS: usize = 15;

/// What a rule made of a value. Unless it is `Written`, the output may end in a part of an attempt.
pub enum Fit {
    /// The rule is not about values of this kind.
    Passed,
    /// It is, and this one is not as the rule expects.
    Unfit,
    /// `unfit` counts the rows in it that stayed as they were.
    Written { unfit: u64 },
}

impl Fit {
    fn of(written: Option<()>) -> Self {
        written.map_or(Self::Unfit, |()| Self::Written { unfit: 0 })
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Effect {
    Plain(PathRule),
    /// Applies to the object that holds the rows and their names.
    NamesBeside {
        rows: Path,
        names: Path,
    },
    AsObject(String),
    Pivot(PairFields),
    /// An `--unwrap` that the table's marks keep from the values of GA4 and OpenTelemetry.
    NarrowUnwrap,
    Debezium,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    /// The path as the rule gives it.
    pub path: Path,
    /// Where an envelope has put the values, if this rewrite is for those.
    moved: Option<Path>,
    /// The rule as it is typed.
    pub flag: String,
    effect: Effect,
    /// The excluded and masked paths, for `--header`, which must not rename what they are to find.
    exclusions: Vec<Path>,
}

impl Rewrite {
    /// The rules that change values within a document.
    pub fn all(rules: &Rules) -> Vec<Self> {
        let mut all = Vec::new();
        if rules.envelope == Some(Envelope::Debezium) {
            all.push(Self {
                path: Path::default(),
                moved: None,
                flag: shell_words(&flag_with("--envelope", Envelope::Debezium)),
                effect: Effect::Debezium,
                exclusions: Vec::new(),
            });
        }
        let private = rules.private_paths();
        for (setting, action) in rules.settings() {
            let is_ours = action.reshapes() && !matches!(action, PathRule::Only | PathRule::Mask);
            if is_ours && !action.makes_documents(&setting.path) {
                let mut rewrite = Self::new(setting, action, &private);
                if action == PathRule::Unwrap && rules.marks.narrow_unwrap.contains(&rewrite.path) {
                    rewrite.effect = Effect::NarrowUnwrap;
                }
                all.push(rewrite);
            }
        }
        let of = |path: &Path, action| Self::new(path.clone().into(), action, &[]);
        all.extend(rules.mask.iter().map(|path| of(path, PathRule::Mask)));
        let exclusions = rules.exclude.iter().map(|path| (path, PathRule::Exclude));
        let masks = rules.mask.iter().map(|path| (path, PathRule::Mask));
        for (path, action) in exclusions.chain(masks) {
            for moved in rules.moved_by_envelope(std::slice::from_ref(path)) {
                let moved = Some(moved);
                all.push(Self {
                    moved,
                    ..of(path, action)
                });
            }
        }
        all
    }

    pub(super) fn new(setting: Setting, action: PathRule, exclusions: &[Path]) -> Self {
        let effect = match (action, setting.value_path()) {
            (PathRule::Header, Some(names)) => Effect::NamesBeside {
                rows: setting.path.last(),
                names,
            },
            (PathRule::AsObject, _) => Effect::AsObject(setting.value.clone().unwrap_or_default()),
            (PathRule::Pivot, _) => {
                PairFields::of(&setting).map_or(Effect::Plain(action), Effect::Pivot)
            }
            _ => Effect::Plain(action),
        };
        Self {
            flag: shell_words(&action.flag_for(&setting)),
            path: setting.path,
            moved: None,
            effect,
            exclusions: match action {
                PathRule::Header => exclusions.to_vec(),
                _ => Vec::new(),
            },
        }
    }

    /// Where the values are that the rule takes.
    pub fn pattern(&self) -> Path {
        let mut pattern = self.moved.as_ref().unwrap_or(&self.path).clone();
        if matches!(self.effect, Effect::NamesBeside { .. }) {
            pattern.steps.pop();
        }
        pattern
    }

    pub fn is(&self, action: PathRule) -> bool {
        self.effect == Effect::Plain(action)
    }

    pub fn is_pivot(&self) -> bool {
        matches!(self.effect, Effect::Pivot(_))
    }

    /// Whether the values that it matches must show nowhere.
    pub fn withholds(&self) -> bool {
        self.is(PathRule::Exclude) || self.is(PathRule::Mask)
    }

    /// How a value that does not fit the rule names its fields.
    pub fn mention(&self) -> Mention {
        match self.effect {
            Effect::Plain(PathRule::Header) | Effect::NamesBeside { .. } | Effect::Pivot(_) => {
                Mention::Column
            }
            _ => Mention::Key,
        }
    }

    /// The key of the rows, if the rule takes the object that holds them.
    pub fn rows_key(&self) -> Option<&[u8]> {
        match &self.effect {
            Effect::NamesBeside { rows, .. } => rows.keys()?.pop(),
            _ => None,
        }
    }

    pub fn does_the_same_as(&self, other: &Self) -> bool {
        self.effect == other.effect
    }

    /// Appends the value as the rule leaves it. Arrays are passed, so that their elements come next.
    pub fn apply(&self, tree: &Tree, node: NodeId, out: &mut Vec<u8>) -> Result<Fit> {
        use Effect::Plain;
        let fit = match (&self.effect, tree.kind(node)) {
            (_, Kind::Null) => Fit::Passed,
            _ if is_placeholder(tree, node) => Fit::Passed,
            (Plain(PathRule::Parse), Kind::String) => return self.parse(tree.string(node), out),
            (Plain(PathRule::TryParse | PathRule::AsNumber), Kind::String)
                if tree.string(node).is_empty() =>
            {
                Fit::Passed
            }
            (Plain(PathRule::TryParse), Kind::String) => {
                let value = embedded::container(tree.string(node));
                self.fit_if_named(value.map(|value| out.extend(value)))
            }
            (Plain(PathRule::AsNumber), Kind::String) => {
                let text = tree.string(node);
                self.fit_if_named(is_plain_numeral(text).then(|| out.extend_from_slice(text)))
            }
            (Plain(PathRule::Header), Kind::Array) => {
                let unfit = tabular::write_under_first_row(tree, node, &self.exclusions, out);
                unfit.map_or(Fit::Unfit, |unfit| Fit::Written { unfit })
            }
            (Plain(PathRule::Transpose), Kind::Object) => {
                Fit::of(tabular::write_transposed(tree, node, out))
            }
            (Effect::Pivot(fields), _) => pivot(fields, tree, node, out),
            (_, Kind::Array) => Fit::Passed,
            // OpenTelemetry writes a value that is not set like this.
            (Plain(PathRule::Unwrap), Kind::Object) if tree.subtree(node).len() == 1 => Fit::Passed,
            (Plain(PathRule::Unwrap), _) => Fit::of(typed::write_plain(tree, node, out)),
            (Effect::NarrowUnwrap, _) => Fit::of(typed::write_plain_narrowly(tree, node, out)),
            (Effect::NamesBeside { rows, names }, Kind::Object) => {
                write_holder(tree, node, rows, names, &self.exclusions, out)
            }
            (Effect::AsObject(key), kind) if kind != Kind::Object => {
                write_wrapped(key.as_bytes(), tree.raw(node), out);
                Fit::Written { unfit: 0 }
            }
            (Effect::Debezium, Kind::Object) => Fit::of(debezium::write_row(tree, node, out)),
            _ => Fit::Passed,
        };
        Ok(fit)
    }

    /// A pattern that ends in a wildcard sweeps up other strings too, which is nothing to report.
    fn fit_if_named(&self, written: Option<()>) -> Fit {
        if written.is_none() && !self.path.ends_in_key() {
            return Fit::Passed;
        }
        Fit::of(written)
    }

    /// A pattern that ends in a wildcard takes only the strings that hold a JSON object or array.
    fn parse(&self, text: &[u8], out: &mut Vec<u8>) -> Result<Fit> {
        let value = if self.path.ends_in_key() && !text.is_empty() {
            let value = embedded::value(text).map_err(|error| {
                Error::input(format!(
                    "--parse {}: the string is not JSON: {}",
                    self.path,
                    error.within("it")
                ))
            });
            Some(value?)
        } else {
            embedded::json_container(text)
        };
        let Some(value) = value else {
            return Ok(Fit::Passed);
        };
        out.extend(value);
        Ok(Fit::Written { unfit: 0 })
    }
}

/// Whether a text is a number that no reader would take for a code: no leading zero, exponent or long digits.
pub fn is_plain_numeral(text: &[u8]) -> bool {
    let whole_part = text.iter().take_while(|&&byte| byte != b'.');
    number::kind_of(text).is_some()
        && !text.iter().any(u8::is_ascii_alphabetic)
        && whole_part.count() <= MOST_DIGITS
}

/// An object has been pivoted before, unless it is a pair itself.
fn pivot(fields: &PairFields, tree: &Tree, node: NodeId, out: &mut Vec<u8>) -> Fit {
    let is_array = |element| tree.kind(element) == Kind::Array;
    let is_nested = tree.subtree(node).len() > 1 && tree.children(node).all(is_array);
    match tree.kind(node) {
        Kind::Array if is_nested => Fit::Passed,
        Kind::Array => Fit::of(fields.write_object(tree, node, copy_value, out)),
        Kind::Object if !fields.are_in(tree, node) => Fit::Passed,
        _ => Fit::Unfit,
    }
}

/// Writes an object with the arrays in one of its lists named by another.
fn write_holder(
    tree: &Tree,
    holder: NodeId,
    rows: &Path,
    names: &Path,
    exclusions: &[Path],
    out: &mut Vec<u8>,
) -> Fit {
    let rows = rows.find_below(tree, holder);
    let Some(rows) = rows.filter(|&rows| tree.kind(rows) == Kind::Array) else {
        return Fit::Passed;
    };
    let names = names.find_below(tree, holder);
    let Some(header) = names.and_then(|names| tabular::Header::listed(tree, names, exclusions))
    else {
        return Fit::Unfit;
    };
    let mut unfit = 0;
    out.push(b'{');
    for member in tree.written_children(holder) {
        if member != rows {
            copy_member(tree, member, out);
            continue;
        }
        tree.write_key(member, out);
        out.push(b':');
        unfit = tabular::write_beside_names(tree, holder, rows, &header, out);
        out.push(b',');
    }
    close(b'}', out);
    Fit::Written { unfit }
}
