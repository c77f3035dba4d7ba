//! The name of a family's new table.

use crate::rules::{FamilyRole, Path, Step};
use crate::schema::plan::Namespace;

/// In characters. It leaves room for the names of child tables.
const LONGEST_NAME: usize = 40;

/// A name that needs no quotes unless it is a keyword: the letters and digits of a text, with `_` between its words.
fn plain_name(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    let name: String = words.join("_").chars().take(LONGEST_NAME).collect();
    name.trim_end_matches('_').to_owned()
}

fn last_name(path: &Path) -> String {
    let is_name = |step: &&Step| matches!(step, Step::Key(_));
    let steps = Vec::from_iter(path.steps.iter().rfind(is_name).cloned());
    plain_name(&Path { steps }.joined(""))
}

/// The name that a table has unless that is taken. A type such as `404` or `true` says little without its field.
pub fn wanted_name(family: &str, role: &FamilyRole, table_by: Option<&Path>) -> String {
    let name = match role {
        FamilyRole::Plain => return family.to_owned(),
        FamilyRole::List(list) => last_name(list),
        FamilyRole::Type(value) => plain_name(value),
    };
    if name.starts_with(char::is_alphabetic) && !["true", "false"].contains(&name.as_str()) {
        return name;
    }
    let field = table_by.map(last_name).filter(|field| !field.is_empty());
    let prefix = field.as_deref().unwrap_or(family);
    format!("{prefix}_{name}").trim_end_matches('_').to_owned()
}

/// Takes the wanted name, or else that with the family's in front, and a number if that is taken too.
pub fn claim_name(wanted: &str, family: &str, names: &mut Namespace) -> String {
    if names.is_free(wanted) || wanted == family {
        return names.claim(wanted);
    }
    names.claim(&format!("{family}_{wanted}"))
}
