//! What a description must not do, however well it is formed. Each rule is a way to lose money or leak a secret.

use std::collections::BTreeMap;

use paylatch_core::settings::secure_url;

use super::format::{
    ApiAuth, Auth, Condition, Dedupe, Description, Each, EventRule, Field, List, Listing, Paging, PagingBy, Pointer,
    RowsAre, Says, Scheme, Source, Statuses, Template,
};

const SIGNED_VARIABLES: &[&str] = &["body", "crc32", "secret", "timestamp", "url"];
const LIST_VARIABLES: &[&str] = &["since", "until", "since_unix", "until_unix", "since_date", "until_date"];

/// The key, and what is wrong with it.
pub(super) type Fault = (String, String);
type Checked = Result<(), Fault>;

/// How much of a webhook's body its authentication vouches for, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Proof {
    /// Only the fields that are signed. Whoever has seen one request can change the rest.
    Fields,
    /// The body, by a checksum that a forger can match, or by a key that signs for other merchants too.
    Weak,
    /// It came from a holder of the secret.
    Sender,
    /// An HMAC of all of it.
    Signature,
}

impl Auth {
    fn proof(&self) -> Proof {
        let signs = |variable| self.signs.as_ref().is_some_and(|signs| signs.has(variable));
        match self.scheme {
            Scheme::Token | Scheme::Basic => Proof::Sender,
            Scheme::HmacSha1 | Scheme::HmacSha256 | Scheme::HmacSha512 if signs("body") => Proof::Signature,
            _ if signs("body") && signs("secret") => Proof::Sender,
            _ if signs("body") || signs("crc32") => Proof::Weak,
            _ => Proof::Fields,
        }
    }

    /// Whether the value at that place is the provider's own, as far as `needed` asks.
    fn vouches_for(&self, pointer: &Pointer, needed: Proof) -> bool {
        let is_signed = self.signs.iter().flat_map(Template::pointers).any(|signed| signed == pointer);
        let is_a_credential = matches!(self.scheme, Scheme::Token | Scheme::Basic);
        is_signed || is_a_credential || (pointer.source == Source::Here && self.proof() >= needed)
    }
}

impl EventRule {
    /// Whether it takes every event of one of the later rule's types that the later rule would fit.
    fn shadows(&self, later: &Self) -> bool {
        let has_type = later.types.iter().any(|later| self.types.iter().any(|own| own.covers(later)));
        let is_implied = |table: &BTreeMap<_, _>| {
            self.when.iter().any(|own| own.iter().all(|(pointer, tests)| table.get(pointer) == Some(tests)))
        };
        has_type && (self.when.is_empty() || (!later.when.is_empty() && later.when.iter().all(is_implied)))
    }
}

impl Description {
    /// That of its weakest way to authenticate, since a forger would choose that one.
    pub(super) fn proof(&self) -> Proof {
        self.webhook.auth.iter().map(Auth::proof).min().unwrap_or(Proof::Fields)
    }

    fn vouches_for(&self, pointer: &Pointer, needed: Proof) -> bool {
        self.webhook.auth.iter().all(|auth| auth.vouches_for(pointer, needed))
    }

    /// Whether its webhooks alone may move money.
    pub(super) fn can_be_trusted(&self) -> bool {
        let mut read = self.webhook.pointers().chain(self.events.iter().flat_map(EventRule::pointers));
        self.proof() == Proof::Signature && read.all(|pointer| self.vouches_for(pointer, Proof::Signature))
    }

