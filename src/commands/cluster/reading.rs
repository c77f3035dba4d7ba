//! Steps 1 and 2: a task reads its share of the input, to survey it or to deal it into bundles.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use xxhash_rust::xxh3::xxh3_64;

use super::bundle::{self, Bundles, IncomingEntry, Item, StoredEntry};
use super::job::{Extent, InputFault, Job, SurveyResult, SurveyedPiece, pack, unpack};
use super::other_columns::{row_objects, with_fields};
use super::texts::{Text, Texts};
use crate::base::error::{Error, Result, Violations};
use crate::base::monitor::Monitor;
use crate::commands::load::EMPTY_ON_PURPOSE;
use crate::input::{Input, InputFormat, ReadOptions, Reading, discover};
use crate::passes::{BadDocument, Surveyed};
use crate::reconcile::{Mode, SourceIndex};
use crate::rules::{Arrays, Envelope, Path};
use crate::schema::notes::unmatched_records;
use crate::schema::plan::{ColumnRole, Schema};
use crate::schema::survey::{Aim, Survey};

/// What a chunk has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// A whole file, as it is stored.
    File,
    /// Whole lines of JSON Lines, with a line feed between each two.
    Lines,
    /// The text of one document after another, with a NUL between each two. An empty one is no document.
    Documents,
    /// `Documents`, and then an Arrow IPC stream with a row for each, whose columns become its fields.
    Rows {
        /// Where the stream starts.
        text_bytes: usize,
    },
}

/// Some of the input. The chunks of one piece must reach one task, in order, and be the same each time.
#[derive(Clone, Copy)]
#[expect(clippy::exhaustive_structs, reason = "a scheduler gives every field")]
pub struct Chunk<'a> {
    /// Of the file, as messages show it.
    pub name: &'a str,
    /// Orders the pieces of one name; 0 for the start of a file.
    pub piece: u64,
    /// What `bytes` has.
    pub content: Content,
    /// The input.
    pub bytes: &'a [u8],
}

impl<'a> Chunk<'a> {
    /// The text, and the stream of other columns.
    fn parts(self) -> (&'a [u8], &'a [u8]) {
        match self.content {
            Content::Rows { text_bytes } => self.bytes.split_at(text_bytes.min(self.bytes.len())),
            _ => (self.bytes, &[]),
        }
    }
}

/// A task of step 1, which calls [`Reader::survey`], or of step 2, which calls [`Reader::deal`].
pub struct Reader {
    job: Job,
    result: SurveyResult,
}

impl Reader {
    /// `job` is what the driver has given the [`Cluster`](super::Cluster).
    pub fn new(job: &[u8]) -> Result<Self> {
        let job = Job::for_documents(job)?;
        Ok(Self {
            result: SurveyResult {
                survey: job.empty_survey.clone(),
                pieces: BTreeMap::new(),
            },
            job,
        })
    }

    fn piece(&mut self, chunk: Chunk) -> &mut SurveyedPiece {
        let key = (chunk.name.to_owned(), chunk.piece);
        self.result.pieces.entry(key).or_default()
    }

    /// Looks at a chunk.
    pub fn survey(&mut self, chunk: Chunk) -> Result<()> {
        let before = self.piece(chunk).extent;
        // A compressed file takes far more room as documents.
        let mut bytes = 0;
        let mut has_text = true;
        let scanned = self.split(chunk, before).and_then(|texts| {
            bytes = texts.bytes();
            has_text = !texts.is_blank;
            self.scan(&texts, Aim::Survey)
        });
        let schema = &self.job.stored_plan.schema;
        let has_stranger = scanned
            .as_ref()
            .is_ok_and(|(surveyed, _)| is_stranger(&surveyed.survey, schema));
        let violations = scanned.as_ref().map(|(_, bad)| self.violations(bad));
        let piece = self.piece(chunk);
        piece
            .violations
            .append(violations.unwrap_or_default(), before.lines);
        piece.has_text |= has_text;
        piece.has_stranger |= has_stranger;
        piece.extent.lines += count_lines(chunk);
        piece.bytes += bytes;
        let (surveyed, bad) = match scanned {
            Ok(scanned) => scanned,
            Err(error) if !piece.is_cut_short => {
                piece.fault = Some(InputFault::of(error, chunk.name)?.after(before.lines));
                piece.is_cut_short = true;
                return Ok(());
            }
            Err(_) => return Ok(()),
        };
        piece.extent.documents += surveyed.incoming.seen.len() as u64;
        piece.bad += bad.len() as u64;
        if let Some(first) = bad.into_iter().next().filter(|_| piece.fault.is_none()) {
            piece.fault = Some(InputFault::of(first.error, chunk.name)?.after(before.lines));
        }
        self.result.survey.merge(surveyed.survey);
        Ok(())
    }

