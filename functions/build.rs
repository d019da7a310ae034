//! Tells the linker how to lay out the functions that are deployed.

use std::env;

fn main() -> Result<(), env::VarError> {
    println!("cargo::rerun-if-changed=receiver.ld");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    // Binds every symbol at start-up, so that all of their table is made read-only. See `.cargo/config.toml`.
    println!("cargo::rustc-link-arg=-Wl,-z,now");
    if env::var("PROFILE")? == "release" {
        println!("cargo::rustc-link-arg-bin=receiver=-T{}/receiver.ld", env::var("CARGO_MANIFEST_DIR")?);
    }
    Ok(())
}
