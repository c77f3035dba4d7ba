fn main() -> std::process::ExitCode {
    denest::cli::main()
}
