//! Every described provider that ships, played through the examples in its folder.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use paylatch_core::Amount;
use paylatch_providers::PROFILES;
use paylatch_sandbox::{Script, ScriptedEvent, ScriptedPayment};
use serde_json::{Value, json};

use crate::world::{BASE_URL, DAY, HOUR, MINUTE, NOTHING, Request, World};

fn scripts() -> Vec<Arc<Script>> {
    let described = PROFILES.iter().filter_map(|profile| Some((profile.provider.name(), profile.described?.examples?)));
    described.map(|(name, examples)| Arc::new(Script::parse(name, examples).unwrap())).collect()
}

/// One payment at one provider, in a world of its own.
struct Stage {
    world: World,
    script: Arc<Script>,
    section: Value,
    payment: Arc<Mutex<ScriptedPayment>>,
}

impl Stage {
    fn new(script: &Arc<Script>) -> Self {
        let world = World::new();
        let [(webhook_name, section), (reconcile_name, reconcile)] = script.sections(BASE_URL);
        world.set(&webhook_name, section.clone());
        world.set(&reconcile_name, reconcile);
        let mut payment = script.new_payment(&mut Rng::with_seed(7));
        payment.minor = 10_000;
        payment.refund_minor = Some(3000);
        let payment = Arc::new(Mutex::new(payment));
        let (its_script, books) = (script.clone(), payment.clone());
        let api = move |request: &Request| Some(its_script.answer(request, &[books.lock().unwrap().clone()]));
        world.state().own_api = Some(Box::new(api));
        Self { world, script: script.clone(), section, payment }
    }

    /// Moves the payment on, and gives the webhook.
    fn happen(&self, event: &ScriptedEvent, secret: &str) -> Request {
        let now_ms = self.world.now().millis();
        let then = self.script.reach(&mut self.payment.lock().unwrap(), &event.name, now_ms).unwrap();
        self.script.request(&then, secret, &self.section, now_ms).unwrap()
    }

    /// The effects' types, with `held` for any hold and `ignored` for an ignored webhook.
    fn outcome(&self) -> Vec<String> {
        let mut outcome = self.world.types();
        outcome.retain(|effect_type| effect_type != "payment.held");
        outcome.extend(self.world.held().first().map(|_| "held".to_owned()));
        outcome.extend(self.world.ignored().first().map(|_| "ignored".to_owned()));
        outcome
    }

    #[track_caller]
    fn expect(&self, way: &[&ScriptedEvent]) {
        let expected: Vec<_> = way.iter().flat_map(|step| step.tells.clone()).collect();
        let name = &way[way.len() - 1].name;
        assert_eq!(self.outcome(), expected, "{} {name}: {:?}", self.script.name(), self.world.held());
    }

    fn check_figures(&self) {
        let payment = self.payment.lock().unwrap().clone();
        let amount = |minor| Some(Amount::from_minor_units(minor, self.script.decimals(&payment.currency)).unwrap());
        for effect in self.world.effects() {
            let data = &effect["data"];
            let told = data["amount"].as_str().map(|text| text.parse().unwrap());
            // Money that came with no charge is held under an id of its own.
            assert!(data["payment_id"] == payment.id || effect["type"] == "payment.held", "{effect}");
            match effect["type"].as_str().unwrap() {
                "payment.paid" => {
                    assert_eq!((told, &data["currency"]), (amount(10_000), &json!(payment.currency)), "{effect}");
                    assert_eq!(
                        (&data["reference"], &data["confirmed_by"]),
                        (&json!(payment.reference), &json!("lookup"))
                    );
                }
                "payment.refunded" | "payment.refund_failed" => {
                    assert!([amount(3000), amount(7000), amount(10_000)].contains(&told), "{effect}");
                }
                "payment.disputed" | "payment.reversed" => assert_eq!(told, amount(10_000), "{effect}"),
                _ => {}
            }
        }
    }
}

fn each_way(case: impl Fn(Stage, &[&ScriptedEvent])) {
    for script in scripts() {
        for event in script.events() {
            case(Stage::new(&script), &script.way_to(&event.name).unwrap());
        }
    }
}

#[test]
fn each_event_tells_what_its_example_says_and_a_late_repeat_adds_nothing() {
    each_way(|stage, way| {
        let mut sent = Vec::new();
        for (place, step) in way.iter().enumerate() {
            sent.push(stage.happen(step, stage.script.secret()));
            stage.world.accept(&sent[place]);
            stage.world.run_for(10 * MINUTE);
            if step.tells.iter().any(|outcome| outcome == "held") {
                stage.world.outwait();
            }
            stage.expect(&way[..=place]);
        }
        sent.iter().rev().for_each(|request| stage.world.accept(request));
        stage.world.run_for(10 * MINUTE);
        // A claim that no lookup bears out would be held by now.
        stage.world.outwait();
        stage.expect(way);
        stage.check_figures();
        let stored = stage.world.stored_text() + &stage.world.log();
        assert!(!stored.contains(stage.script.secret()) && !stored.contains("paylatch-local-key"));
    });
}

