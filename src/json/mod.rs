//! JSON's syntax, its canonical text and its hashes, shared by every stage.
//!
//! The parser is our own because a lossless load needs what general parsers drop or refuse:
//! a number's exact digits, `NaN`, lone surrogates, and the earlier values of a repeated key.

mod builder;
#[cfg(test)]
mod builder_tests;
mod canon;
mod comments;
mod diagnose;
mod duplicates;
#[cfg(target_arch = "x86_64")]
mod escape_lanes;
mod fixed_members;
pub mod hash;
mod known_keys;
mod limits;
#[cfg(target_arch = "x86_64")]
mod md5_lanes;
mod member_order;
pub mod mongo;
pub mod number;
mod parse;
mod position;
pub mod printing;
mod python;
mod python_string;
#[cfg(test)]
mod python_tests;
mod space;
mod span;
mod specials;
pub mod strict;
pub mod string;
mod tree;

pub use builder::{DocumentText, TreeBuilder};
pub use canon::{Canon, canonical, write_canonical};
pub use comments::{comment_length, starts_comment};
pub use diagnose::{Fault, SyntaxError};
pub use duplicates::{DuplicateCounter, repeats};
pub use fixed_members::FixedMembers;
pub use limits::{MAX_DEPTH, MAX_DOCUMENT};
pub use position::position_after;
pub use python::python_to_json;
pub use space::{is_space, skip_space};
pub use tree::{Kind, NodeId, ROOT, Tree};
