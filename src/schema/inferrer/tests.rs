use super::extend::NeedsEveryKey;
use crate::rules::Rules;
use crate::schema::plan::{Limits, Plan};
use crate::schema::survey::{Survey, Surveyor};

fn survey(plan: &Plan, start: Survey, documents: &[&str]) -> Survey {
    let mut surveyor = Surveyor::new(plan, start);
    for document in documents {
        surveyor.observe(document.as_bytes(), None).unwrap();
    }
    surveyor.finish()
}

fn extended(plan: &Plan, documents: &[&str], limits: &Limits) -> Plan {
    plan.extend(&survey(plan, Survey::new(plan), documents), limits)
        .unwrap()
        .0
}

fn empty() -> Plan {
    Plan::new("t", &Rules::default()).unwrap()
}

/// Each table with its data columns.
fn outline(plan: &Plan) -> Vec<String> {
    let names = |table: &crate::schema::plan::Table| {
        table
            .data_columns()
            .map(|column| column.name.clone())
            .collect::<Vec<_>>()
    };
    plan.schema
        .tables
        .iter()
        .map(|table| format!("{}({})", table.name, names(table).join(" ")))
        .collect()
}

#[test]
fn columns_keep_the_order_of_the_documents_around_optional_fields() {
    let plan = extended(
        &empty(),
        &[r#"{"d":1}"#, r#"{"z":1,"b":1,"a":1,"d":1}"#],
        &Limits::sqlite(),
    );
    assert_eq!(outline(&plan), ["t(z b a d)"]);
}

#[test]
fn the_more_frequent_key_keeps_its_name_and_no_substitute_takes_a_real_one() {
    let plan = extended(
        &empty(),
        &[r#"{"SKU":1,"sku":1,"sku_2":1}"#, r#"{"sku":1}"#],
        &Limits::sqlite(),
    );
    assert_eq!(outline(&plan), ["t(SKU_3 sku sku_2)"]);
}

#[test]
fn the_rarest_keys_spill() {
    let limits = Limits {
        columns: 4,
        tables: 2,
        ..Limits::sqlite()
    };
    let documents = [
        r#"{"rare":1,"a":1,"b":1,"odd":{"deep":[1]},"list":[]}"#,
        r#"{"a":1,"b":1,"list":[]}"#,
    ];
    // `__id__`, `__shape__` and `__spill__` count too.
    assert_eq!(
        outline(&extended(
            &empty(),
            &documents,
            &Limits {
                columns: 5,
                ..limits
            }
        )),
        ["t(a b)", "list()"]
    );
}

#[test]
fn a_later_survey_only_appends() {
    let first = extended(&empty(), &[r#"{"B":1,"o":{"x":1}}"#], &Limits::sqlite());
    let dated = r#"{"a":1,"b":1,"B":0.5,"o":{"2026-01-01":1,"2026-01-02":2}}"#;
    let (second, changes) = first
        .extend(
            &survey(&first, Survey::new(&first), &[dated]),
            &Limits::sqlite(),
        )
        .unwrap();
    assert_eq!(
        outline(&second),
        ["t(B a b_2)", "o(x 2026-01-01 2026-01-02)"]
    );
    assert_eq!(changes[0].to_string(), "new type for t.B: INTEGER → REAL");
}

#[test]
fn a_very_wide_record_asks_for_every_key() {
    let fields: Vec<String> = (0..1500).map(|n| format!(r#""c{n}":1"#)).collect();
    let document = format!("{{{}}}", fields.join(","));
    let plan = empty();
    let sampled = survey(&plan, Survey::new(&plan), &[&document]);
    assert_eq!(
        plan.extend(&sampled, &Limits::sqlite()).unwrap_err(),
        NeedsEveryKey
    );
    let whole = survey(&plan, Survey::new(&plan).with_every_key(), &[&document]);
    assert_eq!(
        plan.extend(&whole, &Limits::sqlite()).unwrap().0.tables()[0]
            .1
            .len(),
        1502
    );
}

#[test]
fn the_columns_of_a_flattened_object_stay_together() {
    let rules = Rules {
        flatten: vec!["**".parse().unwrap()],
        ..Rules::default()
    };
    let documents = [r#"{"b":{"y":1,"x":1}}"#, r#"{"a":{"y":1,"x":1}}"#];
    let plan = extended(
        &Plan::new("t", &rules).unwrap(),
        &documents,
        &Limits::sqlite(),
    );
    assert_eq!(outline(&plan), ["t(a_y a_x b_y b_x)"]);
}