    /// Of the documents that would stop the load.
    fn violations(&self, bad: &[BadDocument]) -> Violations {
        let may_skip = self.job.skips_bad && self.job.mode != Mode::Replace;
        let mut violations = Violations::default();
        for BadDocument { error, .. } in bad.iter().filter(|_| self.job.lists_violations) {
            if !may_skip || error.question().is_some() {
                violations.add(error);
            }
        }
        violations
    }

    /// What a task of step 1 gives back.
    pub fn finish(&self) -> Result<Vec<u8>> {
        pack(&self.result)
    }

    /// Divides a chunk among the buckets.
    pub fn deal(&mut self, chunk: Chunk) -> Result<Bundles> {
        let changed =
            || Error::input("this input has changed since it was first read").about(chunk.name);
        let before = self.piece(chunk).extent;
        let texts = self.split(chunk, before)?;
        let (Surveyed { incoming, .. }, bad) = self.scan(&texts, Aim::Identities)?;
        self.piece(chunk).extent = Extent {
            lines: before.lines + count_lines(chunk),
            documents: before.documents + incoming.seen.len() as u64,
        };
        let job = &self.job;
        let key = (chunk.name.to_owned(), chunk.piece);
        let offset = job.offsets.get(&key).ok_or_else(changed)?;
        let name = job.names.binary_search(&key.0).map_err(|_| changed())?;
        let mut faults = bad.into_iter().map(|bad| bad.error.message().to_owned());
        let mut bundles = Bundles::new();
        let source = SourceIndex::new(0);
        let feed = texts.feed();
        feed.read_again(&incoming, source, &|_| Some(0), &mut |text, wanted| {
            let (bucket, fault) = match incoming.identity(wanted.arrival) {
                Some(identity) => (job.bucket_of(identity), None),
                None => (xxh3_64(text) % job.buckets, faults.next()),
            };
            let entry = IncomingEntry {
                order: offset.documents + before.documents + wanted.arrival.index() as u64,
                name,
                line: offset.lines + before.lines + incoming.lines[wanted.arrival],
                fault,
            };
            bundle::push(&mut bundles, bucket, &Item::Incoming(entry), text)
        })?;
        Ok(bundles)
    }

    fn scan(&self, texts: &Texts, aim: Aim) -> Result<(Surveyed, Vec<BadDocument>)> {
        let plan = &self.job.stored_plan;
        let options = self.job.survey_options(aim);
        let mut bad = Vec::new();
        let surveyed = texts.feed().survey(plan, &options, |document| {
            let is_listed = self.job.lists_violations && Violations::can_list(&document.error);
            if document.error.question().is_some() && !is_listed {
                return Err(document.error);
            }
            bad.push(document);
            Ok(())
        })?;
        Ok((surveyed, bad))
    }

