//! Each route, and the use case that it calls. `docs/openapi.yaml` describes the same.

use http::Method;
use paylatch_core::{Binding, Error, Incoming, PaymentKey, Pipeline, Reference, Timestamp};
use serde::Serialize;

use super::Problem;
use super::input::{self, Body, name};

pub(super) enum Route {
    Register(Reference),
    Order(Reference),
    Orders,
    Bind(Reference, PaymentKey),
    List,
    Payment(PaymentKey),
    Sync(PaymentKey),
    Act(PaymentKey, Action),
    Skip(PaymentKey),
}

pub(super) enum Action {
    Retry,
    Release,
    Dismiss,
    Undismiss,
}

impl Route {
    pub(super) fn find(method: &Method, path: &str, query: &str) -> Result<Self, Problem> {
        let segments: Vec<_> = path.split('/').skip(1).collect();
        // A stage may come first, and may itself be called v1.
        let ([_, "v1", rest @ ..] | ["v1", rest @ ..]) = segments.as_slice() else { return Err(Problem::NoRoute) };
        let key = |provider: &str, id| Ok::<_, Problem>(PaymentKey::new(provider, name("payment_id", id, query)?));
        let only = |allowed| if method == allowed { Ok(()) } else { Err(Problem::WrongMethod(allowed)) };
        Ok(match *rest {
            ["orders"] => only("GET").map(|()| Self::Orders)?,
            ["orders", reference] => match *method {
                Method::PUT => Self::Register(input::new_reference(reference, query)?),
                Method::GET => Self::Order(name("reference", reference, query)?),
                _ => return Err(Problem::WrongMethod("GET, PUT")),
            },
            ["orders", reference, "payments", provider, id] => {
                only("PUT")?;
                Self::Bind(input::new_reference(reference, query)?, key(provider, id)?)
            }
            ["payments"] => only("GET").map(|()| Self::List)?,
            ["payments", provider, id] => Self::Payment(only("GET").and_then(|()| key(provider, id))?),
            ["payments", provider, id, action] => {
                let key = || only("POST").and_then(|()| key(provider, id));
                match action {
                    "sync" => Self::Sync(key()?),
                    "retry" => Self::Act(key()?, Action::Retry),
                    "release" => Self::Act(key()?, Action::Release),
                    "dismiss" => Self::Act(key()?, Action::Dismiss),
                    "undismiss" => Self::Act(key()?, Action::Undismiss),
                    "skip" => Self::Skip(key()?),
                    _ => return Err(Problem::NoRoute),
                }
            }
            _ => return Err(Problem::NoRoute),
        })
    }

    pub(super) async fn run(self, pipeline: &Pipeline, request: &Incoming) -> Result<String, Problem> {
        match self {
            Self::Register(reference) => register(pipeline, &reference, &request.body).await,
            Self::Order(reference) => json(pipeline.order(&reference).await),
            Self::Orders => {
                let (filter, cursor, limit) = input::listing(&request.query, &["since", "until"])?;
                let period = filter.since.unwrap_or(Timestamp::MIN)..filter.until.unwrap_or(Timestamp::MAX);
                if period.is_empty() {
                    return Err(Problem::malformed("until", "must be later than since"));
                }
                json(pipeline.sales(&period, cursor, limit).await)
            }
            Self::Bind(reference, key) => bind(pipeline, reference, &key, &request.body).await,
            Self::List => {
                let filters = ["held", "ignored", "provider", "status", "reason", "since", "until"];
                let (filter, cursor, limit) = input::listing(&request.query, &filters)?;
                json(pipeline.list(&filter, cursor, limit).await)
            }
            Self::Payment(key) => json(pipeline.payment(&key).await),
            Self::Sync(key) => json(pipeline.sync(&key).await),
            Self::Act(key, action) => {
                let fields = ["by", "note", "hold", "fulfil"];
                let body =
                    Body::parse(&request.body, &fields[..if matches!(action, Action::Release) { 4 } else { 3 }])?;
                let operator = body.operator()?;
                json(match action {
                    Action::Retry => pipeline.retry(&key, &operator).await,
                    Action::Release => pipeline.release(&key, &operator).await,
                    Action::Dismiss => pipeline.dismiss(&key, &operator).await,
                    Action::Undismiss => pipeline.undismiss(&key, &operator).await,
                })
            }
            Self::Skip(key) => {
                let body = Body::parse(&request.body, &["by", "note", "effect"])?;
                let operator = body.operator()?;
                let effect: String = body.word("effect")?.ok_or_else(|| Problem::malformed("effect", "is missing"))?;
                json(pipeline.skip(&key, &effect, &operator).await)
            }
        }
    }
}

async fn register(pipeline: &Pipeline, reference: &Reference, body: &[u8]) -> Result<String, Problem> {
    let body = Body::parse(body, &["amount", "currency", "partial"])?;
    let terms = body.terms(None)?.ok_or_else(|| Problem::malformed("amount", "is missing"))?;
    json(pipeline.register(reference, &terms, body.flag("partial")?).await)
}

async fn bind(pipeline: &Pipeline, reference: Reference, key: &PaymentKey, body: &[u8]) -> Result<String, Problem> {
    let body = Body::parse(body, &["amount", "currency", "kind", "partial"])?;
    let mut binding = Binding::new(reference);
    binding.terms = match body.terms(None) {
        // A share's amount is in its order's currency.
        Err(Problem::Malformed(field, _)) if field == "currency" => match pipeline.order(&binding.reference).await {
            Err(Error::NotFound(_)) => body.terms(None)?,
            order => body.terms(order?.currency)?,
        },
        terms => terms?,
    };
    binding.partial = body.flag("partial")?;
    json(pipeline.bind(key, body.word("kind")?.unwrap_or_default(), &binding).await)
}

fn json(outcome: Result<impl Serialize, Error>) -> Result<String, Problem> {
    Ok(serde_json::to_string(&outcome?).expect("every map in a view has text keys"))
}
