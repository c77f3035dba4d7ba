//! The pinned root tables that a load on many machines brings no documents to.

use crate::base::error::{Error, Result};
use crate::commands::load::Target;
use crate::rules::Rules;
use crate::schema::survey::Survey;
use crate::store::catalog::{Catalog, Root, Store};
use crate::store::lake::{Lake, LakeTables};

/// Stages their tables. The caller finishes each with its commit.
pub fn make_empty_roots<'l>(
    lake: &'l Lake,
    db: &'l Catalog<'l>,
    roots: Vec<Root>,
    rules: &Rules,
) -> Result<Vec<(Target<'l>, LakeTables<'l>)>> {
    let mut made = Vec::new();
    for root in roots {
        let mut own = Rules::default().merged(&rules.for_root(&root.name));
        own.check()?;
        let mut target = Target::new(db, root, 1);
        target.take_mask_key(&mut own)?;
        target.root.rules = own;
        let mut limits = lake.limits()?;
        let plan = target.plan().with_first_tables(&mut limits)?;
        let inference = plan.infer(&Survey::new(&plan), &limits);
        let inference = inference
            .map_err(|error| Error::internal("no documents lack keys").caused_by(error))?;
        let mut tables = LakeTables::prepare(lake, &target.root, &target.schema, &[])?;
        target.adopt(&inference);
        tables.grow(&inference);
        made.push((target, tables));
    }
    Ok(made)
}
