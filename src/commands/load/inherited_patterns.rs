//! Gives files what they take over from known ones: that they are data, their `--from-path` pattern with its table,
//! and `--line-prefix`. This reads the disk, and `reconcile::routing` decides.

use foldhash::{HashMap, HashSet};

use super::moved::location;
use super::route_facts::FactFinder;
use crate::base::error::{Error, InputQuestion, Result};
use crate::input::{Source, Sources, naming};
use crate::json::{Kind, ROOT, Tree};
use crate::reconcile::Mode;
use crate::reconcile::records::{root_of, table_of};
use crate::reconcile::routing::patterns::{self, Follows, NamedFile, Precedent};
use crate::reconcile::routing::{FolderFacts, FolderHeritage, is_any_of, log_name};
use crate::rules::Path;
use crate::store::catalog::{Root, SourceRecord};

impl FactFinder<'_> {
    pub fn inherit_patterns(&self, found: &mut Sources, folders: &[FolderFacts]) -> Result<()> {
        self.keep_known(found, folders)?;
        let mut files = Vec::new();
        let has_patterns = |root: &Root| !root.rules.from_path.is_empty();
        if self.roots.iter().any(has_patterns) {
            files = self.db.file_sources();
        }
        let selected = Vec::from_iter(files.iter().filter_map(Precedent::of));
        let mut gone = HashSet::default();
        if folders.iter().any(|folder| folder.known.is_empty()) {
            let known = selected.iter().map(|file| file.known);
            let missing = known.filter(|known| !self.namer.exists(known.file_name()));
            gone.extend(missing.map(|known| known.id));
        }
        for folder in folders {
            let mut earlier = Vec::from_iter(&folder.known);
            if earlier.is_empty() && !selected.is_empty() {
                let mut names = Vec::new();
                for source in sources_in(found, folder) {
                    names.extend(self.namer.source(source, self.options)?);
                }
                earlier =
                    patterns::earlier_export(&folder.prefix, &names, &selected, &gone, self.asked);
            }
            self.follow(folder, found, &earlier)?;
        }
        let eligible = selected.into_iter();
        let kinds = patterns::kinds(eligible.filter(|file| self.is_in_asked_table(file.known)));
        for source in &mut found.sources {
            if source.folder.is_none() && !kinds.is_empty() {
                self.follow_named(source, &kinds)?;
            }
        }
        found.pass_over_prefixed_logs();
        Ok(())
    }

    /// A known log or script is read whatever it looks like now, or its documents would count as gone.
    /// For the same reason a known folder gives its Parquet files if it has given any, and otherwise it never does.
    fn keep_known(&self, found: &mut Sources, folders: &[FolderFacts]) -> Result<()> {
        let mut gave_parquet = HashMap::default();
        for folder in folders.iter().filter(|folder| !folder.known.is_empty()) {
            let mut names = folder.known.iter().map(SourceRecord::file_name);
            let has_parquet = names.any(|name| naming::is_parquet(name.as_ref()));
            gave_parquet.insert(folder.path.as_path(), has_parquet);
        }
        found.set_parquet_aside_in(|folder| gave_parquet.get(folder) == Some(&false));
        if found.unlikely.is_empty() && !found.sources.iter().any(|source| source.needs_line_prefix)
        {
            return Ok(());
        }
        let files = self.db.file_sources();
        let mut by_log: HashMap<&str, Vec<&SourceRecord>> = HashMap::default();
        for known in files.iter().filter(|known| self.is_in_asked_table(known)) {
            let log = log_name(known.file_name());
            by_log.entry(log).or_default().push(known);
        }
        let is_known = |source: &mut Source| {
            if let Some(folder) = source.folder.as_deref().filter(|_| source.is_arrow()) {
                return Ok(gave_parquet.get(folder) == Some(&true));
            }
            let name = self.namer.source(source, self.options)?.unwrap_or_default();
            let namesakes = by_log.get(log_name(&name)).map_or(&[][..], Vec::as_slice);
            let place = location(source, self.options);
            is_any_of(namesakes, &name, place, |known| self.overlap(source, known))
        };
        for source in &mut found.sources {
            if source.needs_line_prefix {
                source.is_known = is_known(source)?;
            }
        }
        let selects_all = self.options.rules.from_path.is_empty();
        found.adopt_unlikely(|source| {
            Ok((selects_all || source.dialect.from_path.is_some()) && is_known(source)?)
        })?;
        found.pass_over_unlikely()
    }

    /// Reads a folder as `earlier` were read.
    fn follow(
        &self,
        folder: &FolderFacts,
        found: &mut Sources,
        earlier: &[&SourceRecord],
    ) -> Result<()> {
        let is_eligible = |known: &SourceRecord| self.is_in_asked_table(known);
        let Some(heritage) = FolderHeritage::of(folder, earlier, is_eligible) else {
            return Ok(());
        };
        let selects = self.options.rules.from_path.is_empty()
            && found.assign(Some(&folder.path), &heritage.patterns());
        let mut unselected = HashSet::default();
        for source in sources_in(found, folder) {
            let name = self.namer.source(source, self.options)?.unwrap_or_default();
            if !heritage.pass_on(source, &name, selects, self.roots) {
                unselected.insert(source.label.clone());
            }
        }
        found.leave_out(|source| unselected.contains(&source.label));
        Ok(())
    }

    /// A new file that is named by itself takes a pattern that it matches, if it is like a file that has it.
    fn follow_named(&self, source: &mut Source, kinds: &[Precedent]) -> Result<()> {
        let (Some(path), Some(name)) = (&source.path, self.namer.source(source, self.options)?)
        else {
            return Ok(());
        };
        if !self.db.sources_named(&name).is_empty() {
            return Ok(());
        }
        let names = naming::names_in(path);
        let file = NamedFile {
            name: &name,
            own_table: naming::table_of_path(path, None),
            pattern: source.dialect.from_path.as_ref(),
            command_has_patterns: !self.options.rules.from_path.is_empty(),
            command_has_table: self.options.table.is_some(),
        };
        let mut compared = HashSet::default();
        let matches = |kind: &&Precedent| naming::path_values(kind.pattern, &names).is_some();
        for kind in kinds.iter().filter(matches) {
            let table = table_of(self.roots, kind.known);
            let follows = match kind.is_followed_by(&file, table) {
                Follows::Yes => true,
                Follows::No => false,
                Follows::IfFieldsMatch => {
                    compared.insert(kind.known.root) && self.has_fields_of(source, kind.known)?
                }
            };
            if follows {
                source.dialect.from_path = Some(kind.pattern.clone());
                source.followed_table = table.map(str::to_owned);
                break;
            }
        }
        Ok(())
    }

    /// Whether the known file's table has most of the fields of a file's first document.
    fn has_fields_of(&self, source: &Source, known: &SourceRecord) -> Result<bool> {
        let Some(root) = root_of(self.roots, known) else {
            return Ok(false);
        };
        let mut first = Vec::new();
        self.read_start(source, root, 1, |text| first = text.to_vec());
        let mut tree = Tree::default();
        if tree.parse_document(&first).is_err() || tree.kind(ROOT) != Kind::Object {
            return Ok(false);
        }
        let schema = self.db.schema(root);
        let members = tree.children(ROOT);
        let fields = members.map(|member| Path::of_keys([tree.key(member)]));
        let is_stored = |field: &Path| !schema.matches(field).is_empty();
        Ok(fields.clone().filter(is_stored).count() * 2 > fields.count())
    }

    /// Without a key, documents that get other fields would be stored a second time.
    pub fn refuse_other_fields(
        &self,
        source: &Source,
        known: &SourceRecord,
        mode: Mode,
    ) -> Result<()> {
        let Some(flag) = patterns::flag_of_other_fields(&source.dialect, &known.dialect) else {
            return Ok(());
        };
        let has_key = root_of(self.roots, known).is_some_and(|root| !root.rules.key.is_empty());
        if mode != Mode::Merge || has_key || !self.holds_any(known)? {
            return Ok(());
        }
        let held = self.holdings_of(known)?.len() as u64;
        let error = Error::from(InputQuestion::FieldsChanged { flag });
        Err(source.confine(error.losing("--sync", "removes", held).about(&source.label)))
    }
}

fn sources_in<'f, 's>(
    found: &'f mut Sources<'s>,
    folder: &FolderFacts,
) -> impl Iterator<Item = &'f mut Source<'s>> {
    let sources = found.sources.iter_mut();
    sources.filter(|source| source.folder.as_ref() == Some(&folder.path))
}
