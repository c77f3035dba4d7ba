//! A cluster whose tasks run in this process.

use denest::cluster::{
    Chunk, Cluster, ClusterInput, Content, Reader, deal_stored, rewrite_files, write_partition,
};
use denest::{Destination, Duplicates, Format, LoadOptions, Mode, Report, Result, SchemaMode};

use crate::support::Scratch;

const PARTITIONS: u64 = 3;

/// The paths of the files, each with its text.
struct InProcess(Vec<(String, Vec<u8>)>);

impl InProcess {
    /// As in Spark, a file of no bytes gives none.
    fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        let files = self.0.iter().filter(|(_, bytes)| !bytes.is_empty());
        files.map(|(name, bytes)| Chunk {
            name,
            piece: 0,
            content: Content::File,
            bytes,
        })
    }
}

impl Cluster for InProcess {
    fn cores(&self) -> usize {
        2
    }

    fn survey(&mut self, job: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut reader = Reader::new(job)?;
        self.chunks().try_for_each(|chunk| reader.survey(chunk))?;
        Ok(vec![reader.finish()?])
    }

    fn write(&mut self, job: &[u8], stored_files: usize, _: usize) -> Result<Vec<Vec<u8>>> {
        let mut reader = Reader::new(job)?;
        let mut bundles = Vec::new();
        for chunk in self.chunks() {
            bundles.extend(reader.deal(chunk)?);
        }
        for file in 0..stored_files {
            bundles.extend(deal_stored(job, file)?);
        }
        let write = |part| {
            let own = bundles
                .iter()
                .filter(|(bucket, _)| bucket % PARTITIONS == part);
            let own = Vec::from_iter(own.map(|(_, bundle)| bundle.as_slice()));
            write_partition(job, part as u32, &own)
        };
        (0..PARTITIONS).map(write).collect()
    }

    fn rewrite(&mut self, job: &[u8], tasks: usize) -> Result<Vec<Vec<u8>>> {
        (0..tasks).map(|task| rewrite_files(job, task)).collect()
    }
}

/// Loads into the Delta tables at `lake`. `command` is files and flags.
pub fn load_on_cluster(scratch: &Scratch, lake: &str, command: &str) -> Result<Report> {
    let mut options = LoadOptions::default();
    let mut files = Vec::new();
    for word in command.split(' ') {
        match word.split_once('=').unwrap_or((word, "")) {
            ("--append", _) => options.mode = Mode::Append,
            ("--sync", _) => options.mode = Mode::Sync,
            ("--replace", _) => options.mode = Mode::Replace,
            ("--rules", file) => {
                let text = std::fs::read_to_string(scratch.path(file)).unwrap();
                options.rules = toml::from_str(&text).unwrap();
            }
            ("--table", table) => options.table = Some(table.into()),
            ("--key", path) => options.rules.key = vec![path.parse()?],
            ("--exclude", path) => options.rules.exclude = vec![path.parse()?],
            ("--mask", path) => options.rules.mask.push(path.parse()?),
            ("--only", path) => options.rules.only.push(path.parse()?),
            ("--require", path) => options.rules.require.push(path.parse()?),
            ("--schema", "freeze") => options.rules.schema = Some(SchemaMode::Freeze),
            ("--lineage", _) => options.rules.lineage = true,
            ("--dry-run", _) => options.dry_run = true,
            ("--skip-bad", _) => options.read.skip_bad = true,
            ("--deleted", path) => options.rules.deleted = Some(path.parse()?),
            ("--duplicates", "keep") => options.rules.duplicates = Some(Duplicates::Keep),
            ("--duplicates", "merge") => options.rules.duplicates = Some(Duplicates::Merge),
            _ => files.push(scratch.path(word).display().to_string()),
        }
    }
    let texts = files
        .iter()
        .map(|path| (path.clone(), std::fs::read(path).unwrap()));
    let mut cluster = InProcess(texts.collect());
    let input = ClusterInput {
        name: Some(files.join(",")),
        files,
        ..ClusterInput::default()
    };
    let mut lake = Destination::new(scratch.path(lake));
    lake.to = Some(Format::Delta);
    lake.load_on(&mut cluster, &input, &options)
}
