//! Keeps other pages in the browser, and other users of the machine, from reading or driving the console.
//!
//! The token is in the path because a cookie for 127.0.0.1 would go to every other port there too.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use paylatch_verify::{Secrets, token};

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

const REFUSAL: &str =
    "Open the console at the address that paylatch printed. It may have changed since this page was opened.\n";

pub(crate) struct Guard {
    token: Secrets,
    /// Any other name that leads here is someone's DNS record.
    hosts: [String; 2],
}

impl Guard {
    pub(crate) fn new(token: &str, port: u16) -> anyhow::Result<Self> {
        Ok(Self { token: Secrets::new([token])?, hosts: [format!("127.0.0.1:{port}"), format!("localhost:{port}")] })
    }

    fn admits(&self, method: &Method, path: &str, headers: &HeaderMap) -> bool {
        let host = headers.get(header::HOST).and_then(|value| value.to_str().ok()).unwrap_or_default();
        self.hosts.iter().any(|ours| ours == host)
            && is_from_own_page(method, headers, &format!("http://{host}"))
            && token::verify(&self.token, path.split('/').nth(1).unwrap_or_default(), b"").is_ok()
    }
}

/// Any site may link to a page, and only the console's own pages may send a form.
pub fn is_from_own_page(method: &Method, headers: &HeaderMap, origin: &str) -> bool {
    *method == Method::GET || *method == Method::HEAD || headers.get(header::ORIGIN).is_some_and(|it| it == origin)
}

pub(crate) async fn protect(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let is_admitted = guard.admits(request.method(), request.uri().path(), request.headers());
    harden(if is_admitted { next.run(request).await } else { (StatusCode::FORBIDDEN, REFUSAL).into_response() })
}

/// Has the browser keep the response from other sites, and out of its cache.
pub fn harden(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(method: Method, path: &str, host: &'static str, origin: Option<&'static str>) -> bool {
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, HeaderValue::from_static(host));
        headers.extend(origin.map(|origin| (header::ORIGIN, HeaderValue::from_static(origin))));
        Guard::new("0123abcd", 4000).unwrap().admits(&method, path, &headers)
    }

    #[test]
    fn reading_takes_the_token_and_our_host() {
        assert!(admits(Method::GET, "/0123abcd/payments", "127.0.0.1:4000", None));
        assert!(admits(Method::GET, "/0123abcd/", "localhost:4000", None));
        for path in ["/", "/0123abc/", "/payments/0123abcd", "//0123abcd/"] {
            assert!(!admits(Method::GET, path, "127.0.0.1:4000", None), "{path}");
        }
        for host in ["shop.example:4000", "127.0.0.1:4001", ""] {
            assert!(!admits(Method::GET, "/0123abcd/", host, None), "{host}");
        }
    }

    #[test]
    fn acting_takes_our_origin_too() {
        assert!(admits(Method::POST, "/0123abcd/payment", "127.0.0.1:4000", Some("http://127.0.0.1:4000")));
        for origin in [None, Some("null"), Some("http://127.0.0.1:4001"), Some("https://shop.example")] {
            assert!(!admits(Method::POST, "/0123abcd/payment", "127.0.0.1:4000", origin), "{origin:?}");
        }
    }
}
