fn main() -> std::process::ExitCode {
    swath_cli::main()
}
