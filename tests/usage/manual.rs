//! The manual's examples are run, and the manual must speak of every command and flag.

use std::path::Path;

use denest::rusqlite::Connection;

use crate::support::{Scratch, fixture, query};

fn project_file(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

fn pages() -> Vec<String> {
    let docs = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")).unwrap();
    docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().to_str().unwrap()))
        .chain(["README.md".into()])
        .collect()
}

/// The commands of a page's `console` blocks, each with the output shown. A command goes on while a quote is open.
fn examples(page: &str) -> Vec<(String, String)> {
    let mut examples: Vec<(String, String)> = Vec::new();
    for line in page
        .split("```console\n")
        .skip(1)
        .flat_map(|block| block.split("```").next().unwrap().lines())
    {
        match (line.strip_prefix("$ "), examples.last_mut()) {
            (_, Some((command, _))) if words(command).is_none() => *command += &format!("\n{line}"),
            (Some(command), _) => examples.push((command.to_owned(), String::new())),
            (None, last) => last.unwrap().1 += &format!("{line}\n"),
        }
    }
    examples
}

/// Splits as a shell does. `None` if a quote is open.
pub fn words(command: &str) -> Option<Vec<String>> {
    let (mut words, mut quote, mut characters) = (vec![String::new()], None, command.chars());
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (None, ' ') => words.push(String::new()),
            (None, '\\') => words.last_mut()?.extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            _ => words.last_mut()?.push(character),
        }
    }
    quote.is_none().then_some(words)
}

fn run(scratch: &Scratch, command: &str) -> String {
    let words = words(command).unwrap();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["denest", ..] => {
            let output = scratch.run(words[1..].to_vec());
            let shows_failure =
                output.stderr.starts_with("error:") || output.stdout.contains(" finding");
            assert_eq!(output.status != Some(0), shows_failure, "{output:#?}");
            output.stdout + &output.stderr
        }
        ["sqlite3", database, sql] => {
            query(&Connection::open(scratch.path(database)).unwrap(), sql)
                .into_iter()
                .map(|row| row.replace("NULL", "") + "\n")
                .collect()
        }
        ["cat", file] => std::fs::read_to_string(scratch.path(file)).unwrap(),
        ["mkdir", folder] => std::fs::create_dir(scratch.path(folder))
            .map(|()| String::new())
            .unwrap(),
        ["cp", from, to] => std::fs::copy(scratch.path(from), scratch.path(to))
            .map(|_| String::new())
            .unwrap(),
        _ => panic!("the manual's test cannot run {command}"),
    }
}

/// Times differ from run to run.
fn without_times(text: &str) -> String {
    let is_time = |word: &&str| {
        let word = word.trim_start_matches('(').trim_end_matches([')', ':']);
        word.len() == 20 && word.ends_with('Z') && word.as_bytes()[10] == b'T'
    };
    text.split(' ')
        .filter(|word| !is_time(word))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn every_example_prints_what_the_manual_shows() {
    let mut count = 0;
    for page in pages() {
        let scratch = Scratch::new();
        for folder in [
            "",
            "recipes/",
            "cases/",
            "slack/",
            "slack/general/",
            "slack/random/",
        ] {
            for file in std::fs::read_dir(fixture(folder))
                .unwrap()
                .map(Result::unwrap)
                .filter(|file| file.path().is_file())
            {
                let name = format!("{folder}{}", file.file_name().to_str().unwrap());
                scratch.copy(&name, &format!("fixtures/{name}"));
            }
        }
        for (command, shown) in examples(&project_file(&page)) {
            assert_eq!(
                without_times(&run(&scratch, &command)),
                without_times(&shown),
                "{page}: {command}"
            );
            count += 1;
        }
    }
    assert!(count > 50, "only {count} examples were found");
}

pub fn commands(scratch: &Scratch) -> Vec<String> {
    let help = scratch.ok("--help");
    let listed = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    let names = listed
        .lines()
        .filter(|line| !line.starts_with("   "))
        .map(|line| line.split_whitespace().next().unwrap());
    names
        .filter(|&name| name != "help")
        .map(str::to_owned)
        .collect()
}

fn flags(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| word.len() > 2 && word.starts_with("--") && !word.starts_with("---"))
        .collect()
}

#[test]
fn the_reference_lists_exactly_the_commands_flags() {
    let (scratch, reference) = (Scratch::new(), project_file("docs/commands.md"));
    let mut all_help = scratch.ok("--help");
    assert!(commands(&scratch).len() >= 12);
    for command in commands(&scratch) {
        let help = scratch.ok([command.as_str(), "--help"]);
        assert!(
            reference.contains(&format!("| `{command}")),
            "{command} is not in the table of commands"
        );
        assert!(
            help.contains(&format!("Examples:\n  denest {command}")),
            "{command} has no example"
        );
        all_help += &help;
    }
    let in_tables: String = reference
        .lines()
        .filter_map(|line| line.strip_prefix("| `--"))
        .map(|line| format!(" --{}", line.split(" | ").next().unwrap()))
        .collect();
    for flag in flags(&all_help) {
        assert!(
            flags(&in_tables).contains(&flag),
            "{flag} is not documented"
        );
    }
    for flag in flags(&reference) {
        assert!(flags(&all_help).contains(&flag), "{flag} does not exist");
    }
}

#[test]
fn completions_and_the_man_page_know_the_flags() {
    let scratch = Scratch::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            scratch.ok(["completions", shell]).contains("seed-filename"),
            "{shell}"
        );
    }
    let man = scratch.ok("man");
    assert!(man.contains(".TH denest 1") && man.contains(r"\-\-seed\-filename"));
    assert!(
        commands(&scratch)
            .iter()
            .all(|command| man.contains(&format!("DENEST {}", command.to_uppercase())))
    );
}
