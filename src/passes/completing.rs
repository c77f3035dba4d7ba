//! Between the passes: makes whole documents of patches, and of change events that lack a value.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::feed::Feed;
use super::version_chains::{ChainLink, VersionChain, version_chains};
use crate::base::error::{Error, Result};
use crate::json::hash::{ShortDigest, digest};
use crate::json::{NodeId, ROOT, Tree, canonical};
use crate::reconcile::{Incoming, IncomingId, Stored};
use crate::rules::document::patch::{Layer, OtherFields, Patched};
use crate::rules::document::unavailable::row_fields;
use crate::rules::document::{Recency, Reshaper, finished, required};
use crate::schema::plan::{Plan, Preparer};
use crate::schema::survey::Identity;

/// What takes the place of an arrival.
struct Completed {
    carrier: IncomingId,
    text: Vec<u8>,
    identity: Identity,
    recency: Option<Recency>,
}

/// A chain of which the first versions have been laid on one another.
struct OpenChain<'a> {
    chain: VersionChain<'a>,
    document: Patched,
    /// It has a stored document that no longer gives its hash. A patch would make that damage last.
    is_damaged: bool,
    /// For a borrower, hashes of the fields that no earlier event has had. It took none of those from one of them.
    unlent: HashSet<u64>,
}

struct Completer<'a> {
    plan: &'a Plan,
    stored: &'a Stored,
    incoming: &'a Incoming,
    is_reshaped: bool,
    /// The arrivals that were read before their turn.
    early: HashMap<IncomingId, Vec<u8>>,
    tree: Tree,
    scratch: Tree,
    done: Vec<Completed>,
}

fn parse(tree: &mut Tree, text: &[u8]) -> Result<()> {
    tree.parse(text).map_err(|error| Error::input(error.cause))
}

fn field_hash(tree: &Tree, field: NodeId) -> u64 {
    xxh3_64_with_seed(&canonical(tree, field), xxh3_64(tree.key(field)))
}

impl Feed<'_> {
    /// Completes the latest version of each key, be that an arrival or the stored one. Call it before `reconcile`.
    pub fn complete(&self, plan: &Plan, stored: &Stored, incoming: &mut Incoming) -> Result<()> {
        if !plan.is_keyed() || (incoming.incomplete.is_empty() && stored.texts.is_empty()) {
            return Ok(());
        }
        for own in self.completed(plan, stored, incoming)? {
            incoming.deletions.grow(own.carrier.index() + 1);
            incoming.deletions.remove(own.carrier.index());
            incoming.substitute(own.carrier, own.text, own.identity, own.recency);
        }
        Ok(())
    }

    fn completed(
        &self,
        plan: &Plan,
        stored: &Stored,
        incoming: &Incoming,
    ) -> Result<Vec<Completed>> {
        let mut chains = version_chains(stored, incoming, plan.takes_patches);
        // A version that stands alone stays as it is, but a patch has yet to be held to `require`.
        let shortest = if plan.rules.require.is_empty() { 2 } else { 1 };
        chains.retain(|chain| chain.links.len() >= shortest);
        let mut chain_of = HashMap::default();
        for (position, chain) in chains.iter().enumerate() {
            for (link, _) in &chain.links {
                if let ChainLink::Arrived(arrival) = *link {
                    chain_of.insert(arrival, position);
                }
            }
        }
        let mut waiting = Vec::from_iter(chains.into_iter().map(Some));
        let mut open = HashMap::default();
        let mut completer = Completer::new(plan, stored, incoming);
        let mut preparer = Preparer::new(plan);
        let mut take = |text: &[u8], arrival: IncomingId| {
            preparer.prepare(text)?;
            let position = chain_of[&arrival];
            let mut partial = match waiting[position].take() {
                Some(chain) => completer.begin(chain)?,
                None => open
                    .remove(&position)
                    .expect("a chain ends with its last arrival"),
            };
            completer
                .early
                .insert(arrival, preparer.tree.raw(ROOT).to_vec());
            if !completer.advance(&mut partial)? {
                open.insert(position, partial);
            }
            Ok(())
        };
        let is_wanted = |arrival| chain_of.contains_key(&arrival);
        self.each_text(incoming, is_wanted, |arrival, text| {
            take(text, arrival).map_err(|error| self.locate(incoming, arrival, error))
        })?;
        Ok(completer.done)
    }
}

