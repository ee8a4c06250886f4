//! The `offcc` command.

fn main() -> std::process::ExitCode {
    offcc::__main()
}
