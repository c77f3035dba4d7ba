//! Dates and timestamps. jiff reads and prints them; these files only say which spelling a text has.

mod iso;
mod moment;
mod spelling;
mod tally;

pub use iso::IsoSpelling;
pub use moment::{Moment, TimeKind};
pub use spelling::TimeSpelling;
pub use tally::{TimeTally, TimeTypes};