impl<'a> Completer<'a> {
    fn new(plan: &'a Plan, stored: &'a Stored, incoming: &'a Incoming) -> Self {
        Self {
            plan,
            stored,
            incoming,
            is_reshaped: !Reshaper::new(&plan.rules).is_idle(),
            early: HashMap::default(),
            tree: Tree::default(),
            scratch: Tree::default(),
            done: Vec::new(),
        }
    }

    fn begin(&mut self, chain: VersionChain<'a>) -> Result<OpenChain<'a>> {
        let mut unlent = HashSet::default();
        if let Some(borrower) = chain.borrower {
            parse(&mut self.tree, &self.stored.texts[&borrower])?;
            unlent.extend(row_fields(&self.tree).map(|field| field_hash(&self.tree, field)));
        }
        Ok(OpenChain {
            chain,
            document: Patched::Absent,
            is_damaged: false,
            unlent,
        })
    }

    /// Lays on the versions whose turn has come, and returns whether they were the last.
    fn advance(&mut self, partial: &mut OpenChain) -> Result<bool> {
        while let Some(&(link, recency)) = partial.chain.links.front() {
            match link {
                ChainLink::Stored(document) => {
                    parse(&mut self.tree, &self.stored.texts[&document])?
                }
                ChainLink::Arrived(arrival) => match self.early.remove(&arrival) {
                    Some(text) => parse(&mut self.tree, &text)?,
                    None => return Ok(false),
                },
            }
            self.lay(link, partial)?;
            partial.chain.links.pop_front();
            if partial.chain.links.is_empty() {
                self.finish(partial, link, recency)?;
            }
        }
        Ok(true)
    }

    /// The version is in `tree`.
    fn lay(&mut self, link: ChainLink, partial: &mut OpenChain) -> Result<()> {
        let tree = &self.tree;
        let is_arrival = matches!(link, ChainLink::Arrived(_));
        let is_patch = is_arrival && self.plan.is_patch(tree);
        if is_patch && partial.is_damaged {
            return Err(
                Error::input("the stored document that this patches is damaged").hint(
                    "first mend it from the file that has all of it, with --repair and no --patch",
                ),
            );
        }
        partial.is_damaged = !is_arrival && self.content_of(link) != Some(&self.content());
        // A stored value that was taken from an earlier event is no newer than that event.
        let mut lent = Vec::new();
        for field in row_fields(tree).filter(|_| partial.chain.borrower.is_some()) {
            let hash = field_hash(tree, field);
            if is_arrival {
                partial.unlent.remove(&hash);
            } else if !partial.unlent.contains(&hash) {
                lent.push(field);
            }
        }
        lent.sort_unstable();
        let mut layer = Layer {
            tree,
            others: if is_patch {
                OtherFields::Stay
            } else {
                OtherFields::Go
            },
            yields: &|node| lent.binary_search(&node).is_ok(),
            scratch: &mut self.scratch,
        };
        layer.lay(ROOT, &mut partial.document);
        Ok(())
    }

    fn finish(
        &mut self,
        partial: &OpenChain,
        last: ChainLink,
        recency: Option<&Recency>,
    ) -> Result<()> {
        let mut text = Vec::new();
        partial.document.write(&mut text);
        parse(&mut self.tree, &text)?;
        let mut required = self.plan.rules.require.iter();
        if let Some(violation) = required.find_map(|path| required::violation(&self.tree, path)) {
            return Err(Error::input(violation));
        }
        let content = self.content();
        if self.content_of(last) == Some(&content) {
            return Ok(());
        }
        if self.is_reshaped {
            text = finished::wrap(&text);
        }
        // It is kept until pass 2.
        text.shrink_to_fit();
        self.done.push(Completed {
            carrier: partial.chain.carrier,
            text,
            identity: Identity::keyed(partial.chain.key, content),
            recency: recency.cloned(),
        });
        Ok(())
    }

    /// The hash of what is in `tree`.
    fn content(&self) -> ShortDigest {
        digest(self.plan.hash(), &[&canonical(&self.tree, ROOT)]).short()
    }

    fn content_of(&self, link: ChainLink) -> Option<&ShortDigest> {
        let identity = match link {
            ChainLink::Stored(document) => &self.stored.document(document)?.identity,
            ChainLink::Arrived(arrival) => self.incoming.identity(arrival)?,
        };
        Some(identity.content())
    }
}