    /// Checks the tables that a receiver is given.
    pub(super) fn check_receiving(&self) -> Checked {
        let webhook = &self.webhook;
        need(!webhook.auth.is_empty(), "webhook.auth", "is missing: without it, anybody could send a webhook")?;
        for (place, auth) in webhook.auth.iter().enumerate() {
            within(format!("webhook.auth[{place}]"), check_auth(auth))?;
        }
        let is_a_time =
            |zone: &String| format!("2000-01-01T00:00:00{zone}").parse::<paylatch_core::Timestamp>().is_ok();
        need(self.time_zone.iter().all(is_a_time), "time_zone", "must be an offset, like -03:00")?;
        need(self.decimals.values().all(|decimals| *decimals <= 18), "decimals", "must each be at most 18")?;
        let is_a_failure = |status: &u16| (400..600).contains(status);
        need(webhook.retry_status.iter().all(is_a_failure), "webhook.retry_status", "must be from 400 to 599")?;
        check_condition("webhook.test_when", &webhook.test_when, &[])?;
        need(!webhook.event.is_empty(), "webhook.event", "must say where the event's type is")?;
        need(!webhook.dedupe.is_empty(), "webhook.dedupe", "must not be empty")?;
        within("webhook", self.check_dedupe(&webhook.dedupe))?;
        within("webhook", self.check_no_credential(webhook.pointers()))?;
        need(!self.events.is_empty(), "events", "must have a rule")?;
        for (place, rule) in self.events.iter().enumerate() {
            within(format!("events[{place}]"), self.check_rule(rule))?;
            if let Some(earlier) = self.events[..place].iter().position(|earlier| earlier.shadows(rule)) {
                let problem =
                    format!("has a type that never reaches it, since events[{earlier}] fits first: move it up");
                return need(false, &format!("events[{place}].types"), &problem);
            }
        }
        Ok(())
    }

