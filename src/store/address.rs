//! Tells an address, such as `s3://bucket/shop`, from the path of a file or folder.

use std::path::Path;

use crate::base::password::resembles_postgres_address;

/// Also one that is mistyped, which must not become the name of a file.
pub fn postgres_address_in(path: &Path) -> Option<&str> {
    path.to_str()
        .filter(|text| resembles_postgres_address(text) && !path.exists())
}

pub fn address_in(path: &Path) -> Option<&str> {
    let text = path.to_str()?;
    let (scheme, _) = text.split_once("://")?;
    let is_scheme = scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_scheme.then(|| text.trim_end_matches('/'))
}
