//! One wide row a document. The columns are known only at the end, so the rows wait on disk.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};

use foldhash::HashMap;

use super::{each_document, write_shown};
use crate::destructure::{Converter, Scalar, mongo_member};
use crate::error::Result;
use crate::input::Sources;
use crate::json::{Kind, NodeId, ROOT, Tree, string};
use crate::load::LoadOptions;
use crate::rules::{Action, Matcher, Progress};
use crate::schema::Namespace;

/// How the keys and positions on the way to a leaf make its column's name.
pub struct FlatNaming {
    pub prefix: String,
    pub separator: String,
    /// Only the last key, where no other column would have the same.
    pub leaf_names: bool,
}

/// A value as JSON; `None` where the document has none.
pub type Leaf<'a> = Option<&'a [u8]>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Turn {
    Key(Vec<u8>),
    Position(usize),
}

#[derive(Default)]
struct Place {
    inner: Vec<(Turn, usize)>,
    /// Some document ends here with a scalar, or with null or an empty container.
    has_value: bool,
    has_blank: bool,
}

struct Walk<'a> {
    places: Vec<Place>,
    by_turn: HashMap<(usize, Turn), usize>,
    matcher: Matcher<Action>,
    max_depth: Option<usize>,
    /// A record is a row's id, then each leaf, each with its place and length. Place `u32::MAX` starts one.
    spool: BufWriter<&'a File>,
    text: Vec<u8>,
    json: Vec<u8>,
}

const ROW_START: u32 = u32::MAX;

impl Walk<'_> {
    fn put(&mut self, place: u32) -> Result<()> {
        self.spool.write_all([place, self.json.len() as u32].map(u32::to_le_bytes).as_flattened())?;
        Ok(self.spool.write_all(&self.json)?)
    }

    fn place(&mut self, outer: usize, turn: Turn) -> usize {
        *self.by_turn.entry((outer, turn)).or_insert_with_key(|(_, turn)| {
            let place = self.places.len();
            self.places[outer].inner.push((turn.clone(), place));
            self.places.push(Place::default());
            place
        })
    }

    fn value(&mut self, tree: &Tree, node: NodeId, place: usize, at: &Progress, level: usize) -> Result<()> {
        let is_container =
            tree.kind(node).is_container() && (tree.kind(node) == Kind::Array || mongo_member(tree, node).is_none());
        let keeps_json = node != ROOT
            && (self.matcher.matches(at).any(|(_, action)| *action == Action::KeepJson)
                || (is_container && self.max_depth.is_some_and(|most| level > most)));
        let is_blank = tree.kind(node) == Kind::Null || (is_container && tree.children(node).next().is_none());
        if is_container && !keeps_json && !is_blank {
            return tree.children(node).enumerate().try_for_each(|(position, child)| {
                if tree.kind(node) == Kind::Array {
                    let inner = self.place(place, Turn::Position(position));
                    return self.value(tree, child, inner, at, level + usize::from(tree.kind(child) == Kind::Array));
                }
                let inner = self.place(place, Turn::Key(tree.key(child).to_vec()));
                self.value(tree, child, inner, &self.matcher.step(at, tree.key(child)), level + 1)
            });
        }
        let converts = self
            .matcher
            .matches(at)
            .find_map(|(_, action)| if let Action::Type(to) = action { Some(*to) } else { None });
        let mut converter = Converter { tree, base: 0, dates: Default::default(), text: &mut self.text };
        let Scalar { cell, holds, class } = match converts.filter(|_| !is_container) {
            _ if keeps_json && tree.kind(node) != Kind::Null => converter.json(node),
            Some(to) => converter.converted(node, to)?,
            None => converter.scalar(node),
        };
        self.json.clear();
        write_shown(holds, class, cell.value(&self.text), tree.raw(node), &mut self.json);
        self.places[place].has_blank |= is_blank && node != ROOT;
        self.places[place].has_value |= !is_blank;
        self.put(place as u32)
    }

    /// The places that get a column, in the order of the documents, each with the turns that lead to it.
    /// A null or an empty container gets none where other documents have more below it.
    fn leaves(&self, place: usize, turns: &mut Vec<Turn>, found: &mut Vec<(usize, Vec<Turn>)>) {
        let Place { inner, has_value, has_blank } = &self.places[place];
        found.extend((*has_value || (*has_blank && inner.is_empty())).then(|| (place, turns.clone())));
        for (turn, inner) in inner {
            turns.push(turn.clone());
            self.leaves(*inner, turns, found);
            turns.pop();
        }
    }
}

impl FlatNaming {
    fn join(&self, turns: &[Turn]) -> String {
        let words = turns.iter().map(|turn| match turn {
            Turn::Key(key) => string::readable(key).into_owned(),
            Turn::Position(position) => position.to_string(),
        });
        let name = if turns.is_empty() { "value".to_owned() } else { words.collect::<Vec<_>>().join(&self.separator) };
        let gap = if self.prefix.ends_with(char::is_alphanumeric) && !self.prefix.ends_with(&self.separator) {
            &self.separator
        } else {
            ""
        };
        format!("{}{gap}{name}", self.prefix)
    }

