//! A file or folder for each command. They run the stages in order, and make the reports.

#[cfg(feature = "delta")]
pub mod cluster;
pub mod convert;
pub mod describe;
pub mod destination;
pub mod export;
pub mod load;
pub mod places;
pub mod preview;
pub mod verify;
