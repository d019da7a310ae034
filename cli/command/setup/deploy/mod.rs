//! `paylatch deploy`: from `paylatch.toml` to a stack that has been checked. The settings, the tools, the credentials,
//! the parameters and the bucket are checked before the long build.

mod architecture;
mod cloud;
mod code;
mod console;
mod endpoints;
mod parameters;
mod questions;
mod sam;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use paylatch_core::ports::{Host, Store};
use paylatch_core::settings::TookOver;
use paylatch_providers::{PROFILES, Profile};
use paylatch_runtime::{DynamoStore, SystemHost};

use self::architecture::Architecture;
use self::code::Code;
use self::endpoints::Endpoints;
use self::sam::{Changes, Deployment};
use super::push::{self, Others, Plan};
use super::{doctor, take_over};
use crate::account::provider_name;
use crate::layout::Layout;
use crate::output::{clean, confirm, say};
use crate::settings_file::{self, Sections};
use crate::target::{Site, Where};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The settings. The stack gets exactly the providers that have a webhook section there
    #[arg(long, default_value = "paylatch.toml", value_name = "FILE")]
    config: PathBuf,
    /// Deploy this bundle's binaries, and build nothing
    #[arg(long, value_name = "BUNDLE", conflicts_with = "architecture")]
    from: Option<PathBuf>,
    /// The functions' processor [default: the stack's, or else x86_64 unless this machine has to build for it and cannot]
    #[arg(long, value_enum)]
    architecture: Option<Architecture>,
    /// Set another parameter of the template, like AlarmEmail=ops@example.com. The rest keep their values
    #[arg(long = "parameter", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<String>,
    /// The bucket that the code is uploaded to [default: one that SAM makes]
    #[arg(long, value_name = "NAME")]
    s3_bucket: Option<String>,
    /// No other handler acts on the payments of the accounts that are new to the stack, so take them over at once
    #[arg(long)]
    no_other_handler: bool,
    /// Also run `paylatch connect` for each account that it can serve, without asking
    #[arg(long)]
    connect: bool,
    /// Only check everything, and show what would change
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

impl Args {
    fn parameter(&self, name: &str) -> Option<&str> {
        let value = self.parameters.iter().rev().find_map(|parameter| parameter.strip_prefix(name)?.strip_prefix('='));
        value.map(|value| value.trim_matches('"'))
    }
}

fn parameter(text: &str) -> Result<String> {
    let (name, value) = text.split_once('=').context("write it as NAME=VALUE")?;
    ensure!(name != "Architecture", "use --architecture");
    ensure!(name != console::PARAMETER, "the console is enabled by [console] in paylatch.toml");
    let is_a_providers = PROFILES.iter().any(|profile| name == format!("Enable{}", profile.template_name()));
    ensure!(!is_a_providers, "a provider is enabled by its sections in paylatch.toml");
    // SAM refuses an empty value unless it is quoted.
    Ok(if value.is_empty() { format!("{name}=\"\"") } else { text.to_owned() })
}

pub(crate) async fn run(mut args: Args, place: &Where) -> Result<()> {
    let stack = place.stack.as_deref().context("say which stack, with --stack NAME")?;
    check_name(stack)?;
    let sections = settings_file::read_checked(&args.config)?;
    ensure!(
        push::accounts_of(&sections).next().is_some(),
        "{} has no provider's webhook section",
        args.config.display()
    );
    let code = Code::find(args.from.as_deref())?;
    let site = place.site(stack).await?;
    let deployed = site.layout().await.context("AWS cannot be reached with your credentials")?;
    let architecture = code.architecture(args.architecture, deployed.as_ref().map(|it| it.architecture.as_str()))?;
    parameters::check(&args.parameters, &code.template(architecture))?;
    let has_failed_before = cloud::is_left_by_failed_create(&site, stack).await?;
    if let Some(bucket) = &args.s3_bucket {
        cloud::check_bucket(&site, bucket).await?;
    }
    check_domain(&args, &site, deployed.as_ref())?;
    check_destination(&sections, &args, deployed.as_ref())?;
    check_table(&args, &site, deployed.as_ref()).await?;
    push::check_takeovers(&sections, &site.parameters).await?;

    let taken_over = questions::accounts_to_take_over(&args, &sections, &site.parameters).await?;
    let alarm_email = questions::alarm_email(&args, &site, deployed.as_ref()).await?;
    args.parameters.extend(alarm_email);

    let verb = if deployed.is_some() { "update" } else { "create" };
    say(format!("This will {verb} the stack {stack} in {}, on {}.\n", site.region(), architecture.name()))?;
    if has_failed_before {
        say("An earlier create failed, and left a stack of this name that holds nothing. That is deleted first.")?;
    }
    if deployed.as_ref().is_some_and(|layout| layout.architecture != architecture.name()) {
        say("It may be on another architecture now. Both work, and --architecture chooses.")?;
    }
    print_providers(&sections, deployed.as_ref())?;
    console::print_change(&sections, deployed.as_ref())?;
    args.parameters.iter().try_for_each(|parameter| say(clean(&format!("Parameter: {parameter}"))))?;
    let plan = Plan::new(&sections, &site.parameters, Others::Keep).await?;
    plan.print()?;
    plan.warn_of_takeover();
    taken_over
        .iter()
        .try_for_each(|account| say(format!("{account} has no other handler, so it is taken over now.")))?;
    if args.dry_run {
        return say("Nothing was changed.");
    }
    confirm("Go on?", args.yes)?;
    if !taken_over.is_empty() {
        take_over::write(&args.config, &taken_over, TookOver::At(SystemHost.now().whole_second()))?;
    }
    let sections = settings_file::read_checked(&args.config)?;
    let plan = Plan::new(&sections, &site.parameters, Others::Keep).await?;
    let mut endpoints = Endpoints::needing_work(&args, &sections, &site.parameters).await?;

    let template = code.build(architecture, &console::switch(&sections))?;
    let deployment = Deployment {
        stack,
        region: site.region(),
        profile: place.profile.as_deref(),
        bucket: args.s3_bucket.as_deref(),
        parameters: own_parameters(&sections, architecture).chain(args.parameters.iter().cloned()).collect(),
    };
    if has_failed_before {
        cloud::clear_failed_create(&site, stack).await?;
    }
    // A new stack has nothing to lose.
    if deployed.is_some() && !args.yes {
        sam::deploy(&template, &deployment, Changes::OnlyShow)?;
        confirm("Make these changes?", args.yes)?;
    }
    sam::deploy(&template, &deployment, Changes::Execute)?;

    // The settings come after the functions, since earlier ones may not know their keys.
    let target = place.connect().await?;
    plan.carry_out(&target).await?;
    // A target remembers the settings that it has read, so each step that follows a write gets a new one.
    endpoints.offer(&args, &sections, &place.connect().await?).await?;

    say("\nThe settings are pushed. Checking the stack, which may take a minute to start.\n")?;
    let checked = doctor::run_when_started(&place.connect().await?).await;
    console::print_addresses(&target.layout)?;
    endpoints.conclude(&sections, &target)?;
    checked.context("the stack is deployed, and is not ready")
}

