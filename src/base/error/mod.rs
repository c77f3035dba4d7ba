//! Errors, and the questions that some of them ask.

mod choice;
mod failure;
mod features;
mod input_question;
mod question;
mod violations;

pub use choice::Choice;
pub use failure::{Error, ErrorKind, Place, Result};
pub use input_question::InputQuestion;
pub use question::Question;
pub(crate) use violations::Violations;
