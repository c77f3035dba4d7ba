//! What a destination remembers of each root table.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::input::ColumnKinds;
use crate::reconcile::DocumentId;
use crate::rules::{Rules, stored};
use crate::schema::plan::{MapChoices, Plan, Schema};

/// A root table's number in the catalog.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RootId(pub i64);

impl RootId {
    pub fn of(document: DocumentId) -> Self {
        Self(document.0 >> DocumentId::PLACE_BITS)
    }

    /// The numbers between which its documents lie.
    pub fn documents(self) -> [DocumentId; 2] {
        [
            DocumentId(self.0 << DocumentId::PLACE_BITS),
            DocumentId(((self.0 + 1) << DocumentId::PLACE_BITS) - 1),
        ]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Root {
    pub id: RootId,
    pub name: String,
    #[serde(with = "stored")]
    pub rules: Rules,
    pub maps: MapChoices,
    pub column_kinds: ColumnKinds,
    pub history_since: Option<i64>,
    /// The wide views, once they have been asked for.
    pub views: Option<Vec<String>>,
}

impl Root {
    pub fn plan(&self, schema: &Schema) -> Plan {
        Plan {
            maps: self.maps.clone(),
            column_kinds: self.column_kinds.clone(),
            ..Plan::with_schema(schema.clone(), self.rules.clone())
        }
    }

    /// Takes what a plan has decided, but for its schema.
    pub fn adopt(&mut self, plan: &Plan) {
        self.rules.clone_from(&plan.rules);
        self.maps.clone_from(&plan.maps);
        self.column_kinds.clone_from(&plan.column_kinds);
    }
}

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
