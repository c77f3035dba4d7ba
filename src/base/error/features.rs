//! The errors for what this build leaves out.

#![allow(dead_code, reason = "each is used only without its cargo feature")]

use super::failure::Error;

impl Error {
    pub(crate) fn without_parquet() -> Self {
        without("Parquet tables", "parquet")
    }

    pub(crate) fn without_delta() -> Self {
        without("Delta Lake and object stores", "delta")
    }

    pub(crate) fn without_postgres() -> Self {
        without("PostgreSQL connections", "postgres")
    }

    pub(crate) fn without_excel() -> Self {
        without("Excel workbooks", "excel")
    }
}

fn without(what: &str, feature: &str) -> Error {
    Error::usage(format!("this denest was built without {what}")).hint(format!(
        "in its source folder, `cargo install --locked --path . --features {feature}` builds it with them"
    ))
}
