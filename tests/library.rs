//! The library on the caller's own connection.

use std::sync::atomic::Ordering;

use denest::rusqlite::Connection;
use denest::{ErrorKind, ExportOptions, Input, LoadOptions, Mode};
use serde_json::json;

fn documents(connection: &Connection) -> Vec<String> {
    let mut texts = Vec::new();
    denest::export(connection, &ExportOptions::default(), |text| {
        texts.push(text.to_owned());
        Ok(())
    })
    .unwrap();
    texts
}

fn load(
    connection: &Connection,
    text: &str,
    options: &LoadOptions,
) -> denest::Result<denest::Report> {
    denest::load(connection, [Input::reader(text.as_bytes())], options)
}

#[test]
fn a_load_joins_the_callers_transaction_and_leaves_their_settings() {
    let connection = Connection::open_in_memory().unwrap();
    connection
        .execute_batch(
            "PRAGMA foreign_keys = ON; PRAGMA cache_size = 123; BEGIN; CREATE TABLE mine (n)",
        )
        .unwrap();
    load(
        &connection,
        r#"{"n":1,"a":[{"b":[1]}]}"#,
        &LoadOptions::default(),
    )
    .unwrap();
    load(&connection, r#"{"n":"x"} {"n":"#, &LoadOptions::default()).unwrap_err();
    load(&connection, r#"{"n":2.5}"#, &LoadOptions::default()).unwrap();
    assert_eq!(
        documents(&connection),
        [r#"{"n":1,"a":[{"b":[1]}]}"#, r#"{"n":2.5}"#]
    );
    let setting = |name: &str| {
        connection
            .pragma_query_value(None, name, |row| row.get::<_, i64>(0))
            .unwrap()
    };
    assert_eq!(
        [
            setting("foreign_keys"),
            setting("cache_size"),
            setting("writable_schema")
        ],
        [1, 123, 0]
    );
    connection
        .execute_batch("INSERT INTO mine VALUES (1); ROLLBACK")
        .unwrap();
    assert!(documents(&connection).is_empty());
}

#[test]
fn errors_have_a_kind_a_place_and_choices() {
    let connection = Connection::open_in_memory().unwrap();
    let options = LoadOptions {
        source: Some("feed".into()),
        ..LoadOptions::default()
    };
    let bad = load(&connection, "{}\n{\"a\":tru}\n", &options).unwrap_err();
    assert_eq!(
        (
            bad.kind(),
            bad.place().map(|place| (place.line, place.column))
        ),
        (ErrorKind::Input, Some((2, Some(6))))
    );
    load(&connection, r#"{"a":1}"#, &options).unwrap();
    let unclear = load(&connection, r#"{"a":2}"#, &options).unwrap_err();
    assert_eq!(unclear.kind(), ErrorKind::Decision);
    assert_eq!(
        unclear
            .choices()
            .iter()
            .map(|choice| choice.flags.join(" "))
            .collect::<Vec<_>>(),
        ["--append", "--sync"]
    );
    assert_eq!(
        load(
            &connection,
            r#"{"a":2}"#,
            &LoadOptions {
                mode: Mode::Sync,
                ..options
            }
        )
        .unwrap()
        .counts
        .removed,
        1
    );
}

#[cfg(feature = "parquet")]
#[test]
fn arrow_batches_of_one_schema_are_an_input() {
    use denest::arrow_array::{ArrayRef, Int64Array, RecordBatch};

    let batch = |name, values: &[i64]| {
        let column: ArrayRef = std::sync::Arc::new(Int64Array::from(values.to_vec()));
        RecordBatch::try_from_iter([(name, column)])
    };
    let connection = Connection::open_in_memory().unwrap();
    let options = LoadOptions {
        table: Some("t".into()),
        ..Default::default()
    };
    let load = |batches: [_; 2]| {
        let input = Input::Arrow(Box::new(batches.into_iter()));
        denest::load(&connection, [input], &options)
    };
    load([batch("n", &[1, 2]), batch("n", &[3])]).unwrap();
    let error = load([batch("n", &[4]), batch("m", &[5])]).unwrap_err();
    assert!(error.to_string().contains("batch 2 has other columns"));
    assert_eq!(
        documents(&connection),
        [1, 2, 3].map(|n| format!(r#"{{"n":{n}}}"#))
    );
}

#[test]
fn an_endless_iterator_can_be_cancelled() {
    let (connection, options) = (
        Connection::open_in_memory().unwrap(),
        LoadOptions::default(),
    );
    let cancel = options.monitor.cancel_flag();
    let endless = (0..).map(|n| {
        cancel.fetch_or(n == 50_000, Ordering::Relaxed);
        json!({"n": n})
    });
    assert_eq!(
        denest::load(&connection, [Input::values(endless)], &options)
            .unwrap_err()
            .kind(),
        ErrorKind::Interrupted
    );
    assert!(documents(&connection).is_empty());
}

#[test]
fn presorted_indexes_pass_sqlites_own_check() {
    for setup in [
        "",
        "PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL",
        "PRAGMA encoding = 'UTF-16le'",
    ] {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(setup).unwrap();
        // The second load is large enough to have the indexes built again.
        for first in [0, 6000] {
            let values = (first..first + 6000).map(|n| json!({"id": n, "tags": [n, n, "x", "y"]}));
            denest::load(
                &connection,
                [Input::values(values)],
                &LoadOptions::default(),
            )
            .unwrap();
            let check: String = connection
                .query_row("PRAGMA integrity_check", [], |row| row.get(0))
                .unwrap();
            assert_eq!(check, "ok", "{setup}");
        }
        let by_index = "SELECT count(*) FROM root r JOIN tags t INDEXED BY _denest_tags_parent ON t.__parent_id__ = r.__id__";
        assert_eq!(
            connection
                .query_row(by_index, [], |row| row.get::<_, i64>(0))
                .unwrap(),
            48_000
        );
        let twin = connection
            .execute(
                "INSERT INTO tags (__id__) SELECT __id__ FROM tags LIMIT 1",
                [],
            )
            .unwrap_err();
        assert!(twin.to_string().contains("UNIQUE"), "{twin}");
    }
}

#[test]
fn the_callers_temporary_tables_are_left_alone() {
    let connection = Connection::open_in_memory().unwrap();
    let theirs = "CREATE TEMP TABLE root (__id__, id, __shape__);
                  CREATE TEMP TABLE tags (__id__, __parent_id__, __index__, value, __shape__)";
    connection.execute_batch(theirs).unwrap();
    let options = LoadOptions {
        source: Some("feed".into()),
        mode: Mode::Sync,
        ..LoadOptions::default()
    };
    load(
        &connection,
        r#"{"id":1,"tags":["a"]} {"id":2,"tags":["b"]}"#,
        &options,
    )
    .unwrap();
    connection
        .execute_batch("CREATE INDEX main.mine ON tags (value)")
        .unwrap();
    let keyed = LoadOptions {
        rules: denest::Rules {
            key: vec!["id".parse().unwrap()],
            ..Default::default()
        },
        ..options
    };
    load(&connection, r#"{"id":1,"tags":["c"],"new":1}"#, &keyed).unwrap();
    assert_eq!(documents(&connection), [r#"{"id":1,"tags":["c"],"new":1}"#]);
    let count = |sql: &str| {
        connection
            .query_row(sql, [], |row| row.get::<_, i64>(0))
            .unwrap()
    };
    assert_eq!(
        count("SELECT count(*) FROM main.tags INDEXED BY mine WHERE value = 'c'"),
        1
    );
    assert_eq!(
        count("SELECT (SELECT count(*) FROM temp.root) + (SELECT count(*) FROM temp.tags)"),
        0
    );
    assert_eq!(count("SELECT count(*) FROM temp.sqlite_schema"), 2);
}

#[cfg(not(any(feature = "parquet", feature = "excel")))]
#[test]
fn what_a_build_leaves_out_is_refused_by_the_name_of_its_feature() {
    use denest::{ConvertFormat, ConvertOptions, ConvertOutput, Destination, Format};

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let order = || [Input::values([json!({"id": 1})])];
    let assert_refused = |error: denest::Error, feature: &str| {
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert!(format!("{error:?}").contains(&format!("--features {feature}")));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    };
    for (to, feature) in [(Format::Parquet, "parquet"), (Format::Delta, "delta")] {
        let mut destination = Destination::new(&path);
        destination.to = Some(to);
        let loaded = destination.load(order(), &LoadOptions::default());
        assert_refused(loaded.unwrap_err(), feature);
    }
    let connection = Connection::open_in_memory().unwrap();
    denest::load(&connection, order(), &LoadOptions::default()).unwrap();
    for (format, feature) in [
        (ConvertFormat::Parquet, "parquet"),
        (ConvertFormat::Xlsx, "excel"),
    ] {
        let options = ConvertOptions {
            format,
            ..ConvertOptions::default()
        };
        let converted = denest::convert(&connection, ConvertOutput::Path(&path), &options);
        assert_refused(converted.unwrap_err(), feature);
    }
}

/// Each literal is as the docs of 0.2.0 have it, or tell their reader to write it.
#[test]
fn options_are_built_as_the_released_docs_build_them() -> denest::Result<()> {
    use denest::{
        ConvertFormat, ConvertOptions, ConvertOutput, Dialect, FlatNaming, ReadOptions, Rules,
    };

    let rules = Rules {
        key: vec!["sku".parse()?],
        ..Rules::default()
    };
    let read = ReadOptions {
        dialect: Dialect {
            format: Some(denest::InputFormat::Csv),
            ..Default::default()
        },
        ..Default::default()
    };
    let options = LoadOptions {
        table: Some("products".into()),
        rules,
        read,
        ..LoadOptions::default()
    };
    let csv = "sku,size\nA1,S\n";
    let connection = Connection::open_in_memory()?;
    assert_eq!(load(&connection, csv, &options)?.counts.added, 1);

    let naming = FlatNaming {
        prefix: "p".into(),
        ..FlatNaming::default()
    };
    let flattened = denest::flatten([Input::reader(csv.as_bytes())], &options, &naming)?;
    assert_eq!(flattened.columns(), ["__id__", "p_sku", "p_size"]);

    let options = ExportOptions {
        salvage: true,
        ..ExportOptions::default()
    };
    let exported = denest::export(&connection, &options, |_| Ok(()))?;
    assert_eq!(exported.documents, 1);

    let options = ConvertOptions {
        format: ConvertFormat::Postgres,
        ..ConvertOptions::default()
    };
    let mut script = Vec::new();
    let converted = denest::convert(&connection, ConvertOutput::Stream(&mut script), &options)?;
    assert_eq!(converted.tables[0].rows, 1);
    Ok(())
}
