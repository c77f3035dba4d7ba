//! What files take over from known ones: that they are data, their `--from-path` pattern with its table, and
//! `--line-prefix`.

use std::cmp::Reverse;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::moved::KnownFiles;
use super::options::LoadOptions;
use super::source_names::Namer;
use crate::base::error::{Error, InputQuestion, Result};
use crate::input::{Dialect, Reading, Source, Sources, naming};
use crate::json::{Kind, ROOT, Tree};
use crate::reconcile::Mode;
use crate::rules::{self, FilePattern};
use crate::store::catalog::{Catalog, Root, SourceRecord};

pub struct InheritedPatterns<'a> {
    pub db: &'a dyn Catalog,
    pub namer: &'a Namer,
    pub roots: &'a [Root],
    pub options: &'a LoadOptions,
}

impl InheritedPatterns<'_> {
    pub fn apply(&self, found: &mut Sources) -> Result<()> {
        self.keep_known(found)?;
        let mut selected = Vec::new();
        if self
            .roots
            .iter()
            .any(|root| !root.rules.from_path.is_empty())
        {
            selected = self.db.file_sources()?;
            selected.retain(|known| known.dialect.from_path.is_some());
        }
        for folder in found.folders.clone() {
            let known = self.namer.known_in(self.db, &folder)?;
            if known.is_empty() {
                let alike = self.of_earlier_export(&folder, found, &selected)?;
                self.follow(&folder, found, &alike, &HashMap::default())?;
            } else {
                let by_name = known.iter().map(|known| (name_of(known), known)).collect();
                self.follow(&folder, found, &known.iter().collect::<Vec<_>>(), &by_name)?;
            }
        }
        let examples = self.examples(&selected);
        for source in &mut found.sources {
            if source.folder.is_none() && !examples.is_empty() {
                self.follow_named(source, &examples)?;
            }
        }
        found.pass_over_prefixed_logs();
        Ok(())
    }

    /// A known log or script is read whatever it looks like now, or its documents would count as gone.
    fn keep_known(&self, found: &mut Sources) -> Result<()> {
        if found.unlikely.is_empty() && !found.sources.iter().any(|source| source.needs_line_prefix)
        {
            return Ok(());
        }
        let files = self.db.file_sources()?;
        let mut by_log: HashMap<&str, Vec<&SourceRecord>> = HashMap::default();
        for known in files.iter().filter(|known| self.is_in_asked_table(known)) {
            by_log
                .entry(log_name(name_of(known)))
                .or_default()
                .push(known);
        }
        let known_files = KnownFiles::new(self.db, self.namer, self.roots, &[]);
        let is_known = |source: &mut Source| {
            let name = self.namer.source(source, self.options)?.unwrap_or_default();
            let namesakes = by_log.get(log_name(&name)).map_or(&[][..], Vec::as_slice);
            known_files.is_any_of(namesakes, source, &name, self.options)
        };
        for source in found
            .sources
            .iter_mut()
            .filter(|source| source.needs_line_prefix)
        {
            source.is_known = is_known(source)?;
        }
        let selects_all = self.options.rules.from_path.is_empty();
        found.adopt_unlikely(|source| {
            Ok((selects_all || source.dialect.from_path.is_some()) && is_known(source)?)
        })?;
        found.pass_over_unlikely()
    }

    /// Reads a folder as `earlier` were read. Files that are `known` stay selected, each in its own way.
    fn follow(
        &self,
        folder: &Path,
        found: &mut Sources,
        earlier: &[&SourceRecord],
        known: &HashMap<&str, &SourceRecord>,
    ) -> Result<()> {
        let line_prefix = earlier
            .iter()
            .find_map(|known| known.dialect.line_prefix.as_ref());
        let mut examples: Vec<(&FilePattern, &SourceRecord)> = Vec::new();
        let mut latest_first = earlier.to_vec();
        latest_first.sort_by_key(|known| -known.last_load);
        for known in latest_first
            .into_iter()
            .filter(|known| self.is_in_asked_table(known))
        {
            if let Some(pattern) = &known.dialect.from_path
                && !examples.iter().any(|(seen, _)| *seen == pattern)
            {
                examples.push((pattern, known));
            }
        }
        if examples.is_empty() && line_prefix.is_none() {
            return Ok(());
        }
        let patterns: Vec<FilePattern> = examples
            .iter()
            .map(|&(pattern, _)| pattern.clone())
            .collect();
        let selects =
            self.options.rules.from_path.is_empty() && found.assign(Some(folder), &patterns);
        let mut unselected = HashSet::default();
        for source in &mut found.sources {
            if source.folder.as_deref() != Some(folder) {
                continue;
            }
            let name = self.namer.source(source, self.options)?.unwrap_or_default();
            let own = known
                .get(name.as_str())
                .filter(|known| self.is_in_asked_table(known));
            let dialect = &mut source.dialect;
            if source.needs_line_prefix && dialect.line_prefix.is_none() {
                let own_prefix = own.and_then(|own| own.dialect.line_prefix.as_ref());
                dialect.line_prefix = own_prefix.or(line_prefix).cloned();
            }
            if selects && let Some(own) = own {
                dialect.from_path.clone_from(&own.dialect.from_path);
            } else if selects && dialect.from_path.is_none() {
                unselected.insert(source.label.clone());
            }
            let pattern = source.dialect.from_path.as_ref();
            if let Some((_, example)) = examples.iter().find(|(seen, _)| Some(*seen) == pattern) {
                source.followed_table = self.table_of(example);
            }
        }
        found.leave_out(|source| unselected.contains(&source.label));
        Ok(())
    }

    /// The selected files of the folder that a new one follows: it has that one's name but for a date, or most of
    /// its files, or is a part of it, or `--table` names their table.
    fn of_earlier_export<'s>(
        &self,
        folder: &Path,
        found: &Sources,
        selected: &'s [SourceRecord],
    ) -> Result<Vec<&'s SourceRecord>> {
        if selected.is_empty() {
            return Ok(Vec::new());
        }
        let mut names = Vec::new();
        for source in &found.sources {
            if source.folder.as_deref() == Some(folder) {
                names.extend(self.namer.source(source, self.options)?);
            }
        }
        let endings: HashSet<&str> = names
            .iter()
            .flat_map(|name| name.match_indices('/').map(|(slash, _)| &name[slash + 1..]))
            .collect();
        let mut by_top: indexmap::IndexMap<&str, Vec<&SourceRecord>> = indexmap::IndexMap::new();
        for known in selected {
            by_top.entry(split_name(known).0).or_default().push(known);
        }
        let prefix = self.namer.folder(folder)?;
        for (top, files) in by_top {
            let shared = files
                .iter()
                .filter(|known| endings.contains(split_name(known).1));
            // `events/7.json` and `lineups/7.json` have the same names, and no more in common.
            let is_one_kind = files.iter().any(|known| {
                let names_table =
                    |pattern: &FilePattern| pattern.table.is_some() && pattern.depth() > 1;
                known.dialect.from_path.as_ref().is_some_and(names_table)
                    || !self.namer.exists(name_of(known))
            });
            let has_most_files = is_one_kind && shared.count() * 2 > files.len();
            let is_part = names
                .first()
                .is_some_and(|name| files.iter().any(|known| is_next_of(name, known)));
            let is_asked = self.options.table.is_some()
                && files.iter().any(|known| self.is_in_asked_table(known));
            if has_most_files || is_part || is_asked || is_same_series(&prefix, top) {
                return Ok(files);
            }
        }
        Ok(Vec::new())
    }

    /// One of each kind of the selected files. As in a folder, the pattern with the most fixed text comes first.
    fn examples<'s>(
        &self,
        selected: &'s [SourceRecord],
    ) -> Vec<(&'s FilePattern, &'s SourceRecord)> {
        let mut seen = HashSet::default();
        let mut examples = Vec::new();
        for known in selected
            .iter()
            .filter(|known| self.is_in_asked_table(known))
        {
            if let Some(pattern) = &known.dialect.from_path
                && seen.insert((
                    known.root,
                    pattern.to_string(),
                    split_name(known).0,
                    own_table(name_of(known)),
                ))
            {
                examples.push((pattern, known));
            }
        }
        examples.sort_by_key(|(pattern, _)| Reverse(pattern.fixed_text().replace('/', "").len()));
        examples
    }

    /// A new file that is named by itself takes a pattern that it matches, if it is like a file that has it.
    fn follow_named(
        &self,
        source: &mut Source,
        examples: &[(&FilePattern, &SourceRecord)],
    ) -> Result<()> {
        let (Some(path), Some(name)) = (&source.path, self.namer.source(source, self.options)?)
        else {
            return Ok(());
        };
        if !self.db.sources_named(&name)?.is_empty() {
            return Ok(());
        }
        let names = naming::names_in(path);
        let default_table = naming::table_of_path(path, None);
        let mut compared = HashSet::default();
        for &(pattern, known) in examples {
            if naming::path_values(pattern, &names).is_none() {
                continue;
            }
            let follows = match &source.dialect.from_path {
                Some(given) => given == pattern && is_beside(&name, known),
                None if !self.options.rules.from_path.is_empty() => false,
                None if self.options.table.is_some() || is_next_of(&name, known) => true,
                None if is_beside(&name, known) && own_table(&pattern.fixed_text()).is_some() => {
                    true
                }
                // Any file matches `{city}.json`, so its documents must show that it is one of these.
                None => {
                    let is_near =
                        is_near(&name, pattern, known) || default_table == self.table_of(known);
                    let is_named_alike =
                        own_table(&name).is_some() == own_table(name_of(known)).is_some();
                    is_near
                        && is_named_alike
                        && compared.insert(known.root)
                        && self.has_fields_of(source, known)?
                }
            };
            if follows {
                source.dialect.from_path = Some(pattern.clone());
                source.followed_table = self.table_of(known);
                break;
            }
        }
        Ok(())
    }

    /// Whether the known file's table has most of the fields of a file's first document.
    fn has_fields_of(&self, source: &Source, known: &SourceRecord) -> Result<bool> {
        let Some(root) = self.roots.iter().find(|root| root.id == known.root) else {
            return Ok(false);
        };
        let reading = Reading {
            options: &self.options.read,
            rules: &root.rules,
            column_kinds: &root.column_kinds,
            monitor: &self.options.monitor,
        };
        let mut first = Vec::new();
        // A file that cannot be read so has no such fields; the load itself reports a bad one.
        let _ = source.read(&reading, &mut |frame| {
            first = frame.text.to_vec();
            Err(Error::interrupted())
        });
        let mut tree = Tree::default();
        if tree.parse_document(&first).is_err() || tree.kind(ROOT) != Kind::Object {
            return Ok(false);
        }
        let schema = self.db.schema(root)?;
        let fields = tree
            .children(ROOT)
            .map(|member| rules::Path::of_keys([tree.key(member)]));
        let shared = fields
            .clone()
            .filter(|field| !schema.matches(field).is_empty());
        Ok(shared.count() * 2 > fields.count())
    }

    /// Without a key, documents that get other fields would be stored a second time.
    pub fn refuse_other_fields(
        &self,
        source: &Source,
        known: &SourceRecord,
        mode: Mode,
    ) -> Result<()> {
        let fields = |dialect: &Dialect| {
            let mut fields: Vec<String> = dialect
                .from_path
                .iter()
                .flat_map(FilePattern::fields)
                .map(Into::into)
                .collect();
            fields.sort();
            fields
        };
        let (new, old) = (&source.dialect, &known.dialect);
        let flag = match (&new.line_prefix, &old.line_prefix) {
            _ if new.from_path.is_some() && fields(new) != fields(old) => "--from-path",
            (Some(new), Some(old)) if new != old => "--line-prefix",
            _ => return Ok(()),
        };
        let has_key = self
            .roots
            .iter()
            .any(|root| root.id == known.root && !root.rules.key.is_empty());
        if mode == Mode::Merge && !has_key && self.db.holds_any(known.id)? {
            let held = self.db.holdings_of(known.id)?.len() as u64;
            let error = Error::from(InputQuestion::FieldsChanged { flag });
            return Err(
                source.confine(error.losing("--sync", "removes", held).about(&source.label))
            );
        }
        Ok(())
    }

    fn table_of(&self, known: &SourceRecord) -> Option<String> {
        let root = self.roots.iter().find(|root| root.id == known.root)?;
        Some(root.name.clone())
    }

    fn is_in_asked_table(&self, known: &SourceRecord) -> bool {
        self.options.table.as_ref().is_none_or(|asked| {
            self.table_of(known)
                .is_some_and(|table| table.eq_ignore_ascii_case(asked))
        })
    }
}

