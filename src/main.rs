//! The `denest` command. It is built on the library's public API alone.

mod cli;

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { denest::configure_process() };
    cli::main()
}
