//! What a URL says, with safer defaults than the library's.

use std::error::Error;

use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use crate::auth::{ClientTls, is_loopback};
use crate::server::store::StoreError;
use crate::server::store::sql::driver::Fault;

pub(super) struct Location {
    /// It has no password.
    pub name: String,
    pub config: Config,
    pub tls: ClientConfig,
}

impl Location {
    pub fn read(url: &str) -> Result<Self, StoreError> {
        let (mut config, roots) = parse(url)?;
        let name = name(&config);
        // "prefer" would let anyone on the way turn TLS off.
        if config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(if is_local(&config) { SslMode::Disable } else { SslMode::Require });
        }
        if config.get_application_name().is_none() {
            config.application_name("a2a-forge");
        }
        // Of several hosts a standby may answer first, and it may lack what a caller has been told.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        let tls = tls(roots.as_deref()).map_err(|cause| StoreError::open(&name, cause))?;
        Ok(Self { name, config, tls })
    }
}

/// The settings, and the file of root certificates. The library leaves verifying to us, and so
/// knows neither that file nor the modes that verify.
fn parse(url: &str) -> Result<(Config, Option<String>), StoreError> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    // The rest of the password would pass for the host, which is looked up and shown.
    if address.matches('@').count() > 1 {
        return Err(StoreError::Location("write each @ in a user or password as %40".into()));
    }
    let mut roots = None;
    let pairs = query.split('&').filter_map(|pair| match pair.split_once('=') {
        Some(("sslmode", "verify-full" | "verify-ca")) => Some("sslmode=require"),
        Some(("sslrootcert", path)) => {
            roots = (path != "system").then(|| percent_decode_str(path).decode_utf8_lossy().into());
            None
        }
        _ => Some(pair),
    });
    let config = format!("{address}?{}", Vec::from_iter(pairs).join("&")).parse::<Config>();
    Ok((config.map_err(|error| StoreError::Location(Fault::from(error).to_string()))?, roots))
}

/// As in libpq, a file of roots takes the place of the system's.
fn tls(roots: Option<&str>) -> Result<ClientConfig, Box<dyn Error + Send + Sync>> {
    let mut tls = ClientTls::default();
    let Some(path) = roots else { return Ok(tls.with_system_roots().config()) };
    tls.trust(&std::fs::read(path).map_err(|cause| format!("{path}: {cause}"))?)?;
    Ok(tls.config())
}

fn host_name(host: &Host) -> String {
    match host {
        Host::Tcp(name) if name.contains(':') => format!("[{name}]"),
        Host::Tcp(name) => name.clone(),
        #[cfg(unix)]
        Host::Unix(_) => "localhost".into(),
    }
}

fn name(config: &Config) -> String {
    let host = config.get_hosts().first().map(host_name).unwrap_or_default();
    let port = config.get_ports().first().unwrap_or(&5432);
    format!("postgres://{host}:{port}/{}", config.get_dbname().unwrap_or_default())
}

fn is_local(config: &Config) -> bool {
    config.get_hosts().iter().all(|host| is_loopback(&host_name(host)))
        && config.get_hostaddrs().iter().all(std::net::IpAddr::is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_of_any_host_but_this_one() {
        for (rest, mode) in [
            ("[::1]/tasks", SslMode::Disable),
            ("localhost/tasks?sslmode=verify-full", SslMode::Require),
            ("db.invalid/tasks?sslmode=prefer", SslMode::Require),
            ("localhost,db.invalid/tasks", SslMode::Require),
            ("localhost/tasks?hostaddr=192.0.2.1", SslMode::Require),
            ("db.invalid/tasks?sslmode=disable", SslMode::Disable),
        ] {
            let location = Location::read(&format!("postgres://me@{rest}")).unwrap();
            assert_eq!(location.config.get_ssl_mode(), mode, "{rest}");
        }
    }
}
