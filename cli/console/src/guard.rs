//! Keeps other pages in the browser from reading or driving the console.

use axum::response::Response;
use http::{HeaderMap, HeaderValue, Method, header};

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    // With `no-referrer`, a browser would send our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
];

/// Any site may link to a page, and only the console's own pages may send a form.
pub fn is_from_own_page(method: &Method, headers: &HeaderMap, origin: &str) -> bool {
    *method == Method::GET || *method == Method::HEAD || headers.get(header::ORIGIN).is_some_and(|it| it == origin)
}

/// Has the browser keep the response from other sites, and out of its cache.
pub fn harden(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
