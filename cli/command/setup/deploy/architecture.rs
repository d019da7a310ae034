//! The processor that the functions are built for. A binary for another deploys well, and then never starts.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Architecture {
    #[value(name = "x86_64")]
    X86_64,
    Arm64,
}

impl Architecture {
    /// SAM names no target for x86_64, so an arm64 Linux machine cannot build it.
    const CAN_BUILD_X86_64: bool = !cfg!(all(target_os = "linux", target_arch = "aarch64"));

    pub(super) fn name(self) -> &'static str {
        if self == Self::Arm64 { "arm64" } else { "x86_64" }
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::X86_64, Self::Arm64].into_iter().find(|architecture| architecture.name() == name)
    }

    /// What was asked for, or else what the stack has, or else what this machine can build.
    pub(super) fn choose(asked: Option<Self>, deployed: Option<Self>) -> Result<Self> {
        let chosen = asked.or(deployed).unwrap_or(if Self::CAN_BUILD_X86_64 { Self::X86_64 } else { Self::Arm64 });
        let can_build = chosen == Self::Arm64 || Self::CAN_BUILD_X86_64;
        ensure!(can_build, "SAM cannot build for x86_64 on this machine: pass --architecture arm64");
        Ok(chosen)
    }

    pub(super) fn check(self, binary: &Path) -> Result<()> {
        let mut header = [0; 20];
        File::open(binary)?.read_exact(&mut header).with_context(|| format!("could not read {}", binary.display()))?;
        ensure!(Self::of_elf(header) == Some(self), "{} is not built for Linux on {}", binary.display(), self.name());
        Ok(())
    }

    fn of_elf(header: [u8; 20]) -> Option<Self> {
        match header {
            [0x7f, b'E', b'L', b'F', .., 62, 0] => Some(Self::X86_64),
            [0x7f, b'E', b'L', b'F', .., 183, 0] => Some(Self::Arm64),
            _ => None,
        }
    }
}
