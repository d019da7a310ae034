//! Stripe shows an endpoint's secret once, in the answer to its creation. So the endpoint's metadata has the last
//! characters of that secret, which tells a later run whether the stack has it.

use anyhow::{Result, ensure};
use http::Method;
use paylatch_providers::Stripe;
use serde_json::Value;

use super::api::{Api, path_of, rows, text};
use super::{Link, Outcome};

const ENDPOINTS: &str = "/v1/webhook_endpoints";
const MARK_FIELD: &str = "metadata[paylatch_secret_ends]";
const MARK_CHARS: usize = 4;
/// No secret ends like this.
const NOT_STORED: &str = "(not stored)";

/// Whose events an endpoint gets. None gets both.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    OwnAccount,
    ConnectedAccounts,
}

impl Source {
    fn of(endpoint: &Value) -> Self {
        if endpoint["application"].is_null() { Self::OwnAccount } else { Self::ConnectedAccounts }
    }
}

pub(super) async fn connect(link: &mut Link<'_>) -> Result<Outcome> {
    let (mode, other_mode) = if link.is_live() { ("live", "_test_") } else { ("test", "_live_") };
    ensure!(!link.key.contains(other_mode), "the account is in {mode} mode, and the key is not");
    let api = link.api(Stripe::API_URL, vec![("authorization", format!("Bearer {}", link.key))])?;
    // An account has at most 16.
    let list = api.call(Method::GET, &format!("{ENDPOINTS}?limit=100")).await?;
    let ours = rows(&list, "data")?.iter().filter(|endpoint| endpoint["url"] == link.url);
    // This is judged before any secret is added, which would pass for that of an endpoint with no mark.
    let (usable, unusable): (Vec<&Value>, Vec<&Value>) = ours.partition(|endpoint| has_secret_of(link, endpoint));

    let mut sources = vec![Source::OwnAccount];
    sources.extend((link.settings["connect"] == true).then_some(Source::ConnectedAccounts));
    let mut outcome = Outcome::Updated;
    for source in sources {
        if let Some(endpoint) = usable.iter().find(|endpoint| Source::of(endpoint) == source) {
            api.post_form(&path_of(ENDPOINTS, endpoint)?, &with_events(link, &[("disabled", "false")])).await?;
        } else {
            create(&api, link, source).await?;
            outcome = outcome.max(Outcome::Created);
        }
        for endpoint in unusable.iter().filter(|endpoint| Source::of(endpoint) == source) {
            api.call(Method::DELETE, &path_of(ENDPOINTS, endpoint)?).await?;
            outcome = Outcome::Replaced;
        }
    }
    Ok(outcome)
}

/// Of an endpoint that a person made, or whose secret a person keeps in the file, we can only take their word.
fn has_secret_of(link: &Link<'_>, endpoint: &Value) -> bool {
    let mark = endpoint["metadata"]["paylatch_secret_ends"].as_str().unwrap_or_default();
    link.secrets.are_in_file || link.secrets.all().iter().any(|secret| secret.ends_with(mark))
}

async fn create(api: &Api, link: &mut Link<'_>, source: Source) -> Result<()> {
    link.secrets.check_room()?;
    let fields = [
        ("url", link.url.as_str()),
        ("description", "Paylatch"),
        ("api_version", Stripe::API_VERSION),
        ("connect", if source == Source::ConnectedAccounts { "true" } else { "false" }),
        (MARK_FIELD, NOT_STORED),
    ];
    let endpoint = api.post_form(ENDPOINTS, &with_events(link, &fields)).await?;
    let secret = text(&endpoint, "secret")?;
    link.secrets.add(secret).await?;
    let mark: String = secret.chars().skip(secret.chars().count().saturating_sub(MARK_CHARS)).collect();
    api.post_form(&path_of(ENDPOINTS, &endpoint)?, &[(MARK_FIELD, mark.as_str())]).await?;
    Ok(())
}

fn with_events<'a>(link: &Link<'_>, fields: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    let mut all = fields.to_vec();
    for event in link.events() {
        all.push(("enabled_events[]", event));
    }
    all
}
