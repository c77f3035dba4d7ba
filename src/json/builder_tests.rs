//! A tree that is built against one that is parsed.

use fastrand::Rng;

use super::builder::TreeBuilder;
use super::canon::canonical;
use super::fixed_members::FixedMembers;
use super::limits::MAX_DEPTH;
use super::tree::{Kind, ROOT, Tree};

const TEXTS: [&str; 8] = [
    "",
    "a",
    "b",
    "é",
    "🌱",
    "\u{fb33}",
    "a \"b\"\\\n\u{1}",
    "a key that is longer than a block",
];

fn add_random(seed: u64, depth: usize, out: &mut TreeBuilder) {
    let random = &mut Rng::with_seed(seed);
    let text = TEXTS[random.usize(..TEXTS.len())];
    match random.u8(if depth == 0 { 0..7 } else { 3..13 }) {
        0 => out.null(),
        1 => out.boolean(random.bool()),
        2 => out.integer(random.i64(..) >> random.u32(..64)),
        3 => out.real(
            *random
                .choice(&[
                    0.0,
                    -1.5,
                    1e21,
                    1e-7,
                    0.1 + 0.2,
                    f64::NAN,
                    f64::NEG_INFINITY,
                ])
                .unwrap(),
        ),
        4..7 => {
            let texts = text.repeat(random.usize(1..200));
            out.string(
                texts.as_bytes(),
                0..texts.len().min(text.len() * random.usize(..9)),
            );
        }
        7..9 => out.array(0..random.usize(..4), |at, out| {
            add_random(seed * 31 + at as u64, depth - 1, out)
        }),
        _ => {
            let member = |_| (TEXTS[random.usize(..TEXTS.len())], random.u32(..).into());
            let members = FixedMembers::new((0..seed % 4).map(member).collect());
            out.object(&members, |&seed, out| add_random(seed, depth - 1, out));
        }
    }
}

/// All that a tree tells of each node.
fn described(tree: &Tree) -> Vec<String> {
    let describe = |node| {
        let detail = match tree.kind(node) {
            Kind::String => format!("{:?}", tree.string(node)),
            Kind::Object => format!("{:?}", Vec::from_iter(tree.sorted_members(node))),
            _ => tree.is_short_number(node).to_string(),
        };
        let (kind, key, raw) = (tree.kind(node), tree.key(node), tree.raw_range(node));
        let (subtree, text) = (tree.subtree(node), canonical(tree, node));
        format!("{kind:?} {key:?} {raw:?} {subtree:?} {text:?} {detail}")
    };
    tree.subtree(ROOT).map(describe).collect()
}

#[test]
fn a_built_tree_is_the_one_that_its_text_parses_to() {
    let (mut builder, mut built, mut parsed) = <(TreeBuilder, Tree, Tree)>::default();
    let mut unparsed_count = 0;
    for seed in 0..4000 {
        builder.clear();
        add_random(seed, 3, &mut builder);
        let document = builder.written();
        let has_nodes = document.has_nodes();
        unparsed_count += usize::from(has_nodes && document.text.len() > 30);
        parsed.parse(document.text).unwrap();
        built.read(document).unwrap();
        assert_eq!(described(&built), described(&parsed));
        for node in built.subtree(ROOT).filter(|_| has_nodes) {
            let text = String::from_utf8_lossy(built.raw(node));
            match built.kind(node) {
                Kind::Integer => assert_eq!(built.integer(node), text.parse().ok()),
                Kind::Decimal => assert_eq!(built.double(node), text.parse().ok()),
                _ => {}
            }
        }
        assert_eq!(built.has_repeated_keys(), parsed.has_repeated_keys());
    }
    assert!(unparsed_count > 500);
}

#[test]
fn what_the_parser_refuses_is_refused() {
    fn nest(depth: usize, out: &mut TreeBuilder) {
        out.array(0..usize::from(depth > 1), |_, out| nest(depth - 1, out));
    }
    let is_read = |write: &dyn Fn(&mut TreeBuilder)| {
        let mut builder = TreeBuilder::default();
        write(&mut builder);
        Tree::default().read(builder.written()).is_ok()
    };
    assert!(is_read(&|out| nest(MAX_DEPTH, out)));
    assert!(!is_read(&|out| nest(MAX_DEPTH + 1, out)));
    assert!(!is_read(&|out| out.string(b"caf\xe9", 0..4)));
}
