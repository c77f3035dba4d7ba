//! Rules as TOML that is made for reading and for diffs: a line for each column, and always the same order.

use denest::Rules;
use toml::{Table, Value};

const HEADING: &str = "\
# A schema for `denest load --rules`, as `denest schema --format rules` prints it.
";

const CONTRACT: &str = "\
# Remove the # below, and a document with any other field or type stops the load.
# schema = \"freeze\"
";

/// The order of the keys in a pinned schema's tables.
const ORDER: &str = "root family keys depth kind field name type carried holds table links full objects columns bookkeeping children";

/// A longer list of rules has a line for each.
const WIDEST_LINE: usize = 100;

/// What `denest schema --format rules` prints.
pub fn rules_text(rules: &Rules) -> String {
    let mut text = format!("{HEADING}\n");
    if rules
        .root
        .values()
        .chain([rules])
        .all(|own| own.schema.is_none())
    {
        text += CONTRACT;
    }
    text += &rule_lines(rules);
    text + &sections(rules)
}

/// The rules that are set, by name.
pub fn set_rules(rules: &Rules) -> Table {
    let unset = Table::try_from(Rules::default()).unwrap_or_default();
    let mut given = Table::try_from(rules).unwrap_or_default();
    given.retain(|name, value| unset.get(name) != Some(value));
    given
}

/// Those that are flags too.
fn rule_lines(rules: &Rules) -> String {
    let given = set_rules(rules);
    let mut text = String::new();
    for flag in Rules::all_flags() {
        let name = flag.get_id().as_str();
        text.extend(given.get(name).map(|value| assignment(name, value)));
    }
    text
}

/// The pinned schema, and the rules of each root table. They must stand after all other rules.
pub fn sections(rules: &Rules) -> String {
    let mut text = pinned_sections("pinned", rules);
    for (name, own) in &rules.root {
        let section = format!("root.{}", key(name));
        text += &format!("\n[{section}]\n{}", rule_lines(own));
        text += &pinned_sections(&format!("{section}.pinned"), own);
    }
    text
}

fn pinned_sections(section: &str, rules: &Rules) -> String {
    let Some(Ok(mut pinned)) = rules.pinned.as_ref().map(Table::try_from) else {
        return String::new();
    };
    let tables = pinned.remove("table");
    let input_columns = pinned.remove("input-columns");
    let mut text = format!("\n[{section}]\n{}", assignments(&pinned));
    if let Some(Value::Table(columns)) = input_columns {
        text += &format!("\n[{section}.input-columns]\n");
        text.extend(columns.iter().map(|(name, kind)| assignment(name, kind)));
    }
    let tables = tables.iter().filter_map(Value::as_array).flatten();
    for table in tables.filter_map(Value::as_table) {
        text += &format!("\n[[{section}.table]]\n{}", assignments(table));
    }
    text
}

fn in_order(table: &Table) -> Vec<(&String, &Value)> {
    let mut entries = Vec::from_iter(table);
    entries.sort_by_key(|(name, _)| ORDER.split(' ').position(|known| known == *name));
    entries
}

fn assignments(table: &Table) -> String {
    let entries = in_order(table).into_iter();
    entries
        .map(|(name, value)| assignment(name, value))
        .collect()
}

pub fn assignment(name: &str, value: &Value) -> String {
    let line = format!("{} = {value}\n", key(name));
    match value {
        Value::Array(list) if line.len() > WIDEST_LINE || list.iter().any(Value::is_table) => {
            let lines = list
                .iter()
                .map(|element| format!("  {},\n", inline(element)));
            format!("{} = [\n{}]\n", key(name), String::from_iter(lines))
        }
        Value::Table(table) if line.len() > WIDEST_LINE => {
            let entries = table.iter();
            let dotted = entries.map(|(inner, value)| format!("{name}.{} = {value}\n", key(inner)));
            dotted.collect()
        }
        _ => line,
    }
}

fn inline(value: &Value) -> String {
    let Value::Table(table) = value else {
        return value.to_string();
    };
    let entries = in_order(table).into_iter();
    let entries = Vec::from_iter(entries.map(|(name, value)| format!("{name} = {value}")));
    format!("{{ {} }}", entries.join(", "))
}

/// Quoted where TOML needs that.
fn key(name: &str) -> String {
    let line = Table::from_iter([(name.to_owned(), Value::from(0))]).to_string();
    line.trim_end_matches(" = 0\n").to_owned()
}