fn is_enabled(profile: &Profile, sections: &Sections) -> bool {
    push::accounts_of(sections).any(|account| provider_name(account) == profile.provider.name())
}

fn own_parameters(sections: &Sections, architecture: Architecture) -> impl Iterator<Item = String> {
    let switch = |profile: &Profile| format!("Enable{}={}", profile.template_name(), is_enabled(profile, sections));
    PROFILES.iter().map(switch).chain([console::switch(sections), format!("Architecture={}", architecture.name())])
}

fn check_name(stack: &str) -> Result<()> {
    let starts_well = stack.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_plain = stack.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    ensure!(starts_well && is_plain, "a stack's name starts with a letter, and has only letters, digits and hyphens");
    Ok(())
}

/// A stack that exists may have its certificate already.
fn check_domain(args: &Args, site: &Site, deployed: Option<&Layout>) -> Result<()> {
    let given = |name: &str| args.parameter(name).filter(|value| !value.is_empty());
    match given("CertificateArn") {
        Some(arn) => {
            let is_here = arn.split(':').nth(3) == Some(site.region());
            ensure!(is_here, "CertificateArn must be a certificate in {}", site.region());
        }
        None => ensure!(deployed.is_some() || given("DomainName").is_none(), "DomainName needs a CertificateArn"),
    }
    Ok(())
}

/// Effects that have no destination, or two, wait for ever.
fn check_destination(sections: &Sections, args: &Args, deployed: Option<&Layout>) -> Result<()> {
    let will_have = |name: &str, present: Option<&String>| {
        args.parameter(name).map_or(present.is_some_and(|it| !it.is_empty()), |value| value == "true")
    };
    let destinations = [
        push::has_shop_url(sections),
        will_have("EnableEventBridge", deployed.map(|layout| &layout.event_bus)),
        will_have("EnableEffectQueue", deployed.map(|layout| &layout.effect_queue_url)),
    ];
    ensure!(
        destinations.into_iter().filter(|is_set| *is_set).count() == 1,
        "effects need exactly one destination: effects.url, or --parameter EnableEventBridge=true or EnableEffectQueue=true"
    );
    Ok(())
}

/// A stack on a table that knows nothing would tell the shop of every payment since the takeover again.
async fn check_table(args: &Args, site: &Site, deployed: Option<&Layout>) -> Result<()> {
    let Some(table) = args.parameter("ExistingTable") else { return Ok(()) };
    if table.is_empty() {
        ensure!(
            deployed.is_none(),
            "without ExistingTable the stack may get an empty table, and tell your shop everything again"
        );
        return Ok(());
    }
    let first_page = DynamoStore::new(&site.aws, table).scan("", None).await;
    let (items, _) = first_page.with_context(|| format!("the table {table} cannot be read"))?;
    ensure!(!items.is_empty(), "the table {table} is empty, so your shop would be told everything again");
    Ok(())
}

fn print_providers(sections: &Sections, deployed: Option<&Layout>) -> Result<()> {
    for profile in PROFILES {
        let was_enabled = deployed.is_some_and(|layout| layout.has_provider(profile.provider.name()));
        match (was_enabled, is_enabled(profile, sections)) {
            (false, true) => say(format!("{} is switched on.", profile.title))?,
            (true, false) => say(format!("{} is SWITCHED OFF. Its webhooks will get 404.", profile.title))?,
            _ => {}
        }
    }
    Ok(())
}
