//! Rust's start-up code reads /proc to find the stack, which is a twentieth of a one-shot read. So rkv
//! starts without it where the C library hands std the arguments by itself.
#![cfg_attr(all(target_env = "gnu", not(test)), no_main)]

#[cfg(all(target_env = "gnu", not(test)))]
#[allow(unsafe_code)]
// SAFETY: with `no_main`, nothing else has this name.
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    rkv::sys::start::run(rkv::cli::main)
}

#[cfg(not(all(target_env = "gnu", not(test))))]
fn main() -> std::process::ExitCode {
    rkv::cli::main().into()
}
