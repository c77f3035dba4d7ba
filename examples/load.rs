//! Loads files through the library: `cargo run --example load -- DATABASE TABLE INPUT...`

use denest::{DatabaseFile, Input, LoadOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [database, table, inputs @ ..] = &arguments[..] else {
        return Err("usage: load DATABASE TABLE INPUT...".into());
    };
    let options = LoadOptions {
        table: Some(table.clone()),
        ..LoadOptions::default()
    };
    let report = DatabaseFile::new(database).load(inputs.iter().map(Input::path), &options)?;
    println!("{} added", report.counts.added);
    Ok(())
}
