//! Strict checks of the URLs on a card. A URL parser would repair what a client may not.

use std::net::{IpAddr, Ipv6Addr};

/// What keeps the traffic to a URL private.
pub enum Protection {
    Tls,
    Loopback,
    None,
}

/// Whether `text` is a scheme, a colon and the rest of a URI.
pub fn is_uri(text: &str) -> bool {
    let is_scheme_character = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(is_scheme_character)
            && !rest.is_empty()
            && !rest.contains(|c: char| c.is_whitespace() || c.is_control())
    })
}

/// The error says why a client cannot connect to `url`.
pub fn parse_http_url(url: &str) -> Result<Protection, &'static str> {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let has_tls = scheme.eq_ignore_ascii_case("https");
    if url.contains(['{', '}', '<', '>']) {
        return Err("has a placeholder; expected the actual URL");
    } else if !is_uri(url) || !has_tls && !scheme.eq_ignore_ascii_case("http") {
        return Err("expected an absolute http or https URL");
    }
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    if authority.contains('@') {
        return Err("has a user name or a password; a card must not hold credentials");
    }
    let wildcard_error = "has a wildcard address; expected the host that clients connect to";
    let invalid_error =
        if authority.contains('*') { wildcard_error } else { "has an invalid host or port" };
    let (host, _) = parse_authority(authority).ok_or(invalid_error)?;
    let is_loopback = match host.parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(address) if address.is_unspecified() => return Err(wildcard_error),
        Ok(address) => address.is_loopback(),
        Err(_) => {
            host.rsplit('.').next().is_some_and(|label| label.eq_ignore_ascii_case("localhost"))
        }
    };
    Ok(match (has_tls, is_loopback) {
        (true, _) => Protection::Tls,
        (false, true) => Protection::Loopback,
        (false, false) => Protection::None,
    })
}

/// Splits `host[:port]`. An IPv6 host is returned without its brackets.
pub fn parse_authority(authority: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((host, port)) => (host, Some(port.parse().ok().filter(|&port| port != 0)?)),
        None => (authority, None),
    };
    match host.strip_circumfix('[', ']') {
        Some(address) => address.parse::<Ipv6Addr>().ok().map(|_| (address, port)),
        None => {
            let is_name = host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
            (is_name && !host.is_empty()).then_some((host, port))
        }
    }
}
