//! Keeps excluded values out of what is no stored document: rejects, old versions and messages.

use crate::base::error::{Error, ErrorKind};
use crate::base::words::excerpt;
use crate::json::{ROOT, Tree};
use crate::rules::document::unopened::IfUnopened;
use crate::rules::document::{Reshaper, RuleHits};
use crate::rules::{Path, Rules, Step};

pub struct Redactor {
    exclusions: Vec<Path>,
    only_exclusions: Reshaper,
    /// Other rules say where the paths of the exclusions lead.
    all_rules: Reshaper,
    /// The rules for a text in which a `parse` rule fails. What it was to parse goes whole.
    without_parsing: Reshaper,
}

impl Redactor {
    /// `None` if the rules exclude nothing.
    pub fn new(rules: &Rules) -> Option<Self> {
        if rules.exclude.is_empty() {
            return None;
        }
        let only_exclusions = Reshaper::new(&Rules {
            exclude: rules.exclude.clone(),
            ..Rules::default()
        })
        .if_unopened(IfUnopened::Keep);
        let mut rules = rules.clone();
        let exclusions = rules.exclude.clone();
        // A bad event or action may still have its envelope around the fields.
        if rules.envelope.is_some() {
            let anywhere = Path::default().with(Step::AnyDepth);
            rules
                .exclude
                .extend(exclusions.iter().map(|path| anywhere.join(path)));
        }
        let all_rules = Reshaper::new(&rules).if_unopened(IfUnopened::Drop);
        rules.exclude.append(&mut rules.parse);
        Some(Self {
            exclusions,
            only_exclusions,
            all_rules,
            without_parsing: Reshaper::new(&rules).if_unopened(IfUnopened::Drop),
        })
    }

    /// What the rules leave of a text from a source. `None` if it is malformed, since then any part of it could be
    /// an excluded value.
    pub fn source_text(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let (redacted, _) = reshape(&mut self.all_rules, text)
            .or_else(|| reshape(&mut self.without_parsing, text))?;
        Some(redacted)
    }

    /// What the exclusions leave of a document that was stored under these rules or fewer. `None` if that is all of it.
    pub fn stored_text(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let mut redacted: Option<Vec<u8>> = None;
        for reshaper in [&mut self.only_exclusions, &mut self.all_rules] {
            if let Some((rest, hits)) = reshape(reshaper, redacted.as_deref().unwrap_or(text))
                && self
                    .exclusions
                    .iter()
                    .any(|path| hits.matched.contains(path))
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

/// The start of a document for a message, without what the rules exclude.
pub fn sample(rules: &Rules, text: &[u8]) -> String {
    match Redactor::new(rules) {
        Some(mut redactor) => redactor
            .source_text(text)
            .map_or("…".into(), |text| excerpt(&text)),
        None => excerpt(text),
    }
}

/// A syntax error without the word that it found, which may be part of an excluded value.
pub fn without_found_word(message: &str) -> Option<String> {
    let (before, rest) = message.split_once("found `")?;
    let (_, after) = rest.rsplit_once('`')?;
    Some(format!("{before}found something else{after}"))
}

pub fn redact_error(rules: &Rules, error: Error) -> Error {
    let may_leak = !rules.exclude.is_empty() && error.kind() == ErrorKind::Input;
    match without_found_word(error.message()).filter(|_| may_leak) {
        Some(message) => error.with_message(message),
        None => error,
    }
}
