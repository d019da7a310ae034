//! The files in `events/`. They come from fixed seeds and times, so a test can hold the folder to this code.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use fastrand::Rng;
use paylatch_core::ports::Message;
use paylatch_core::{Incoming, Receiver, Timestamp};
use paylatch_providers::Profile;
use paylatch_sandbox::{Event, Form, Payment, Provider, Script, ScriptedPayment, gateway_event};
use serde_json::{Value, json};

use crate::account::{script_of, scripts};
use crate::in_memory;
use crate::local::{Booked, Running, wrong_secret};

/// 2026-09-07T12:05:00Z.
const SENT_MS: u64 = 1_788_782_700_000;
const DEV_URL: &str = "http://127.0.0.1:8787";

struct Entry {
    payment: Payment,
    event: Event,
}

/// One payment for each event of each provider, brought as far as that event.
fn catalogue() -> Result<Vec<Entry>> {
    let of_each =
        Provider::ALL.into_iter().flat_map(|provider| provider.events().iter().map(move |named| (provider, named)));
    let entry = |(provider, named): (Provider, &paylatch_sandbox::Named)| {
        let mut payment = Payment::for_event(provider, named, &mut seeded(provider.name(), named.name));
        let event = payment.reach(named.name, None, SENT_MS)?;
        Ok(Entry { payment, event })
    };
    of_each.map(entry).collect()
}

/// The same for a provider that is imitated by a script.
fn scripted_payment(script: &Script, event: &str) -> Result<ScriptedPayment> {
    Ok(script.reach(&mut script.new_payment(&mut seeded(script.name(), event)), event, SENT_MS)?)
}

/// The payments that the files are about.
pub fn payments() -> Result<Vec<Booked>> {
    let mut payments: Vec<_> = catalogue()?.into_iter().map(|entry| Booked::Imitated(entry.payment)).collect();
    for script in scripts() {
        for event in script.events() {
            payments.push(Booked::Scripted(scripted_payment(script, &event.name)?));
        }
    }
    Ok(payments)
}

/// The event by which a provider first says "paid".
pub fn paid_event(provider: Provider) -> &'static str {
    match provider {
        Provider::Yoobank => "pay_in.paid",
        Provider::Hiboupay | Provider::Mercadopago => "payment.approved",
        Provider::Inyo => "pull.captured",
        Provider::Stripe => "payment_intent.succeeded",
        Provider::Adyen => "AUTHORISATION",
        Provider::Asaas => "PAYMENT_CONFIRMED",
        described => script_of(described.name()).and_then(Script::paid_event).map_or("", |event| event.name.as_str()),
    }
}

/// Seeded by name, so that adding an event changes no other file.
fn seeded(provider: &str, name: &str) -> Rng {
    Rng::with_seed(
        provider.bytes().chain(name.bytes()).fold(0, |seed: u64, byte| seed.wrapping_mul(31).wrapping_add(byte.into())),
    )
}

pub async fn write(folder: &Path) -> Result<()> {
    let save = |name: &str, text: String| save(folder, name, text);
    for script in scripts() {
        write_scripted(folder, script)?;
    }
    let mut records = Vec::new();
    for Entry { event, .. } in catalogue()? {
        let (provider, secret) = (event.provider, event.provider.secret());
        let file = |name: &str, event: &Event, secret: &str, form| {
            let rng = &mut seeded(provider.name(), &format!("delivery of {name}"));
            let request = event.request(secret, SENT_MS, rng)?;
            save_request(folder, provider.name(), name, &gateway_event(&request, SENT_MS, form, rng)).map(|()| request)
        };
        let request = file(&event.name, &event, secret, Form::V2)?;
        if event.name == paid_event(provider) {
            file("duplicate", &event, secret, Form::V2)?;
            file("base64", &event, secret, Form::V2Base64)?;
            file("payload-1.0", &event, secret, Form::V1)?;
            file("forged", &event, &wrong_secret(secret), Form::V2)?;
            file(
                "unknown-type",
                &Event::unknown(provider, &mut seeded(provider.name(), "unknown"), SENT_MS),
                secret,
                Form::V2,
            )?;
            records.extend(queued_by(provider, request).await?.into_iter().map(|message| record(provider, &message)));
        }
    }
    save("sqs-batch.json", serde_json::to_string_pretty(&json!({ "Records": records }))?)?;
    save("schedule.json", serde_json::to_string_pretty(&schedule())?)?;
    save("local.env", local().environment())
}

