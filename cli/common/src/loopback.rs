//! Listening on this machine alone.

use std::io;
use std::net::Ipv4Addr;

use tokio::net::TcpListener;

/// On this port. With 0 it is the port of `former_url` if that is free, so that links outlast a restart, or else any.
pub async fn listen(port: u16, former_url: &str) -> io::Result<TcpListener> {
    let former_port = former_url.parse::<http::Uri>().ok().and_then(|url| url.port_u16()).filter(|_| port == 0);
    if let Some(former_port) = former_port
        && let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, former_port)).await
    {
        return Ok(listener);
    }
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await
}
