//! Catching up from a described list, in each way of paging.

use serde_json::{Value, json};

use super::{Acme, paid};
use crate::world::{DAY, HOUR};

const IDS: [&str; 5] = ["p1", "p2", "p3", "p4", "p5"];

fn listing(keys: &str) -> Acme {
    let list = format!(r#"of = "payments", path = "/payments?size=2", rows = "/rows", time = "/created", {keys}"#);
    let acme = Acme::new(&format!("lists = [{{ {list} }}]"));
    acme.world.set("custom-acme.reconcile", json!({ "took_over_at": acme.world.now().to_string() }));
    acme.world.skip(HOUR);
    acme
}

/// Serves the five payments in three pages. `more` is given each page's number, and adds to its reply.
fn serve(acme: &Acme, queries: [&str; 3], more: impl Fn(usize) -> Value) {
    let payment = |id: &&str| paid(id, json!({ "created": acme.world.now().seconds() }));
    IDS.iter().for_each(|id| acme.answer(&format!("/payments/{id}"), 200, payment(id)));
    acme.answer("/payments", 200, json!({ "rows": [] }));
    for (number, (ids, query)) in IDS.chunks(2).zip(queries).enumerate() {
        let mut reply = more(number);
        reply["rows"] = ids.iter().map(payment).collect();
        acme.answer(&format!("/payments?size=2{query}"), 200, reply);
    }
}

#[test]
fn every_page_is_read() {
    let cases = [
        (r#"by = "cursor", parameter = "at", next = "/next""#, ["", "&at=c%261", "&at=c%262"]),
        (r#"by = "page", parameter = "at", first = 1"#, ["", "&at=2", "&at=3"]),
        (r#"by = "page", parameter = "at""#, ["", "&at=1", "&at=2"]),
        (r#"by = "offset", parameter = "at", size = 100"#, ["", "&at=2", "&at=4"]),
        (r#"by = "page", parameter = "at", first = 0, pages = "/pages""#, ["", "&at=1", "&at=2"]),
        (r#"by = "offset", parameter = "at", size = 2"#, ["", "&at=2", "&at=4"]),
        (r#"by = "last_id", parameter = "at", next = "/id", more_when = { "/more" = true }"#, ["", "&at=p2", "&at=p4"]),
    ];
    for (paging, queries) in cases {
        let acme = listing(&format!("paging = {{ {paging} }}"));
        serve(
            &acme,
            queries,
            |page| json!({ "next": (page < 2).then(|| format!("c&{}", page + 1)), "pages": 3, "more": page < 2 }),
        );
        acme.world.run_for(HOUR);
        assert_eq!(acme.world.types(), ["payment.paid"; 5], "{paging}");
    }
}

#[test]
fn a_page_that_is_too_large_is_read_in_smaller_ones() {
    let cases = [
        (r#"by = "offset", parameter = "at""#, ["at=2", "at=3", "at=4"]),
        (r#"by = "page", parameter = "at", first = 0, size_parameter = "size""#, ["at=2", "at=3", "at=4"]),
        (r#"by = "last_id", parameter = "at", next = "/id""#, ["at=p2", "at=p3", "at=p4"]),
        (r#"by = "url", next = "/next""#, ["at=2", "at=3", "at=4"]),
    ];
    for (paging, places) in cases {
        let acme = listing(&format!("paging = {{ {paging} }}"));
        let payment = |id: &str| paid(id, json!({ "created": acme.world.now().seconds() }));
        IDS.iter().for_each(|id| acme.answer(&format!("/payments/{id}"), 200, payment(id)));
        acme.answer("/payments", 200, json!({ "rows": [] }));
        let first = json!({ "rows": [payment("p1"), payment("p2")], "next": "/?size=2&at=2" });
        acme.answer("/payments?size=2", 200, first);
        for place in ["at=1", places[0]] {
            acme.answer(&format!("/payments?size=2&{place}"), 413, "");
        }
        // With pages of one row, page 1 has a row that page 0 had before.
        acme.answer("/payments?at=1&size=1", 200, json!({ "rows": [payment("p2")] }));
        for (row, place) in (2..).zip(places) {
            let page = json!({ "rows": [payment(IDS[row])], "next": format!("/?size=1&at={}", row + 1) });
            acme.answer(&format!("/payments?{place}&size=1"), 200, page);
        }
        acme.world.run_for(HOUR);
        assert_eq!(acme.world.types(), ["payment.paid"; 5], "{paging}");
    }
}

#[test]
fn a_next_url_leads_the_key_nowhere_else() {
    let acme = listing(r#"paging = { by = "url", next = "/next" }"#);
    let hosts = ["https://evil.test/steal", "//user@evil.test/../x"];
    serve(
        &acme,
        ["", "&at=0", "&at=1"],
        |page| json!({ "next": hosts.get(page).map(|host| format!("{host}?size=2&at={page}#x")) }),
    );
    acme.world.run_for(HOUR);
    assert_eq!(acme.world.types(), ["payment.paid"; 5]);
    let is_ours = |uri: &http::Uri| uri.host() == Some("acme.test") && uri.path().starts_with("/payments");
    assert!(acme.world.state().requests.iter().all(|request| is_ours(request.uri())));
}

#[test]
fn a_list_with_no_period_is_left_once_it_is_past_the_start() {
    let acme = listing(r#"newest_first = true, paging = { by = "page", parameter = "at" }"#);
    let old = paid("p9", json!({ "created": (acme.world.now() - DAY).seconds() }));
    acme.answer("/payments", 200, json!({ "rows": [old] }));
    acme.world.run_for(HOUR);
    assert!(acme.world.state().requests.iter().all(|request| request.uri() == "https://acme.test/payments?size=2"));
    assert!(!acme.world.lookups().is_empty());
}

#[test]
fn a_reply_with_no_rows_is_not_taken_for_an_empty_list() {
    for (keys, has_problem) in [("", true), ("omits_rows_when_empty = true,", false)] {
        let acme = listing(&format!(r#"{keys} paging = {{ by = "page", parameter = "at" }}"#));
        acme.answer("/payments", 200, "{}");
        acme.world.run_for(HOUR);
        let state = futures::executor::block_on(acme.world.pipeline.catch_up_state("custom-acme")).unwrap().unwrap();
        assert_eq!(state.problem.is_some(), has_problem);
    }
}

#[test]
fn a_list_is_read_once_for_each_filter() {
    let acme = listing(r#"paging = { by = "cursor", parameter = "at", next = "/next" }"#);
    acme.world.set("custom-acme.reconcile", json!({ "list_filters": ["shop=a", "shop=b&c"] }));
    serve(&acme, ["&shop=a", "&shop=b%26c", "&shop=d"], |_| json!({}));
    acme.world.run_for(HOUR);
    assert_eq!(acme.world.types(), ["payment.paid"; 4]);
}

#[test]
fn a_list_that_the_key_may_not_read_is_named() {
    let acme = listing(r#"paging = { by = "page", parameter = "at" }"#);
    let missing = || futures::executor::block_on(acme.world.pipeline.missing_rights("custom-acme")).unwrap().unwrap();
    acme.answer("/payments", 200, json!({ "rows": [] }));
    assert_eq!(missing(), [""; 0]);
    acme.answer("/payments", 403, "");
    assert_eq!(missing(), ["the list of payments"]);
}

#[test]
fn a_last_page_that_repeats_the_one_before_it_is_the_end() {
    let acme = listing(r#"paging = { by = "cursor", parameter = "at", next = "/next" }"#);
    let rows = json!([paid("p1", json!({ "created": acme.world.now().seconds() }))]);
    acme.answer("/payments/p1", 200, rows[0].clone());
    acme.answer("/payments?size=2", 200, json!({ "rows": rows, "next": "c1" }));
    acme.answer("/payments?size=2&at=c1", 200, json!({ "rows": rows }));
    acme.world.run_for(HOUR);
    assert_eq!((acme.world.types(), acme.world.signals("lookup failed")), (vec!["payment.paid".to_owned()], 0));
}
