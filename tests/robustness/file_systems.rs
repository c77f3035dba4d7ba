//! File systems with neither hard links nor a rename that refuses to replace, such as exFAT and many FUSE folders.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{Output, Scratch};

/// The command, in a process where those calls fail as they do there.
fn on_plain_file_system(scratch: &Scratch, arguments: &str) -> Command {
    let step = |code: u32, skip_if_false: u8, value: u32| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k: value,
    };
    let load_call_number = step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    let mut filter = vec![load_call_number];
    for (call, error) in [
        (libc::SYS_linkat, libc::EPERM),
        (libc::SYS_renameat2, libc::EINVAL),
    ] {
        filter.push(step(libc::BPF_JMP | libc::BPF_JEQ, 1, call as u32));
        filter.push(step(
            libc::BPF_RET,
            0,
            libc::SECCOMP_RET_ERRNO | error as u32,
        ));
    }
    filter.push(step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    let mut command = scratch.command(arguments);
    // SAFETY: these are two system calls, which are safe between fork and exec, and the filter outlives them.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog {
                len: filter.len() as u16,
                filter: filter.as_mut_ptr(),
            };
            if libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) != 0
            {
                return Err(std::io::Error::last_os_error());
            }
            Ok(())
        });
    }
    command
}

#[track_caller]
fn succeeds(scratch: &Scratch, arguments: &str) {
    let output = Output::from(on_plain_file_system(scratch, arguments).output().unwrap());
    assert_eq!(output.status, Some(0), "{arguments}: {output:#?}");
}

#[test]
fn every_destination_is_published_and_loaded_again() {
    for (to, mode) in [
        ("sqlite", "--sync"),
        ("parquet", "--replace"),
        #[cfg(feature = "delta")]
        ("delta", "--sync"),
    ] {
        let scratch = Scratch::new();
        scratch.write("t.jsonl", r#"{"id":1,"tags":["a"]}"#);
        succeeds(&scratch, &format!("load db t.jsonl --to {to}"));
        let edited = r#"{"id":1,"tags":["b"]}"#;
        scratch.write("t.jsonl", format!("{edited}\n"));
        succeeds(&scratch, &format!("load db t.jsonl {mode}"));
        scratch.assert_exports(edited);
        scratch.ok("verify db");
        assert_eq!(scratch.files(), ["db", "t.jsonl"]);
    }
}

#[test]
fn every_conversion_is_published_and_replaced() {
    for to in ["xlsx", "postgres", "csv", "parquet"] {
        let scratch = Scratch::new();
        scratch.write("t.json", r#"{"a":1}"#).ok("load db t.json");
        let out = format!("out.{to}");
        succeeds(&scratch, &format!("convert db {out} --to {to}"));
        succeeds(&scratch, &format!("convert db {out} --to {to} --replace"));
        assert_eq!(scratch.files(), ["db", &out, "t.json"]);
    }
}

#[test]
fn loads_that_race_for_a_new_database_are_all_in_it() {
    let scratch = Scratch::new();
    scratch.write("t.json", r#"{"a":1}"#);
    let loads = ["a", "b", "c", "d"].map(|table| {
        let arguments = format!("load db t.json --source {table} --table {table} --wait 60");
        on_plain_file_system(&scratch, &arguments).spawn().unwrap()
    });
    for load in loads {
        let output = Output::from(load.wait_with_output().unwrap());
        assert_eq!(output.status, Some(0), "{output:#?}");
    }
    scratch.assert_exports(&r#"{"a":1}"#.repeat(4));
    scratch.assert_sound();
}
