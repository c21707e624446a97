//! Refuses the targets on which rkv cannot work, and links a release build statically where it can.
//!
//! Loading shared libraries is a third of a one-shot command's time. The usual `crt-static` flag
//! would have to be in `.cargo/config.toml`, which `cargo install --git` does not read.
//! `RKV_LINK=static` or `RKV_LINK=dynamic` decides it for any profile.
//!
//! Mapping the binary's own pages is another third, unless the code that runs lies together.
//! So a static link also follows `src/hot_code.ld`.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The libraries that Rust's standard library asks for, and the archives that stand in for them.
const ARCHIVES: [(&str, &[&str]); 7] = [
    ("c", &["libc.a", "libgcc_eh.a", "libgcc.a"]),
    ("gcc_s", &["libgcc_eh.a", "libgcc.a"]),
    ("m", &["libm.a"]),
    ("dl", &["libdl.a"]),
    ("pthread", &["libpthread.a"]),
    ("rt", &["librt.a"]),
    ("util", &["libutil.a"]),
];

const HOT_CODE: &str = "src/hot_code.ld";

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-env-changed=RKV_LINK");
    println!("cargo::rerun-if-changed={HOT_CODE}");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    if let Some(reason) = why_unsupported() {
        println!(
            "cargo::error=rkv runs on 64-bit Linux and macOS, and not on {}: {reason}",
            setting("TARGET")
        );
        return Ok(());
    }
    if setting("CARGO_CFG_TARGET_ENV") != "gnu" {
        return Ok(());
    }
    if setting("CARGO_CFG_TARGET_FEATURE").split(',').any(|feature| feature == "crt-static") {
        println!("cargo::rustc-cfg=static_glibc");
    } else if wants_static() {
        link_statically()?;
        gather_hot_code()?;
        println!("cargo::rustc-cfg=static_glibc");
    }
    Ok(())
}

fn why_unsupported() -> Option<&'static str> {
    if !["linux", "macos"].contains(&&setting("CARGO_CFG_TARGET_OS")[..]) {
        Some("processes share a file through open file description locks, which rkv has only on those two")
    } else if setting("CARGO_CFG_TARGET_POINTER_WIDTH") != "64" {
        Some("its locks are at offsets that do not fit in 32 bits, so writers would not keep each other out")
    } else {
        None
    }
}

fn wants_static() -> bool {
    match &setting("RKV_LINK")[..] {
        "static" => true,
        "dynamic" => false,
        _ => {
            let is_plain = setting("HOST") == setting("TARGET") && setting("CARGO_CFG_SANITIZE").is_empty();
            let mut archives = ARCHIVES.iter().flat_map(|(_, archives)| *archives);
            setting("PROFILE") == "release" && is_plain && archives.all(|archive| is_installed(archive))
        }
    }
}

/// The compiler repeats the bare name of a file that it cannot find.
fn is_installed(archive: &str) -> bool {
    let found = Command::new("cc").arg(format!("-print-file-name={archive}")).output();
    found.is_ok_and(|found| Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute())
}

/// rustc still names each library as a shared one. The linker finds a script of ours under that
/// name first, which sends it to the archives.
fn link_statically() -> std::io::Result<()> {
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    for (library, archives) in ARCHIVES {
        let script = format!("GROUP(-l:{})\n", archives.join(" -l:"));
        std::fs::write(folder.join(format!("lib{library}.so")), script)?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// Some linkers, such as mold, cannot read the script, so it is tried on an empty program first.
fn gather_hot_code() -> std::io::Result<()> {
    let argument = format!("-T{}/{HOT_CODE}", setting("CARGO_MANIFEST_DIR"));
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default());
    std::fs::write(folder.join("empty.rs"), "fn main() {}")?;
    let mut trial = Command::new(setting("RUSTC"));
    trial.arg(folder.join("empty.rs")).arg("--out-dir").arg(&folder).arg(format!("-Clink-arg={argument}"));
    trial.args(setting("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    trial.args(std::env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    if trial.output()?.status.success() {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}
