//! Puts an object's members in the order of RFC 8785, while its `source` is being parsed.

use super::known_keys::KeysSoFar;
use super::span::Span;
use super::string;
use super::tree::{HAS_KNOWN_ORDER, SHADOWED, Tree, TreeNode};

impl Tree {
    /// Tells an object that has just ended where its members stand in sorted order.
    #[inline(always)]
    pub(super) fn order_members(&mut self, source: &[u8], object: usize, keys: KeysSoFar) {
        let order = self.known_keys.order(keys);
        if order.range().len() == self.nodes.len() - object - 1 {
            self.nodes[object].content = order;
            self.nodes[object].flags |= HAS_KNOWN_ORDER;
            return;
        }
        self.written_members.clear();
        let mut member = object as u32 + 1;
        while let Some(node) = self.nodes.get(member as usize) {
            self.written_members.push(member);
            member = node.end;
        }
        let first_sorted = self.sorted.len();
        if order.range().is_empty() {
            self.sort_members(source, keys);
        } else {
            let member_at = |&position: &u32| self.written_members[position as usize];
            let positions = self.known_keys.positions(order);
            self.sorted.extend(positions.iter().map(member_at));
        }
        self.nodes[object].content = Span::new(first_sorted, self.sorted.len());
    }

    /// A number that orders as the key does, as far as its first ASCII bytes tell.
    #[inline]
    fn sort_prefix(&self, source: &[u8], key: Span) -> u64 {
        let length = key.range().len();
        let word = match source
            .get(key.start as usize..)
            .and_then(<[u8]>::first_chunk::<8>)
        {
            Some(&head) if length >= 8 => u64::from_be_bytes(head),
            Some(&head) => u64::from_be_bytes(head) & !(u64::MAX >> (8 * length)),
            None => {
                let mut head = [0; 8];
                let bytes = resolve(source, &self.decoded, key);
                head[..length.min(8)].copy_from_slice(&bytes[..length.min(8)]);
                u64::from_be_bytes(head)
            }
        };
        match word & 0x8080_8080_8080_8080 {
            0 => word,
            // Beyond ASCII, bytes do not order as UTF-16 does: leave those to the full comparison.
            high => word | (u64::MAX >> high.leading_zeros()),
        }
    }

    /// Appends `written_members` to `sorted`, without those that a later one shadows.
    #[inline(never)]
    fn sort_members(&mut self, source: &[u8], keys: KeysSoFar) {
        let mut members = std::mem::take(&mut self.sorting);
        let prefixed = |&member: &u32| {
            (
                self.sort_prefix(source, self.nodes[member as usize].key),
                member,
            )
        };
        members.clear();
        members.extend(self.written_members.iter().map(prefixed));
        let Tree {
            nodes,
            written_members,
            sorting,
            sorted,
            decoded,
            has_repeated_keys,
            known_keys,
            ..
        } = self;
        let key =
            |nodes: &[TreeNode], member: u32| resolve(source, decoded, nodes[member as usize].key);
        members.sort_unstable_by_key(|&(prefix, _)| prefix);
        let first_sorted = sorted.len();
        for alike in members.chunk_by_mut(|a, b| a.0 == b.0) {
            if alike.len() > 1 {
                alike.sort_unstable_by(|a, b| {
                    string::compare_utf16(key(nodes, a.1), key(nodes, b.1)).then(a.1.cmp(&b.1))
                });
            }
            for (position, &(_, member)) in alike.iter().enumerate() {
                if alike
                    .get(position + 1)
                    .is_some_and(|&(_, next)| key(nodes, next) == key(nodes, member))
                {
                    nodes[member as usize].flags |= SHADOWED;
                    *has_repeated_keys = true;
                } else {
                    sorted.push(member);
                }
            }
        }
        if sorted.len() - first_sorted == members.len() {
            let position =
                |member: &u32| written_members.partition_point(|other| other < member) as u32;
            known_keys.learn_order(keys, sorted[first_sorted..].iter().map(position));
        }
        *sorting = members;
    }
}

/// While parsing, a span past the source's end points into the decoded strings.
fn resolve<'a>(source: &'a [u8], decoded: &'a [u8], span: Span) -> &'a [u8] {
    match (span.start as usize).checked_sub(source.len()) {
        Some(start) => &decoded[start..start + span.range().len()],
        None => &source[span.range()],
    }
}
