//! Keeps excluded, masked and unwanted values out of what is no stored document: rejects, old versions and messages.

use crate::base::error::{Error, ErrorKind};
use crate::base::words::excerpt;
use crate::json::{ROOT, Tree};
use crate::rules::document::unopened::IfUnopened;
use crate::rules::document::{Reshaper, RuleHits, finished};
use crate::rules::{Path, Rules, Step};

/// For the texts of sources.
pub struct Redactor {
    /// Other rules say where the paths of the exclusions and masks lead.
    all_rules: Reshaper,
    /// The rules for a text in which a `parse` rule fails. What it was to parse goes whole.
    without_parsing: Reshaper,
}

impl Redactor {
    /// `None` if the rules withhold nothing.
    pub fn new(rules: &Rules) -> Option<Self> {
        if !rules.withholds_values() {
            return None;
        }
        let mut rules = reaching_into_envelopes(rules);
        let hiding = |rules: &Rules| Reshaper::new(rules).hiding().if_unopened(IfUnopened::Drop);
        let all_rules = hiding(&rules);
        rules.exclude.append(&mut rules.parse);
        Some(Self {
            all_rules,
            without_parsing: hiding(&rules),
        })
    }

    /// What the rules leave of a text from a source. `None` if it is malformed, since then any part of it could be
    /// a withheld value.
    pub fn source_text(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let (redacted, _) = reshape(&mut self.all_rules, text)
            .or_else(|| reshape(&mut self.without_parsing, text))?;
        Some(redacted)
    }
}

/// A bad event or action may still have its envelope around the fields.
fn reaching_into_envelopes(rules: &Rules) -> Rules {
    let mut reaching = rules.clone();
    if rules.envelope.is_some() {
        let anywhere = |path| Path::default().with(Step::AnyDepth).join(path);
        reaching.exclude.extend(rules.exclude.iter().map(anywhere));
        reaching.mask.extend(rules.mask.iter().map(anywhere));
    }
    reaching
}

/// For documents that were stored under some rules or fewer, such as the old versions in a history.
pub struct VersionRedactor {
    /// The first takes a document as it is stored. The second has the other rules too, which may open more of it.
    /// The last selects.
    steps: [Reshaper; 3],
}

impl VersionRedactor {
    /// The texts have been through the `earlier` masks. With `None` there is nothing more to mask.
    pub fn new(rules: &Rules, earlier: Option<&[Path]>) -> Self {
        let direct = Rules {
            exclude: rules.exclude.clone(),
            mask: earlier.map_or(Vec::new(), |_| rules.mask_patterns()),
            ..Rules::default()
        };
        let all = Rules {
            only: Vec::new(),
            mask: direct.mask.clone(),
            ..rules.clone()
        };
        Self {
            steps: [
                Reshaper::new(&direct)
                    .masked_at(earlier.unwrap_or_default(), rules)
                    .if_unopened(IfUnopened::Keep),
                Reshaper::new(&all)
                    .masked_at(&all.mask_patterns(), rules)
                    .if_unopened(IfUnopened::Drop),
                Reshaper::selecting(rules),
            ],
        }
    }

    /// What is left of a document. `None` if that is all of it.
    pub fn stored_text(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let mut redacted: Option<Vec<u8>> = None;
        for step in self.steps.iter_mut().filter(|step| !step.is_idle()) {
            if let Some((rest, hits)) = reshape(step, redacted.as_deref().unwrap_or(text))
                && hits.has_withheld
            {
                redacted = Some(rest);
            }
        }
        redacted
    }
}

/// A row of a CSV file can pass for a JSON scalar, so only objects and arrays count.
fn reshape(reshaper: &mut Reshaper, text: &[u8]) -> Option<(Vec<u8>, RuleHits)> {
    let mut tree = Tree::default();
    tree.parse_document(text).ok()?;
    let mut reshaped = Vec::new();
    let mut hits = RuleHits::default();
    reshaper.write(&tree, &mut hits, &mut reshaped).ok()?;
    tree.kind(ROOT).is_container().then_some((reshaped, hits))
}

/// The start of a document for a message, without what the rules withhold.
pub fn sample(rules: &Rules, text: &[u8]) -> String {
    match Redactor::new(rules) {
        Some(mut redactor) => redactor
            .source_text(text)
            .map_or("…".into(), |text| excerpt(&text)),
        None => excerpt(finished::without_wrapper(text)),
    }
}

/// A syntax error without the word that it found, which may be part of a withheld value.
pub fn without_found_word(message: &str) -> Option<String> {
    let (before, rest) = message.split_once("found `")?;
    let (_, after) = rest.rsplit_once('`')?;
    Some(format!("{before}found something else{after}"))
}

pub fn redact_error(rules: &Rules, error: Error) -> Error {
    let may_leak = rules.withholds_values() && error.kind() == ErrorKind::Input;
    match without_found_word(error.message()).filter(|_| may_leak) {
        Some(message) => error.with_message(message),
        None => error,
    }
}
