//! Links the receiver at a fixed address.
//!
//! Otherwise each cold start first corrects some 36,000 pointers, most of them in the AWS SDK.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-bin=receiver=-no-pie");
    }
}
