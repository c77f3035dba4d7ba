//! The other ids that a key may have in a table.
//!
//! A row's id is the hash of its key as the document spells it. But `{"$numberLong":"5"}` is the key `5`, and so is
//! `"5"` as the `_id` of a bulk action. So documents are matched by the id that their key has in the table's usual
//! spelling, and the table is also searched for the ids of its other spellings.

use crate::base::error::Result;
use crate::base::value::Value;
use crate::json::hash::{HashKind, ShortDigest, digest};
use crate::json::{Kind, NodeId, Tree, mongo, number, write_canonical};
use crate::rules::document::VersionField;
use crate::rules::document::identity::Key;
use crate::rules::{Envelope, Path, Rules};
use crate::schema::plan::{Encoding, KeyEncodings, Part, Plan, StoredAs, TableId};

/// The ways in which a whole number can be spelled in a field of the key. The plain one is first.
fn number_spellings(rules: &Rules, field: &Path) -> &'static [Encoding] {
    let is_bulk = rules.envelope == Some(Envelope::Elasticsearch);
    if is_bulk && field.steps.len() == 1 && field.starts_with_key(b"_id") {
        &[Encoding::Int, Encoding::Text]
    } else {
        &[Encoding::Int, Encoding::MongoLong, Encoding::MongoInt]
    }
}

/// What `Plan::key_encodings` is to be, given a way to tell which parts the rows of a table have.
pub fn key_encodings(
    plan: &Plan,
    used_parts: impl Fn(TableId, Vec<Part>) -> Result<Vec<Part>>,
) -> Result<KeyEncodings> {
    let rules = &plan.rules;
    let schema = &plan.schema;
    let mut encodings = KeyEncodings::new();
    if schema.tables.first().is_none_or(|root| root.row_count == 0) {
        return Ok(encodings);
    }
    let converted = Vec::from_iter(plan.types().keys().flat_map(|path| schema.matches(path)));
    for field in &rules.key {
        let stored = match schema.matches(field)[..] {
            [stored @ StoredAs::Column { table, column }] if !converted.contains(&stored) => {
                let part = |&encoding: &Encoding| Part::Column(encoding, column);
                let mut spellings = number_spellings(rules, field).to_vec();
                let used = used_parts(table, spellings.iter().map(part).collect())?;
                spellings.retain(|encoding| used.contains(&part(encoding)));
                Some(spellings)
            }
            _ => None,
        };
        encodings.insert(field.clone(), stored);
    }
    Ok(encodings)
}

/// The ids of a key besides the one that it is matched by.
#[derive(Debug, Default, PartialEq)]
pub struct OtherIds {
    /// The ids that the table may have for the key.
    pub aliases: Vec<ShortDigest>,
    /// The one that the document's row gets, if that is another.
    pub own: Option<ShortDigest>,
}

pub struct KeyAliases<'p> {
    plan: &'p Plan,
    /// A key with no object in it has one spelling, which is its own.
    are_scalars_final: bool,
    /// Deletions are remembered by ids alone, so those may be of any spelling.
    has_deletions: bool,
    /// The other spellings of the last key.
    others: Vec<Vec<u8>>,
    /// The last key as its document spells it. Empty if that is the usual spelling.
    own: Vec<u8>,
}

impl<'p> KeyAliases<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        let mut stored = plan.key_encodings.values().flatten().flatten();
        Self {
            plan,
            are_scalars_final: plan.rules.envelope != Some(Envelope::Elasticsearch)
                && stored.all(|&encoding| encoding == Encoding::Int),
            has_deletions: plan.rules.deleted.is_some() && VersionField::of(&plan.rules).is_some(),
            others: Vec::new(),
            own: Vec::new(),
        }
    }

    /// Appends the key in the table's usual spelling.
    #[inline]
    pub fn write(&mut self, key: &Key, tree: &Tree, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        self.forget();
        key.write(tree, out)?;
        if self.are_scalars_final && !out[start + 1..].contains(&b'{') {
            return Ok(());
        }
        self.own.extend(out.drain(start..));
        let combinations = self.write_combination(key, tree, 0, out)?;
        if self.own == out[start..] {
            self.own.clear();
        }
        for combination in 1..combinations {
            let mut other = Vec::new();
            self.write_combination(key, tree, combination, &mut other)?;
            self.others.push(other);
        }
        Ok(())
    }

    #[inline]
    fn forget(&mut self) {
        self.others.clear();
        self.own.clear();
    }

    /// Appends one combination of the fields' spellings, and returns how many there are.
    fn write_combination(
        &self,
        key: &Key,
        tree: &Tree,
        combination: usize,
        out: &mut Vec<u8>,
    ) -> Result<usize> {
        let mut count = 1;
        key.write_with(tree, out, |field, node, out| {
            let known = number_spellings(&self.plan.rules, field);
            let Some((own, value)) =
                whole_number(tree, node).filter(|(own, _)| known.contains(own))
            else {
                return write_canonical(tree, node, out);
            };
            let spellings = self.spellings(field, own);
            match spellings[combination / count % spellings.len()] {
                Encoding::Text => out.extend(format!("\"{value}\"").bytes()),
                encoding => encoding.write(Value::Integer(value), out),
            }
            count *= spellings.len();
        })?;
        Ok(count)
    }

    /// The usual one is first.
    fn spellings(&self, field: &Path, own: Encoding) -> Vec<Encoding> {
        let mut spellings = match self.plan.key_encodings.get(field) {
            Some(Some(stored)) if !stored.is_empty() => stored.clone(),
            Some(None) => vec![own],
            _ => vec![Encoding::Int],
        };
        for other in [Encoding::Int, own] {
            if self.has_deletions && !spellings.contains(&other) {
                spellings.push(other);
            }
        }
        spellings
    }

    /// The other ids of the key that was last written, as `usual`. `tail` is what follows a key in the text of its id.
    pub fn ids(&mut self, usual: &[u8], tail: &[u8]) -> OtherIds {
        let hash = self.plan.hash();
        let others = self.others.iter().map(Vec::as_slice);
        let mut ids = Vec::from_iter(others.clone().map(|key| digest(hash, &[key, tail]).short()));
        // Once the hash has been named, it may not be the one that a deletion was remembered under.
        if self.has_deletions && self.plan.rules.hash.is_some() {
            let former = match hash {
                HashKind::Md5 => HashKind::Sha256,
                HashKind::Sha256 => HashKind::Md5,
            };
            let keys = others.chain([usual]);
            ids.extend(keys.map(|key| digest(former, &[key, tail]).short()));
        }
        let own = (!self.own.is_empty()).then(|| digest(hash, &[&self.own, tail]).short());
        self.forget();
        OtherIds { aliases: ids, own }
    }
}

fn whole_number(tree: &Tree, node: NodeId) -> Option<(Encoding, i64)> {
    let (encoding, digits) = match tree.kind(node) {
        Kind::Integer | Kind::Decimal => {
            return Some((Encoding::Int, number::to_whole(tree.raw(node))?));
        }
        Kind::String => (Encoding::Text, node),
        Kind::Object => {
            let member = mongo::member(tree, node)?;
            match tree.key(member) {
                b"$numberLong" => (Encoding::MongoLong, member),
                b"$numberInt" => (Encoding::MongoInt, member),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some((encoding, mongo::plain_integer(tree.string(digits))?))
}
