fn main() -> std::process::ExitCode {
    rkv::cli::main()
}
