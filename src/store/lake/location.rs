//! Where a lake is: in a folder, or at an address such as `s3://bucket/shop`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "delta")]
use super::delta::{DeltaLog, Remote};
use super::files::{LocalFolder, Storage};
use super::log::TableLog;
use crate::base::error::{Error, Result};
use crate::store::address::address_in;

#[derive(Clone, Debug)]
pub enum Location {
    /// As it was given.
    Folder(PathBuf),
    Address(String),
}

impl Location {
    pub fn of(path: &Path) -> Self {
        match address_in(path) {
            Some(address) => Self::Address(address.to_owned()),
            None => Self::Folder(path.to_owned()),
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Folder(path) => path.display().to_string(),
            Self::Address(address) => address.clone(),
        }
    }

    /// The lake's path, with links followed. For an address it is in the top folder, so that sources are named by their whole path.
    pub fn resolved(&self) -> Result<PathBuf> {
        let Self::Folder(path) = self else {
            return Ok("/lake".into());
        };
        let absolute = std::path::absolute(path)?;
        let resolve = || match (absolute.parent(), absolute.file_name()) {
            (Some(parent), Some(name)) if !absolute.exists() => {
                Ok(parent.canonicalize()?.join(name))
            }
            _ => absolute.canonicalize(),
        };
        resolve().map_err(|error| {
            Error::database("the folder cannot be made; does the one above it exist?")
                .about(self.label())
                .caused_by(error)
        })
    }

    pub fn storage(&self) -> Result<Arc<dyn Storage>> {
        match self {
            Self::Folder(_) => Ok(Arc::new(LocalFolder {
                path: self.resolved()?,
                label: self.label(),
            })),
            #[cfg(feature = "delta")]
            Self::Address(address) => Ok(Arc::new(Remote::open(address)?)),
            #[cfg(not(feature = "delta"))]
            Self::Address(_) => Err(Error::without_delta()),
        }
    }

    #[cfg(feature = "delta")]
    pub fn delta_log(&self) -> Result<Box<dyn TableLog>> {
        Ok(Box::new(match self {
            Self::Folder(_) => DeltaLog::in_folder(&self.resolved()?, self.storage()?)?,
            Self::Address(address) => DeltaLog::at(Remote::open(address)?),
        }))
    }

    #[cfg(not(feature = "delta"))]
    pub fn delta_log(&self) -> Result<Box<dyn TableLog>> {
        Err(Error::without_delta())
    }
}