fn name_of(known: &SourceRecord) -> &str {
    known.name.as_deref().unwrap_or_default()
}

/// A file's own name, without what compression and rotation have added.
fn log_name(name: &str) -> &str {
    let log = naming::without_rotation(naming::without_compression(name));
    log.rsplit('/').next().unwrap_or(log)
}

/// The folders above what its pattern matches, and that part.
fn split_name(known: &SourceRecord) -> (&str, &str) {
    split_at_pattern(name_of(known), known)
}

fn split_at_pattern<'n>(name: &'n str, known: &SourceRecord) -> (&'n str, &'n str) {
    let depth = known
        .dialect
        .from_path
        .as_ref()
        .map_or(1, FilePattern::depth);
    let top = name.rmatch_indices('/').nth(depth - 1);
    name.split_at(top.map_or(0, |(slash, _)| slash + 1))
}

/// Whether the known file's pattern would count from the same folder for this name.
fn is_beside(name: &str, known: &SourceRecord) -> bool {
    split_at_pattern(name, known).0 == split_name(known).0
}

/// Like `is_beside`, and also in the next folder of a series, or deeper if the pattern allows that.
fn is_near(name: &str, pattern: &FilePattern, known: &SourceRecord) -> bool {
    let (top, known_top) = (split_at_pattern(name, known).0, split_name(known).0);
    let first_folder = |top: &'_ str| top.split('/').next().map(str::to_owned);
    top == known_top
        || is_same_series(top, known_top)
        || (pattern.is_at_any_depth && first_folder(top) == first_folder(known_top))
}

fn is_next_of(name: &str, known: &SourceRecord) -> bool {
    is_beside(name, known) && own_table(name) == own_table(name_of(known))
}

fn own_table(name: &str) -> Option<String> {
    naming::table_of_file(Path::new(name))
}

/// Whether `top` is, or is in, a folder whose name is that of `prefix` but for a date or a number.
fn is_same_series(prefix: &str, top: &str) -> bool {
    let prefix = prefix.trim_end_matches('/');
    let (parent, name) = prefix.split_at(prefix.rfind('/').map_or(0, |slash| slash + 1));
    let other = top
        .strip_prefix(parent)
        .and_then(|inner| inner.split_once('/'));
    other
        .is_some_and(|(other, _)| naming::series_of_folder(other) == naming::series_of_folder(name))
}
