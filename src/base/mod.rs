//! What every other part uses: errors and their wording, progress, the parallel map, and publishing a finished file.

pub mod abandoned;
pub mod advice;
pub mod error;
pub mod monitor;
pub mod parallel;
pub mod password;
pub mod publish;
pub mod value;
pub mod words;
