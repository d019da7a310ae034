//! Where the functions come from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::architecture::Architecture;
use super::sam::{self, TEMPLATE};

/// Where a wheel has a bundle for each architecture, from the folder that it is installed under.
const BUNDLES: &str = "share/paylatch";

pub(super) enum Code {
    /// Paylatch's source in the current folder, which SAM builds.
    Source,
    /// The folder that `--from` names.
    Bundle(PathBuf),
    /// The folder of bundles that was installed with this command.
    Wheel(PathBuf),
}

impl Code {
    /// It also checks the tools that this code needs.
    pub(super) fn find(bundle: Option<&Path>) -> Result<Self> {
        // A template alone may be that of the shop's own SAM application.
        let is_in_source = Path::new("functions/src/bin/receiver.rs").is_file();
        let code = match (bundle, installed_bundles()) {
            (Some(bundle), _) => {
                ensure!(bundle.join(TEMPLATE).is_file(), "{} is not a bundle's folder", bundle.display());
                Self::Bundle(bundle.to_owned())
            }
            (None, Some(bundles)) if !is_in_source => Self::Wheel(bundles),
            (None, _) => {
                ensure!(
                    Path::new(TEMPLATE).is_file(),
                    "there is no {TEMPLATE} here: install Paylatch's wheel, run this in its source, or pass --from"
                );
                sam::check_installed(Path::new("cargo"), &["lambda", "--version"])?;
                Self::Source
            }
        };
        sam::check_installed(&sam::program(), &["--version"])?;
        Ok(code)
    }

    pub(super) fn architecture(&self, asked: Option<Architecture>, deployed: Option<&str>) -> Result<Architecture> {
        let deployed = deployed.and_then(Architecture::named);
        match self {
            Self::Source => Architecture::choose(asked, deployed),
            Self::Bundle(bundle) => architecture_of(bundle),
            Self::Wheel(bundles) => {
                let chosen = asked.or(deployed).unwrap_or(Architecture::X86_64);
                architecture_of(&bundles.join(chosen.name())).context("this wheel lacks those functions")
            }
        }
    }

    /// As it is before any build.
    pub(super) fn template(&self, architecture: Architecture) -> PathBuf {
        match self {
            Self::Source => PathBuf::from(TEMPLATE),
            Self::Bundle(bundle) => bundle.join(TEMPLATE),
            Self::Wheel(bundles) => bundles.join(architecture.name()).join(TEMPLATE),
        }
    }

    /// Gives the template to deploy. `console` is the parameter that says whether the console is needed.
    pub(super) fn build(&self, architecture: Architecture, console: &str) -> Result<PathBuf> {
        match self {
            Self::Source => sam::build(architecture, console),
            Self::Bundle(_) | Self::Wheel(_) => Ok(self.template(architecture)),
        }
    }
}

/// pipx and uv link to the command from elsewhere, so links are followed first.
pub(super) fn own_folder() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.canonicalize().ok()?.parent()?.to_owned())
}

fn installed_bundles() -> Option<PathBuf> {
    let bundles = own_folder()?.parent()?.join(BUNDLES);
    bundles.is_dir().then_some(bundles)
}

fn architecture_of(bundle: &Path) -> Result<Architecture> {
    let path = bundle.join("architecture");
    let name = crate::input::read_text(&path).with_context(|| format!("could not read {}", path.display()))?;
    Architecture::named(name.trim()).with_context(|| format!("{} names neither x86_64 nor arm64", path.display()))
}
