//! The root tables of a destination.

use crate::base::error::{Error, Result};
pub use crate::reconcile::records::{Root, RootId};

pub trait Roots {
    fn roots(&self) -> Result<Vec<Root>>;

    /// The root that was asked for by this name, or else the one whose table has it.
    fn find_root(&self, name: &str) -> Result<Option<Root>>;

    fn require_root(&self, name: &str) -> Result<Root> {
        if let Some(root) = self.find_root(name)? {
            return Ok(root);
        }
        let names: Vec<String> = self.roots()?.into_iter().map(|root| root.name).collect();
        let known = if names.is_empty() {
            "nothing has been loaded into it".to_owned()
        } else {
            format!("its root tables are: {}", names.join(", "))
        };
        Err(Error::database(format!("there is no root table {name}")).hint(known))
    }

    /// The root of this name, or every root if there is no name.
    fn select_roots(&self, name: Option<&str>) -> Result<Vec<Root>> {
        match name {
            Some(name) => Ok(vec![self.require_root(name)?]),
            None => self.roots(),
        }
    }

    /// The name of the root that has a child table of this name.
    fn owner_of_child(&self, table: &str) -> Result<Option<String>>;

    fn create_root(&self, name: &str) -> Result<Root>;

    fn save_root(&self, root: &Root) -> Result<()>;
}
