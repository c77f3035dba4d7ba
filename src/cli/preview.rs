//! What a dry run prints of the documents that it would change, and of what it leaves out.

use denest::Report;
use denest::text::counted;

/// Each line with its label.
pub fn preview_lines(report: &Report) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    for (label, listed) in [
        ("added:", &report.added_documents),
        ("changed:", &report.changed_fields),
        ("removed:", &report.removed_documents),
    ] {
        lines.extend(listed.iter().map(|line| (label, line.clone())));
    }
    let left_out = left_out(report).join(", ");
    let has_old_versions = !report.is_first || report.counts.updated + report.counts.removed > 0;
    if has_old_versions && !left_out.is_empty() {
        let remedy = "`denest diff` lists every change, between two files or two loads";
        lines.push(("not shown:", format!("{left_out}; {remedy}")));
    }
    lines
}

fn left_out(report: &Report) -> Vec<String> {
    let counts = &report.counts;
    let beyond = |all: u64, shown: &[String]| all.saturating_sub(shown.len() as u64);
    let added = beyond(counts.added, &report.added_documents);
    let fields = beyond(report.changed_field_count, &report.changed_fields);
    let updated = counts.updated.saturating_sub(report.compared_documents);
    let removed = beyond(counts.removed, &report.removed_documents);
    let mut parts = Vec::new();
    for (count, what) in [
        (added, "added document"),
        (fields, "changed field"),
        (updated, "updated document"),
        (removed, "removed document"),
    ] {
        if count > 0 {
            parts.push(counted(count, what, &format!("{what}s")));
        }
    }
    parts
}
