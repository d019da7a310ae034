//! Running the SAM CLI.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::architecture::Architecture;
use super::code::own_folder;

const INSTALL: &str = "pip install aws-sam-cli cargo-lambda";
const BUILD_FOLDER: &str = ".aws-sam/build";
pub(super) const TEMPLATE: &str = "template.yaml";

/// What becomes of the change set, which SAM prints. SAM's own question is not used, since it also succeeds after a no.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Changes {
    OnlyShow,
    Execute,
}

pub(super) struct Deployment<'a> {
    pub(super) stack: &'a str,
    pub(super) region: &'a str,
    pub(super) profile: Option<&'a str>,
    pub(super) bucket: Option<&'a str>,
    /// Each is `Name=value`. Those that are left out keep their values.
    pub(super) parameters: Vec<String>,
}

/// The wheel installs SAM beside the command, in a folder that need not be on the PATH.
pub(super) fn program() -> PathBuf {
    own_folder().map(|folder| folder.join("sam")).filter(|sam| sam.is_file()).unwrap_or_else(|| PathBuf::from("sam"))
}

pub(super) fn check_installed(program: &Path, arguments: &[&str]) -> Result<()> {
    let status = Command::new(program).args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).status();
    let is_installed = status.is_ok_and(|status| status.success());
    ensure!(is_installed, "`{} {}` does not run. To install it: {INSTALL}", program.display(), arguments.join(" "));
    Ok(())
}

/// Gives the built template.
pub(super) fn build(architecture: Architecture, console: &str) -> Result<PathBuf> {
    // SAM's cache misses a change outside `functions/`. Cargo's own does not.
    let mut sam = Command::new(program());
    sam.args(["build", "--no-cached", "--template-file", TEMPLATE, "--build-dir", BUILD_FOLDER]);
    run(sam.args(["--parameter-overrides", console, &format!("Architecture={}", architecture.name())]), "sam build")?;
    for function in std::fs::read_dir(BUILD_FOLDER)? {
        let binary = function?.path().join("bootstrap");
        if binary.exists() {
            architecture.check(&binary).context("nothing was deployed")?;
        }
    }
    Ok(Path::new(BUILD_FOLDER).join(TEMPLATE))
}

pub(super) fn deploy(template: &Path, deployment: &Deployment<'_>, changes: Changes) -> Result<()> {
    let mut sam = Command::new(program());
    sam.args(["deploy", "--template-file"]).arg(template);
    sam.args(["--stack-name", deployment.stack, "--region", deployment.region]);
    sam.args(["--capabilities", "CAPABILITY_IAM", "--no-fail-on-empty-changeset", "--no-confirm-changeset"]);
    sam.args((changes == Changes::OnlyShow).then_some("--no-execute-changeset"));
    sam.args(deployment.profile.into_iter().flat_map(|profile| ["--profile", profile]));
    match deployment.bucket {
        Some(bucket) => sam.args(["--s3-bucket", bucket, "--no-resolve-s3"]),
        None => sam.arg("--resolve-s3"),
    };
    run(sam.arg("--parameter-overrides").args(&deployment.parameters), "sam deploy")
}

fn run(command: &mut Command, name: &str) -> Result<()> {
    let status = command.status().with_context(|| format!("could not run `{name}`"))?;
    ensure!(status.success(), "`{name}` failed, and says why above. It is safe to deploy again");
    Ok(())
}
