//! denest's errors as the exceptions of `denest._errors`.

use denest::cli::{Call, Keyword, clean};
use denest::{Choice, Error, ErrorKind};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// An error in a form that can pass from one process to another.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    /// What `denest._errors.from_json` takes. Nothing else reads it.
    json: String,
    pub is_unfinished: bool,
}

impl Failure {
    /// With the call that failed, a question's choices come with the keywords that make them.
    pub fn new(error: &Error, call: Option<&Call>) -> Self {
        let choices = error.choices().iter();
        let choices = match choices.map(|choice| choice_fields(choice, call)).collect() {
            Ok(choices) => Value::Array(choices),
            Err(error) => return Self::new(&error, None),
        };
        let mut hints = Vec::from_iter(error.hints().iter().map(|hint| clean(hint)));
        hints.extend(error.remedy().map(str::to_owned));
        let fields = json!({
            "class": class_name(error.kind()),
            "message": clean(&error.to_string()),
            "hints": hints,
            "place": error.place().map(|place| (&place.source, place.line, place.column)),
            "choices": choices,
        });
        Self {
            json: fields.to_string(),
            is_unfinished: error.kind() == ErrorKind::Unfinished,
        }
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| {
            py.import("denest._errors")
                .and_then(|errors| errors.call_method1("from_json", (failure.json,)))
                .map_or_else(|raised| raised, PyErr::from_value)
        })
    }
}

/// The exception for an error that belongs to no call.
pub fn raise(error: Error) -> PyErr {
    Failure::new(&error, None).into()
}

fn class_name(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::Interrupted => "KeyboardInterrupt",
        ErrorKind::Input => "InputError",
        ErrorKind::Usage => "UsageError",
        ErrorKind::Decision => "Question",
        ErrorKind::Database => "DatabaseError",
        ErrorKind::Locked => "LockedError",
        ErrorKind::Io | ErrorKind::ClosedPipe => "FileError",
        ErrorKind::Unfinished => "UnfinishedError",
        _ => "Error",
    }
}

/// The fields of a `denest.Choice`. The options are pairs, which keep their order.
fn choice_fields(choice: &Choice, call: Option<&Call>) -> denest::Result<Value> {
    let answer = match call {
        Some(call) => call.answer(choice)?,
        None => Call::new("load", &["DB".into(), "-".into()], &[])?.answer(choice)?,
    };
    let options = answer.keywords.iter();
    Ok(json!({
        "effect": clean(&choice.effect),
        "options": Vec::from_iter(options.map(|(name, value)| (name, option_value(value)))),
        "rebuild": choice.rebuild,
        "documents_lost": choice.documents_lost,
        "is_repeated": answer.is_repeated,
    }))
}

fn option_value(keyword: &Keyword) -> Value {
    if let Some(Ok(rules)) = keyword.as_rules().map(serde_json::from_str) {
        return rules;
    }
    match keyword {
        Keyword::Switch(switch) => json!(switch),
        Keyword::One(word) => json!(word.to_string_lossy()),
        Keyword::Many(words) => words.iter().map(|word| word.to_string_lossy()).collect(),
    }
}
