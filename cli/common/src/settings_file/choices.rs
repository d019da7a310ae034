//! What a file must settle before it goes to a stack. A wrong guess at any of these ships goods that nobody paid for.

use serde_json::Value;

use super::Sections;
use crate::account::provider_name;
use crate::local::public_secrets;

const TAKEOVER: &str = r#""not yet", or the time at which your old handler stopped"#;
const CAPTURE: &str = r#""automatic" or "manual", as your Adyen account has it"#;
const REQUIRED: &str = "true, or false if a payment may count without its amount being checked";

pub(super) fn left_open(sections: &Sections) -> Vec<String> {
    let mut needed = vec![("orders".to_owned(), "required", REQUIRED)];
    for account in super::accounts_in(sections) {
        needed.push((format!("{account}.reconcile"), "took_over_at", TAKEOVER));
        needed
            .extend((provider_name(account) == "adyen").then(|| (format!("{account}.reconcile"), "capture", CAPTURE)));
    }
    needed.retain(|(section, key, _)| super::keys_of(sections, section)[key].is_null());
    let missing =
        needed.iter().map(|(section, key, values)| format!("setting {section}.{key} is missing: it is {values}"));
    missing.chain(public(sections)).collect()
}

fn public(sections: &Sections) -> Vec<String> {
    let known = public_secrets();
    let is_public =
        |value: &Value| value.as_str().is_some_and(|text| known.iter().any(|it| it.eq_ignore_ascii_case(text.trim())));
    let mut problems = Vec::new();
    for section in sections.keys() {
        let keys = super::keys_of(sections, section);
        for key in ["secrets", "tokens", "operator_tokens", "public_keys"] {
            if keys[key].as_array().is_some_and(|values| values.iter().any(is_public)) {
                problems.push(format!(
                    "setting {section}.{key} holds a secret of `paylatch dev`, which is public: make a new one"
                ));
            }
        }
    }
    problems
}