    /// A replay with a changed field could take the place of an event that is still to come.
    fn check_dedupe(&self, dedupe: &[Dedupe]) -> Checked {
        let is_safe = |part: &Dedupe| match part {
            Dedupe::Never => true,
            Dedupe::Body => self.proof() > Proof::Fields,
            Dedupe::On(pointer) => self.vouches_for(pointer, Proof::Weak),
        };
        let are_pointers = dedupe.iter().all(|part| matches!(part, Dedupe::On(_)));
        need(are_pointers || dedupe.len() == 1, "dedupe", r#"must be "body", "never", or pointers alone"#)?;
        need(dedupe.iter().all(is_safe), "dedupe", r#"names something that is not signed: use "never""#)
    }

    /// What a rule reads outside the body is stored with the notification.
    fn check_no_credential<'a>(&self, mut read: impl Iterator<Item = &'a Pointer>) -> Checked {
        let is_a_credential = |pointer: &Pointer| {
            let is_authorization = pointer.source == Source::Header && pointer.path == "authorization";
            is_authorization || self.webhook.auth.iter().any(|auth| auth.signs.is_none() && auth.from == *pointer)
        };
        need(!read.any(is_a_credential), "", "reads the header or the parameter that holds the secret")
    }

    fn check_rule(&self, rule: &EventRule) -> Checked {
        need(!rule.types.is_empty(), "types", "is missing")?;
        self.check_dedupe(&rule.dedupe)?;
        self.check_no_credential(rule.pointers())?;
        check_condition("when", &rule.when, &[])?;
        check_condition("reusable_when", &rule.reusable_when, &[])?;
        if rule.ignore.is_some() {
            return need(rule.says.is_none(), "says", "cannot stand beside ignore");
        }
        let has_payment_id = !rule.payment_id(&self.webhook).is_empty() || rule.find.is_some();
        need(has_payment_id, "payment_id", "is missing, here and in [webhook]")?;
        need(rule.amount.is_empty() || !rule.currency.is_empty(), "currency", "is missing, and the amount needs it")?;
        check_single("amount", &rule.amount)?;
        let is_true = |pointer| self.vouches_for(pointer, Proof::Sender);
        need(rule.reference.pointers().all(is_true), "reference", "is not signed, so read it in [payment] instead")?;
        need(rule.reusable_when.pointers().all(is_true), "reusable_when", "is not signed")?;
        rule.find.iter().try_for_each(|find| check_path("find.path", &find.path, &[]))
    }

    /// Checks the rest.
    pub(super) fn check_reconciling(&self) -> Checked {
        let (Some(api), Some(payment)) = (&self.api, &self.payment) else { return self.check_without_api() };
        secure_url(&api.base_url).map_err(|problem| ("api.base_url".to_owned(), problem.to_owned()))?;
        let takes_a_name = matches!(api.auth, ApiAuth::Header | ApiAuth::Query);
        need(takes_a_name == api.auth_name.is_some(), "api.auth_name", r#"goes with auth = "header" or "query""#)?;
        need((api.auth == ApiAuth::Oauth) == api.token_url.is_some(), "api.token_url", r#"goes with auth = "oauth""#)?;

        if let Some(url) = api.token_url.as_ref().filter(|url| !url.starts_with('/')) {
            secure_url(url).map_err(|problem| ("api.token_url".to_owned(), problem.to_owned()))?;
        }
        api.branches.iter().try_for_each(|branches| check_path("api.branches.path", &branches.path, &[]))?;
        check_condition("api.not_found_when", &api.not_found_when, &[])?;
        check_condition("api.fails_when", &api.fails_when, &[])?;

        check_condition("payment.test_when", &payment.test_when, &[])?;
        check_condition("payment.no_sale_when", &payment.no_sale_when, &[])?;
        check_statuses("payment.status", &payment.status)?;
        for (name, field) in payment.fields() {
            let is_in_the_reply = field.pointers().all(|pointer| pointer.source == Source::Here);
            need(is_in_the_reply, &format!("payment.{name}"), "must be in the reply, like /data/id")?;
        }
        check_single("payment.id", &payment.id)?;
        check_single("payment.amount", &payment.amount)?;
        check_single("payment.captured", &payment.captured)?;
        check_path("payment.path", &payment.path, &["id"])?;
        need(payment.path.has("id"), "payment.path", "must have {id}, where the payment's id goes")?;
        check_present("payment", [("id", &payment.id), ("amount", &payment.amount), ("currency", &payment.currency)])?;
        payment.order.iter().try_for_each(|order| check_path("payment.order.path", &order.path, &["id"]))?;
        check_condition("payment.renewal_when", &payment.renewal_when, &[])?;
        self.check_subscription()?;
        self.check_refunds()?;
        self.check_disputes()?;
        for (place, list) in self.lists.iter().enumerate() {
            within(format!("lists[{place}]"), self.check_list(list))?;
        }
        Ok(())
    }

    fn check_without_api(&self) -> Checked {
        need(self.payment.is_none(), "api", "is missing, and [payment] needs it")?;
        let uses_api =
            self.api.is_some() || self.refunds.is_some() || self.disputes.is_some() || !self.lists.is_empty();
        need(!uses_api, "payment", "is missing")?;
        need(
            self.can_be_trusted(),
            "payment",
            "is missing. Only an HMAC of the whole body may move money without a lookup",
        )?;
        for (place, rule) in self.events.iter().enumerate().filter(|(_, rule)| rule.ignore.is_none()) {
            let has_its_figures = match rule.says {
                None | Some(Says::DisputeChanged | Says::Subscription | Says::Invoice) => false,
                Some(Says::Paid) => !rule.amount.is_empty(),
                Some(Says::Refund | Says::RefundFailed) => !rule.amount.is_empty() && !rule.id.is_empty(),
                Some(_) => true,
            };
            let problem = "has no lookup to ask, so it needs `says`, with the amount of any money and a refund's id";
            need(has_its_figures, &format!("events[{place}]"), problem)?;
        }
        Ok(())
    }

    fn check_subscription(&self) -> Checked {
        let Some(subscription) = &self.subscription else {
            let is_needed = self.events.iter().any(|rule| rule.says == Some(Says::Subscription))
                || self.lists.iter().any(|list| list.of == RowsAre::Subscriptions);
            return need(!is_needed, "subscription", "is missing, and a rule or a list is about subscriptions");
        };
        check_path("subscription.path", &subscription.path, &["id", "customer"])?;
        need(subscription.path.has("id"), "subscription.path", "must have {id}, where the subscription's id goes")?;
        check_condition("subscription.test_when", &subscription.test_when, &[])?;
        check_statuses("subscription.status", &subscription.status)
    }

    fn check_refunds(&self) -> Checked {
        let Some(refunds) = &self.refunds else { return Ok(()) };
        let has_rows = refunds.list.is_some() || refunds.each.is_some();
        let has_a_figure = has_rows || !refunds.total.is_empty() || !refunds.whole_when.is_empty();
        need(has_a_figure || !refunds.unstated_when.is_empty(), "refunds", "needs total, list or each")?;
        check_single("refunds.total", &refunds.total)?;
        check_condition("refunds.whole_when", &refunds.whole_when, &[])?;
        check_condition("refunds.unstated_when", &refunds.unstated_when, &[])?;
        if has_rows {
            check_present("refunds", [("amount", &refunds.amount)])?;
            check_statuses("refunds.status", &refunds.status)?;
        }
        within("refunds", check_records(refunds.list.as_ref(), refunds.each.as_ref(), &refunds.only))
    }

    fn check_disputes(&self) -> Checked {
        let Some(disputes) = &self.disputes else { return Ok(()) };
        need(disputes.list.is_some() || disputes.each.is_some(), "disputes", "needs list or each")?;
        check_statuses("disputes.status", &disputes.status)?;
        let announces_refunds =
            self.events.iter().any(|rule| rule.says == Some(Says::Refund) && !rule.amount.is_empty());
        let problem = "needs a rule that says \"refund\" with its amount, to tell a refund from a won dispute's money";
        need(!disputes.shows_as_refund || announces_refunds, "disputes.shows_as_refund", problem)?;
        // The id came in a webhook, which may have named another payment beside it.
        let names_both = |rule: &EventRule| {
            rule.says.is_some_and(Says::is_of_a_dispute) && !rule.payment_id(&self.webhook).is_empty()
        };
        let needs_check = disputes.each.is_some() && self.events.iter().any(names_both);
        let problem = "is missing: it has to check that a dispute that is fetched by its id is this payment's";
        need(!needs_check || !disputes.only.is_empty(), "disputes.only", problem)?;
        within("disputes", check_records(disputes.list.as_ref(), disputes.each.as_ref(), &disputes.only))
    }

    fn check_list(&self, list: &List) -> Checked {
        check_path("path", &list.path, LIST_VARIABLES)?;
        need(list.path.pointers().next().is_none(), "path", "can hold no pointer")?;
        within("paging", check_paging(&list.paging))?;
        list.find.iter().try_for_each(|find| check_path("find.path", &find.path, &[]))?;
        let has_period = list.path.variables().next().is_some();
        need(
            has_period || !list.time.is_empty(),
            "time",
            "is missing, and the path has no {since} to narrow the list",
        )?;
        need(!list.newest_first || !list.time.is_empty(), "time", "is missing, and newest_first needs it")?;
        match list.of {
            RowsAre::Payments => Ok(()),
            RowsAre::Subscriptions => need(!list.payment_id.is_empty(), "payment_id", "is missing"),
            RowsAre::Refunds | RowsAre::Disputes if list.payment_id.is_empty() && list.find.is_none() => {
                need(false, "payment_id", "is missing")
            }
            RowsAre::Refunds => need(self.refunds.is_some(), "of", "needs [refunds]"),
            RowsAre::Disputes => need(self.disputes.is_some(), "of", "needs [disputes]"),
            RowsAre::Events => {
                let has_ids = self.webhook.dedupe.iter().all(|part| matches!(part, Dedupe::On(_)));
                need(has_ids, "of", "needs events that have ids, in webhook.dedupe")
            }
        }
    }
}

fn check_auth(auth: &Auth) -> Checked {
    if matches!(auth.scheme, Scheme::Token | Scheme::Basic) {
        need(
            auth.signs.is_none() && auth.timestamp.is_none(),
            "scheme",
            "signs nothing, so it takes no signs or timestamp",
        )?;
        // The body is stored, and a secret must not be.
        return need(
            matches!(auth.from.source, Source::Header | Source::Query),
            "from",
            "must be a header or in the query",
        );
    }
    let Some(signs) = &auth.signs else { return need(false, "signs", "is missing") };
    check_variables("signs", signs, SIGNED_VARIABLES)?;
    need(auth.encoding.is_some(), "encoding", r#"is missing: it is "hex" or "base64""#)?;
    let is_a_plain_hash = matches!(auth.scheme, Scheme::Sha1 | Scheme::Sha256 | Scheme::Sha512);
    need(
        !is_a_plain_hash || signs.has("secret"),
        "signs",
        "must have {secret}: without it, anybody can make the hash",
    )?;
    let has_content = signs.has("body") || signs.has("crc32") || signs.pointers().next().is_some();
    need(has_content, "signs", "must have {body}, or fields of the request")?;
    need(signs.has("timestamp") == auth.timestamp.is_some(), "timestamp", "goes with {timestamp} in signs")?;
    need(auth.tolerance_seconds.is_none() || auth.timestamp.is_some(), "tolerance_seconds", "needs a timestamp")?;

    let Some(certificate) = &auth.certificate else { return Ok(()) };
    need(auth.scheme == Scheme::RsaSha256, "certificate", "goes with the scheme rsa-sha256")?;
    let is_a_folder = |url: &String| secure_url(url).is_ok_and(|it| it.query().is_none()) && url.ends_with('/');
    let are_folders = !certificate.under.is_empty() && certificate.under.iter().all(is_a_folder);
    need(are_folders, "certificate.under", "must be https URLs that end with /")?;
    need(certificate.domain.trim_matches('.').contains('.'), "certificate.domain", "must be the provider's own domain")
}

fn check_records(list: Option<&Listing>, each: Option<&Each>, only: &Condition) -> Checked {
    check_condition("only", only, &["id"])?;
    if let Some(list) = list {
        check_condition("list.when", &list.when, &[])?;
        let problem = "is missing: a provider may pass over a filter in the query, and then list other payments' rows";
        need(list.path.as_ref().is_none_or(Template::has_place_before_query) || !only.is_empty(), "only", problem)?;
        list.path.iter().try_for_each(|path| check_path("list.path", path, &["id"]))?;
        list.paging.iter().try_for_each(|paging| within("list.paging", check_paging(paging)))?;
    }
    let Some(each) = each else { return Ok(()) };
    check_path("each.path", &each.path, &["id", "each"])?;
    need(each.path.has("each"), "each.path", "must have {each}, where the id goes")
}

fn check_paging(paging: &Paging) -> Checked {
    need(paging.by == PagingBy::Url || paging.parameter.is_some(), "parameter", "is missing")?;
    check_condition("more_when", &paging.more_when, &[])?;
    let counts = matches!(paging.by, PagingBy::Page | PagingBy::Offset);
    need(counts || !paging.next.is_empty(), "next", "is missing")
}

/// After the base URL, anything but a slash could go on with its host.
fn check_path(key: &str, path: &Template, variables: &[&str]) -> Checked {
    need(path.start().starts_with('/'), key, "must start with /")?;
    check_variables(key, path, variables)
}

fn check_condition(key: &str, condition: &Condition, variables: &[&str]) -> Checked {
    need(condition.iter().all(|table| !table.is_empty()), key, "has an empty table, which would always hold")?;
    condition.templates().try_for_each(|template| check_variables(key, template, variables))
}

fn check_statuses<S: Ord>(key: &str, statuses: &Statuses<S>) -> Checked {
    need(!statuses.0.is_empty(), key, "is missing")?;
    statuses.0.values().try_for_each(|condition| check_condition(key, condition, &[]))
}

fn check_variables(key: &str, template: &Template, known: &[&str]) -> Checked {
    let names: String = known.iter().map(|name| format!("{{{name}}} or ")).collect();
    let problem = format!("has an unknown name in braces. Here they can hold {names}a pointer like {{/id}}");
    need(template.variables().all(|name| known.contains(&name)), key, &problem)
}

fn check_single(key: &str, field: &Field) -> Checked {
    need(!field.pointers().any(Pointer::has_wildcard), key, "is one value, so its pointer cannot have a *")
}

fn check_present<const N: usize>(table: &str, fields: [(&str, &Field); N]) -> Checked {
    fields.iter().try_for_each(|(key, field)| need(!field.is_empty(), &format!("{table}.{key}"), "is missing"))
}

fn need(holds: bool, key: &str, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err((key.to_owned(), problem.to_owned())) }
}

fn within(table: impl Into<String>, checked: Checked) -> Checked {
    checked.map_err(|(key, problem)| (format!("{}.{key}", table.into()).trim_end_matches('.').to_owned(), problem))
}
