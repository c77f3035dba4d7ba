//! Which files `--from-path` selects.

use std::collections::HashSet;
use std::path::Path;

use super::discover::Sources;
use super::naming;
use super::note::InputNote;
use super::source::Source;
use crate::base::advice::{flag_with, shell_words};
use crate::base::error::{Error, Result};
use crate::base::words::some_of;
use crate::rules::FilePattern;

impl Sources<'_> {
    /// Gives each file its pattern, and passes over the folders' other files. Fails if no file matches.
    pub fn select(&mut self, patterns: &[FilePattern]) -> Result<()> {
        if patterns.is_empty() {
            return Ok(());
        }
        for source in &mut self.unlikely {
            let names = source
                .path
                .as_deref()
                .map(naming::names_in)
                .unwrap_or_default();
            let mut patterns = patterns.iter();
            let pattern = patterns.find(|pattern| naming::path_values(pattern, &names).is_some());
            source.dialect.from_path = pattern.cloned();
        }
        let folders = self.folders.clone();
        for folder in folders
            .iter()
            .map(|folder| Some(folder.as_path()))
            .chain([None])
        {
            self.assign(folder, patterns);
        }
        for pattern in patterns {
            let is_its = |source: &Source| source.dialect.from_path.as_ref() == Some(pattern);
            if !self.sources.iter().any(is_its) {
                let flag = shell_words(&flag_with("--from-path", pattern));
                self.notes.push(InputNote::PatternUnmatched { flag });
            }
        }
        if self
            .sources
            .iter()
            .chain(&self.unlikely)
            .all(|source| source.dialect.from_path.is_none())
        {
            let labels: Vec<String> = self
                .sources
                .iter()
                .map(|source| source.label.clone())
                .collect();
            let flag = shell_words(&flag_with("--from-path", &patterns[0]));
            return Err(
                Error::usage(format!("{flag} matches the path of no data file"))
                    .hint(format!("the inputs are {}", some_of(&labels))),
            );
        }
        self.leave_out(|source| source.folder.is_some() && source.dialect.from_path.is_none());
        Ok(())
    }

    /// Gives a pattern to each file of a folder that matches one, or of those that were named one by one.
    ///
    /// Returns whether any does.
    pub fn assign(&mut self, folder: Option<&Path>, patterns: &[FilePattern]) -> bool {
        let mut files = Vec::new();
        for source in &mut self.sources {
            if source.folder.as_deref() == folder
                && let Some(path) = &source.path
            {
                files.push((naming::names_in(path), source));
            }
        }
        // The pattern that spells out the most wins, so the order of the flags does not matter.
        let mut patterns: Vec<&FilePattern> = patterns.iter().collect();
        patterns.sort_by_key(|pattern| {
            let fixed = pattern.fixed_text().replace('/', "").len();
            (std::cmp::Reverse(fixed), pattern.to_string())
        });
        let top = shared_folders(files.iter().map(|(names, _)| names.as_slice()));
        let matches = |pattern, names: &[String]| naming::path_values(pattern, names).is_some();
        // Else `export/users.json` would be the day `users` of the channel `export`.
        let counts_from_top = files.iter().any(|(names, _)| {
            let is_whole =
                |pattern| matches(pattern, names) && names.len() == top + pattern.depth();
            patterns.iter().copied().any(is_whole)
        });
        let mut has_match = false;
        for (names, source) in files {
            let fits = |pattern: &&FilePattern| {
                let whole = top + pattern.depth();
                let may_be_deeper = folder.is_none() || pattern.is_at_any_depth;
                !counts_from_top || names.len() == whole || (may_be_deeper && names.len() > whole)
            };
            let mut fitting = patterns.iter().copied().filter(fits);
            if let Some(pattern) = fitting.find(|pattern| matches(pattern, &names)) {
                source.dialect.from_path = Some(pattern.clone());
                has_match = true;
            }
        }
        has_match
    }

    /// Passes over the files that no pattern selects.
    pub fn leave_out(&mut self, is_left_out: impl Fn(&Source) -> bool) {
        let left_out = self.sources.extract_if(.., |source| is_left_out(source));
        let files: Vec<String> = left_out.map(|source| source.label).collect();
        if !files.is_empty() {
            self.notes.push(InputNote::FilesNotSelected { files });
        }
    }

    /// Passes over the new logs that need `--line-prefix` and lack it, unless their folder has nothing else.
    ///
    /// Call it once the sources have their remembered dialects.
    pub fn pass_over_prefixed_logs(&mut self) {
        let lacks_flag = |source: &Source| {
            let dialect = &source.dialect;
            let is_optional = source.needs_line_prefix && !source.is_known;
            is_optional && dialect.line_prefix.is_none() && dialect.from_path.is_none()
        };
        if !self.sources.iter().any(lacks_flag) {
            return;
        }
        let data = self.sources.iter().filter(|source| !lacks_flag(source));
        let with_data: HashSet<_> = data.map(|source| source.folder.clone()).collect();
        let logs = self.sources.extract_if(.., |source| {
            lacks_flag(source) && with_data.contains(&source.folder)
        });
        let files = logs.map(|source| source.label).collect::<Vec<_>>();
        if !files.is_empty() {
            self.notes.push(InputNote::LogsNeedPrefix { files });
        }
    }
}

/// How many folders all the paths start with.
fn shared_folders<'a>(mut paths: impl Iterator<Item = &'a [String]>) -> usize {
    let Some((_, mut shared)) = paths.next().and_then(<[String]>::split_last) else {
        return 0;
    };
    for path in paths {
        let folders = &path[..path.len().saturating_sub(1)];
        let length = shared
            .iter()
            .zip(folders)
            .take_while(|(a, b)| a == b)
            .count();
        shared = &shared[..length];
    }
    shared.len()
}