fn write_scripted(folder: &Path, script: &Script) -> Result<()> {
    let [(_, section), _] = script.sections("");
    let file = |name: &str, request: http::Request<Vec<u8>>, form| {
        let rng = &mut seeded(script.name(), &format!("delivery of {name}"));
        save_request(folder, script.name(), name, &gateway_event(&request, SENT_MS, form, rng))
    };
    let request = |event: &str, secret: &str| {
        anyhow::Ok(script.request(&scripted_payment(script, event)?, secret, &section, SENT_MS)?)
    };
    for event in script.events() {
        file(&event.name, request(&event.name, script.secret())?, Form::V2)?;
    }
    let paid = &script.paid_event().context("no event of the script pays")?.name;
    for (name, form) in [("duplicate", Form::V2), ("base64", Form::V2Base64), ("payload-1.0", Form::V1)] {
        file(name, request(paid, script.secret())?, form)?;
    }
    file("forged", request(paid, &wrong_secret(script.secret()))?, Form::V2)?;
    file("unknown-type", script.probe(script.secret(), &section, SENT_MS)?, Form::V2)
}

fn save_request(folder: &Path, provider: &str, name: &str, event: &Value) -> Result<()> {
    // Windows allows no colon in a file's name.
    save(folder, &format!("{provider}/{}.json", name.replace([':', '/'], "-")), serde_json::to_string_pretty(event)?)
}

fn save(folder: &Path, name: &str, text: String) -> Result<()> {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
    std::fs::write(&path, text + "\n").with_context(|| format!("could not write {}", path.display()))
}

fn local() -> Running {
    Running { url: DEV_URL.to_owned(), ..Running::default() }
}

/// The messages that the real receiver sends for a request.
async fn queued_by(provider: Provider, request: http::Request<Vec<u8>>) -> Result<Vec<Message>> {
    let (ports, queue) = in_memory::ports(Arc::new(local().sections()), Arc::new(paylatch_runtime::SystemHost));
    let webhook = Profile::of(provider.name()).context("no such provider")?.provider;
    let (parts, body) = request.into_parts();
    let mut incoming = Incoming::new(parts.headers, body, Timestamp::from_millis(SENT_MS));
    incoming.query = parts.uri.query().unwrap_or_default().to_owned();
    Receiver::new(ports, webhook).receive(None, &parts.method, &incoming).await;
    Ok(queue.take())
}

fn record(provider: Provider, message: &Message) -> Value {
    json!({
        "messageId": format!("message-{provider}"),
        "receiptHandle": format!("receipt-{provider}"),
        "body": message.body,
        "attributes": { "ApproximateReceiveCount": "1", "SentTimestamp": SENT_MS.to_string() },
        "messageAttributes": {},
        "eventSource": "aws:sqs",
        "eventSourceARN": "arn:aws:sqs:us-east-1:000000000000:work",
        "awsRegion": "us-east-1",
    })
}

fn schedule() -> Value {
    json!({
        "version": "0",
        "id": "00000000-0000-4000-8000-000000000000",
        "detail-type": "Scheduled Event",
        "source": "aws.events",
        "account": "000000000000",
        "time": Timestamp::from_millis(SENT_MS).to_string(),
        "region": "us-east-1",
        "resources": [],
        "detail": {},
    })
}