#[test]
fn a_second_refund_is_found_where_its_webhook_can_be_the_same_as_the_first() {
    for script in scripts().iter().filter(|script| matches!(script.name(), "paystack" | "woovi")) {
        let stage = Stage::new(script);
        let refund = script.events().iter().find(|event| event.tells == ["payment.refunded"]).unwrap();
        let way = script.way_to(&refund.name).unwrap();
        let sent: Vec<_> = way.iter().map(|step| stage.happen(step, script.secret())).collect();
        sent.iter().for_each(|request| stage.world.accept(request));
        stage.world.run_for(HOUR);

        stage.payment.lock().unwrap().refund_minor = Some(6000);
        stage.world.accept(&sent[sent.len() - 1]);
        stage.world.run_for(10 * MINUTE);
        assert_eq!(stage.world.told()[1..], ["payment.refunded 30"; 2], "{}", script.name());
    }
}

#[test]
fn webhooks_in_reverse_leave_the_payment_as_they_do_in_order() {
    each_way(|in_order, way| {
        let reversed = Stage::new(&in_order.script);
        let mut late = Vec::new();
        for step in way {
            in_order.world.skip(MINUTE);
            in_order.world.accept(&in_order.happen(step, in_order.script.secret()));
            reversed.world.skip(MINUTE);
            late.insert(0, reversed.happen(step, reversed.script.secret()));
        }
        late.iter().for_each(|request| reversed.world.accept(request));
        let ending = |stage: &Stage| {
            stage.world.run_for(10 * MINUTE);
            let page = futures::executor::block_on(stage.world.pipeline.list(&Default::default(), None, 1)).unwrap();
            let is_held = !stage.world.held().is_empty();
            page.payments.first().map(|it| (!is_held).then_some((it.status, it.refunded_total)))
        };
        assert_eq!(ending(&reversed), ending(&in_order), "{} {}", in_order.script.name(), way[way.len() - 1].name);
    });
}

#[test]
fn what_the_lists_show_is_told_with_no_webhook() {
    each_way(|stage, way| {
        if !way.iter().all(|step| step.is_listed || step.tells.is_empty()) {
            return;
        }
        let section = format!("{}.reconcile", stage.script.name());
        stage.world.set(&section, json!({ "took_over_at": stage.world.now().to_string() }));
        for step in way {
            stage.world.skip(HOUR);
            stage.happen(step, stage.script.secret());
            stage.world.run_for(HOUR);
            // A row that changes long after its creation is found by the daily round.
            stage.world.skip(DAY);
            stage.world.run_for(HOUR);
        }
        stage.expect(way);
        stage.check_figures();
    });
}

#[test]
fn a_wrong_secret_or_a_changed_signed_body_is_refused_and_costs_nothing() {
    each_way(|stage, way| {
        let event = way[way.len() - 1];
        assert_eq!(stage.world.post(&stage.happen(event, "another-secret")), 401, "{}", event.name);
        let mut changed = stage.happen(event, stage.script.secret());
        changed.body_mut().push(b' ');
        if !format!("{:?}{}", changed.headers(), changed.uri()).contains(stage.script.secret()) {
            assert_eq!(stage.world.post(&changed), 401, "{}", event.name);
        }
        let calls = stage.world.take_calls();
        assert_eq!((calls.puts, calls.sends, calls.requests), (0, 0, 0));
    });
}

#[test]
fn a_webhook_that_the_provider_does_not_bear_out_moves_no_money() {
    each_way(|stage, way| {
        let script = stage.script.clone();
        stage.world.state().own_api = Some(Box::new(move |request| Some(script.answer(request, &[]))));
        way.iter().for_each(|step| stage.world.accept(&stage.happen(step, stage.script.secret())));
        stage.world.outwait();
        let mut types = stage.world.types();
        types.retain(|effect_type| !matches!(effect_type.as_str(), "payment.held" | "payment.warning"));
        assert_eq!(types, NOTHING, "{} {}", stage.script.name(), way[way.len() - 1].name);
    });
}

#[test]
fn a_payment_from_before_the_takeover_is_not_told_as_paid() {
    for script in scripts() {
        let stage = Stage::new(&script);
        let late = stage.happen(script.paid_event().unwrap(), script.secret());
        stage.world.skip(HOUR);
        let section = format!("{}.reconcile", script.name());
        stage.world.set(&section, json!({ "took_over_at": stage.world.now().to_string() }));
        stage.world.skip(MINUTE);
        stage.world.accept(&late);
        stage.world.run_for(HOUR);
        assert_eq!(stage.outcome(), NOTHING, "{}", script.name());
    }
}

#[test]
fn an_unknown_type_is_stored_and_counted() {
    for script in scripts() {
        let stage = Stage::new(&script);
        stage.world.accept(&script.probe(script.secret(), &stage.section, stage.world.now().millis()).unwrap());
        let counts = futures::executor::block_on(stage.world.pipeline.unknown_types(script.name())).unwrap();
        assert_eq!(counts, [(Script::UNKNOWN_EVENT.to_owned(), 1)].into(), "{}", script.name());
    }
}
