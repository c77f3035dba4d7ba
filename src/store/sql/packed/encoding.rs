//! Postcard's wire format, in which a small number takes one byte.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Error, Result};
use crate::store::sql::values::damaged_catalog;

pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_extend(value, Vec::new()).map_err(|error| Error::internal(&error.to_string()))
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(damaged_catalog)
}