    fn names(&self, leaves: &[(usize, Vec<Turn>)]) -> Vec<String> {
        let short = |turns: &[Turn]| {
            self.join(&turns[turns.iter().rposition(|turn| matches!(turn, Turn::Key(_))).unwrap_or(0)..])
        };
        let mut uses: HashMap<String, usize> = HashMap::default();
        for (_, turns) in leaves.iter().filter(|_| self.leaf_names) {
            let names = std::collections::BTreeSet::from(
                [short(turns), self.join(turns)].map(|name| name.to_ascii_lowercase()),
            );
            names.into_iter().for_each(|name| *uses.entry(name).or_default() += 1);
        }
        let wanted = |turns: &[Turn]| {
            Some(short(turns))
                .filter(|name| uses.get(&name.to_ascii_lowercase()) == Some(&1))
                .unwrap_or_else(|| self.join(turns))
        };
        let mut names: Vec<String> = leaves.iter().map(|(_, turns)| wanted(turns)).collect();
        // Every name that is free is taken before any substitute, the shortest path first.
        let (mut taken, mut order) = (Namespace::default(), Vec::from_iter(0..leaves.len()));
        taken.reserve("__id__");
        order.sort_by_key(|&leaf| leaves[leaf].1.len());
        order.retain(|&leaf| !taken.reserve(&names[leaf]));
        order.into_iter().for_each(|leaf| names[leaf] = taken.claim(&names[leaf]));
        names
    }
}

pub struct Flattened {
    /// `__id__`, then a name for each leaf.
    pub columns: Vec<String>,
    pub notes: Vec<String>,
    column_of_place: Vec<Option<usize>>,
    spool: File,
}

impl Flattened {
    pub fn read(found: Sources, options: &LoadOptions, naming: &FlatNaming) -> Result<Self> {
        let (spool, mut tree) = (tempfile::tempfile()?, Tree::default());
        let mut walk = Walk {
            places: vec![Place::default()],
            by_turn: HashMap::default(),
            matcher: options.rules.matcher(|action| matches!(action, Action::KeepJson | Action::Type(_))),
            max_depth: options.rules.max_depth,
            spool: BufWriter::new(&spool),
            text: Vec::new(),
            json: Vec::new(),
        };
        let (_, notes) = each_document(found, options, |mut visit| {
            // The tables are what shows whether a rule has matched.
            if !walk.matcher.is_empty() || !visit.batch.lane.reshaper.is_idle() {
                visit.place_rows(|_, _, _, _| Ok(()))?;
            }
            visit.batch.parse(visit.item, &mut tree)?;
            walk.json.clear();
            string::write_quoted(visit.batch.rows.root_id(visit.number), &mut walk.json);
            walk.put(ROW_START)?;
            walk.text.clear();
            walk.text.extend_from_slice(tree.text());
            walk.value(&tree, ROOT, 0, &walk.matcher.start(), 0)
        })?;
        walk.spool.flush()?;
        let mut leaves = Vec::new();
        walk.leaves(0, &mut Vec::new(), &mut leaves);
        let mut column_of_place = vec![None; walk.places.len()];
        leaves.iter().zip(1..).for_each(|((place, _), column)| column_of_place[*place] = Some(column));
        drop(walk);
        Ok(Self {
            columns: std::iter::once("__id__".into()).chain(naming.names(&leaves)).collect(),
            notes,
            column_of_place,
            spool,
        })
    }

    /// Calls `each` with the values of every document, one a column.
    pub fn each_row(&self, mut each: impl FnMut(&[Leaf]) -> Result<()>) -> Result<()> {
        let mut spool = BufReader::new(&self.spool);
        spool.rewind()?;
        let (mut text, mut cells) = (Vec::new(), Vec::<(usize, std::ops::Range<usize>)>::new());
        loop {
            let mut header = [ROW_START, 0].map(u32::to_le_bytes);
            let is_over = spool.fill_buf()?.is_empty();
            if !is_over {
                spool.read_exact(header.as_flattened_mut())?;
            }
            let [place, length] = header.map(u32::from_le_bytes);
            if place == ROW_START && !cells.is_empty() {
                let mut row = vec![None; self.columns.len()];
                cells.drain(..).for_each(|(column, range)| row[column] = Some(&text[range]));
                each(&row)?;
                text.clear();
            }
            if is_over {
                return Ok(());
            }
            let start = text.len();
            spool.by_ref().take(length.into()).read_to_end(&mut text)?;
            let column = if place == ROW_START { Some(0) } else { self.column_of_place[place as usize] };
            cells.extend(column.map(|column| (column, start..text.len())));
        }
    }
}