    /// Lines count from the chunk's start.
    fn split<'c>(&self, chunk: Chunk<'c>, before: Extent) -> Result<Texts<'c>> {
        let (found, is_blank) = match chunk.content {
            Content::Rows { .. } if self.job.keeps_other_columns => {
                let (texts, columns) = chunk.parts();
                let rows = row_objects(columns, &self.job.stored_plan)?;
                let documents = self.documents(chunk.name, texts, b"{}");
                (with_fields(documents, &rows, chunk.name)?, false)
            }
            Content::Documents | Content::Rows { .. } => {
                (self.documents(chunk.name, chunk.parts().0, b""), false)
            }
            Content::File | Content::Lines => {
                let is_start = chunk.piece == 0 && before.lines == 0;
                if is_start && chunk.content == Content::Lines {
                    self.refuse_undividable(chunk)?;
                }
                let arrays = (!is_start).then_some(Arrays::Documents);
                self.read(chunk.name, chunk.bytes, arrays)?
            }
        };
        let mut texts = Texts::default();
        texts.is_blank = is_blank;
        texts.add_source(chunk.name, self.job.seed.clone(), found);
        Ok(texts)
    }

    /// Of texts with a NUL between each two. `for_empty` is the document of an empty text, if it has one.
    fn documents<'c>(&self, name: &str, texts: &'c [u8], for_empty: &'c [u8]) -> Vec<Text<'c>> {
        let is_each_one_document = self.job.stored_plan.rules.document_flags().is_empty();
        let mut found = Vec::new();
        for (mut text, line) in texts.split(|&byte| byte == 0).zip(1..) {
            if text.is_empty() && is_each_one_document {
                text = for_empty;
            }
            if text.is_empty() {
                continue;
            }
            let whole = Text::whole(text, line);
            if is_each_one_document {
                found.push(whole);
                continue;
            }
            match self.read(name, text, Some(Arrays::Documents)) {
                Ok((texts, _)) => found.extend(texts.into_iter().map(|text| Text {
                    line,
                    column: None,
                    ..text
                })),
                Err(error) => found.push(Text {
                    fault: Some(error.at(name, line, None)),
                    ..whole
                }),
            }
        }
        found
    }

    /// What a line means must not depend on the lines before it, which another task may have.
    fn refuse_undividable(&self, start: Chunk) -> Result<()> {
        let text = start.bytes;
        let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
        let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let first = lines.find(|line| !line.is_empty()).unwrap_or_default();
        let rules = &self.job.stored_plan.rules;
        let cause = if first.last().is_some_and(|last| b"{[,".contains(last)) {
            "its first document has several lines"
        } else if first.starts_with(b"[") && self.job.dialect.arrays != Some(Arrays::Documents) {
            "it starts with an array, which may be a list of documents"
        } else if rules.envelope == Some(Envelope::Elasticsearch) {
            "a document of a bulk file has two lines"
        } else {
            return Ok(());
        };
        let error = Error::input(format!("this file cannot be divided by lines: {cause}"));
        let error = error.at(start.name, 1, None);
        Err(error.hint("pass lines=False, to read each file whole"))
    }

    /// The documents, and whether there is nothing but white space.
    fn read(
        &self,
        name: &str,
        bytes: &[u8],
        arrays: Option<Arrays>,
    ) -> Result<(Vec<Text<'static>>, bool)> {
        let plan = &self.job.stored_plan;
        let mut options = ReadOptions {
            dialect: self.job.dialect.clone(),
            encoding: self.job.encoding.clone(),
            skip_bad: self.job.skips_bad,
            ..ReadOptions::default()
        };
        options.dialect.arrays = options.dialect.arrays.or(arrays);
        options.dialect.format = Some(InputFormat::Json);
        let reading = Reading {
            options: &options,
            rules: &plan.rules,
            column_kinds: &plan.column_kinds,
            monitor: &Monitor::default(),
        };
        let mut texts = Vec::new();
        let mut is_blank = true;
        for mut source in discover(vec![Input::reader(bytes)], &options, reading.monitor)?.sources {
            source.label = name.to_owned();
            source.threads = Some(NonZeroUsize::MIN);
            if self.job.has_parquet && source.needs_spooling(reading.monitor)? {
                source.spool(&options, reading.monitor)?;
                // Its folders may be partitions.
                source.path = Some(name.into());
            }
            let summary = source.read(&reading, &mut |frame| {
                texts.push(Text::of(frame));
                Ok(())
            })?;
            is_blank &= summary.is_blank;
            if let Some(unmatched) = unmatched_records(name, &plan.rules, &summary)
                && self.job.mode == Mode::Replace
            {
                return Err(Error::input(unmatched.to_string()).hint(EMPTY_ON_PURPOSE));
            }
        }
        Ok((texts, is_blank))
    }
}

/// Whether a survey is of one document that has few of the table's fields, as an error message would.
fn is_stranger(survey: &Survey, schema: &Schema) -> bool {
    let Some(root) = schema.tables.first().filter(|_| survey.documents() == 1) else {
        return false;
    };
    let columns = root.columns.iter();
    let fields = columns.filter(|column| matches!(column.role, ColumnRole::Field(_)));
    let fields = fields.count();
    let keys = survey.root.members.keys();
    let is_known = |key: &[u8]| !schema.matches(&Path::of_keys([key])).is_empty();
    let known = keys.clone().filter(|key| is_known(key)).count();
    // A table of scalars has one field, and its documents have no keys.
    fields > 1 && (known * 2 <= keys.len() || (known == 1 && fields > 2))
}

fn count_lines(chunk: Chunk) -> u64 {
    let separator = match chunk.content {
        Content::Documents | Content::Rows { .. } => 0,
        Content::File | Content::Lines => b'\n',
    };
    memchr::memchr_iter(separator, chunk.parts().0).count() as u64 + 1
}

/// A task of step 2: divides one file of the stored ledger among the buckets.
pub fn deal_stored(job: &[u8], file: usize) -> Result<Bundles> {
    let job: Job = unpack(job)?;
    let mut bundles = Bundles::new();
    job.lake.read_ledger(file, |number, entry, holdings| {
        let identity = entry.identity();
        let stored = StoredEntry {
            number,
            identity,
            repeat: entry.repeat,
            held: holdings.to_vec(),
        };
        let bucket = job.bucket_of(&identity);
        let id = entry.id.as_bytes();
        bundle::push(&mut bundles, bucket, &Item::Stored(stored), id)
    })?;
    Ok(bundles)
}
