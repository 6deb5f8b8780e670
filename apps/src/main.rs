//! The `sumac` binary.

fn main() -> std::process::ExitCode {
    sumac_cli::run(sumac_apps::programs())
}
