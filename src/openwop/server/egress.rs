//! The guard on where a push may go.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Where pushes may go: by default, only over https to public addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Egress {
    /// Each origin, and whether any port will do.
    allowed: Vec<(Destination, bool)>,
}

/// The origin of a URL that has passed the guard. The addresses of its name have yet to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    is_https: bool,
    host: String,
    port: u16,
    is_listed: bool,
}

/// Why a push may not go somewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EgressError {
    /// The URL is not a plain absolute one: it has a user, an escape or an unusual number in its
    /// host, which not every HTTP client would read the same way.
    Unclear,
    /// The scheme is not https.
    NotHttps,
    /// The host is not public, or has an address that is not.
    NotPublic,
}

impl Egress {
    /// Exempts one origin, such as `http://127.0.0.1:9000`, from the guard. The port may be `*`.
    pub fn allowing(mut self, origin: &str) -> Result<Self, EgressError> {
        let host = origin.strip_suffix(":*");
        let origin = host.unwrap_or(origin);
        // A path would seem to narrow what is allowed, and would not.
        let rest = origin.trim_end_matches('/').split_once("://").unwrap_or_default().1;
        let origin = Destination::parse(origin).filter(|_| !rest.contains(['/', '?', '#']));
        let origin = origin.ok_or(EgressError::Unclear)?;
        self.allowed.push((origin, host.is_some()));
        Ok(self)
    }

    /// Checks a URL: at registration, and again at each delivery.
    pub fn destination(&self, url: &str) -> Result<Destination, EgressError> {
        let destination = Destination::parse(url).ok_or(EgressError::Unclear)?;
        let allows = |(origin, any_port): &(Destination, bool)| {
            (origin.is_https, &origin.host) == (destination.is_https, &destination.host)
                && (*any_port || origin.port == destination.port)
        };
        if self.allowed.iter().any(allows) {
            return Ok(Destination { is_listed: true, ..destination });
        }
        let is_public = match destination.host.parse() {
            Ok(address) => is_public(address),
            Err(_) => is_public_name(&destination.host),
        };
        match (destination.is_https, is_public) {
            (false, _) => Err(EgressError::NotHttps),
            (_, false) => Err(EgressError::NotPublic),
            _ => Ok(destination),
        }
    }
}

impl Destination {
    fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let is_https = scheme.eq_ignore_ascii_case("https");
        let is_plain = url.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        let authority = rest.split(['/', '?', '#']).next().filter(|_| is_plain)?;
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|_| !port.starts_with('+'))?),
            None => (authority, if is_https { 443 } else { 80 }),
        };
        let host = match host.strip_prefix('[') {
            Some(address) => address.strip_suffix(']')?.parse::<Ipv6Addr>().ok()?.to_string(),
            None => plain_host(host)?,
        };
        let is_http = is_https || scheme.eq_ignore_ascii_case("http");
        is_http.then_some(Self { is_https, host, port, is_listed: false })
    }

    /// The name or address to resolve.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Whether to speak TLS.
    pub fn is_https(&self) -> bool {
        self.is_https
    }

    /// Checks what the host resolves to now. Connect to one of these with no further lookup, and
    /// follow no redirect.
    pub fn addresses(
        &self,
        resolved: impl IntoIterator<Item = IpAddr>,
    ) -> Result<Vec<SocketAddr>, EgressError> {
        let checked = resolved.into_iter().map(|address| {
            let may_go = self.is_listed || is_public(address);
            may_go.then_some(SocketAddr::new(address, self.port)).ok_or(EgressError::NotPublic)
        });
        checked.collect()
    }
}

/// A name or a dotted quad. URL parsers read any other host that ends in a number as an address.
fn plain_host(host: &str) -> Option<String> {
    let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
    let is_label = |label: &str| {
        !label.is_empty()
            && label.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
    };
    let is_numeric = host.rsplit('.').next()?.starts_with(|first: char| first.is_ascii_digit());
    let is_plain =
        if is_numeric { host.parse::<Ipv4Addr>().is_ok() } else { host.split('.').all(is_label) };
    is_plain.then_some(host)
}

/// A name of one label, such as `metadata`, is found only on a local network.
fn is_public_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, top)| !["localhost", "local", "internal"].contains(&top))
}

/// The special-purpose ranges of IANA that are not globally reachable, and multicast.
const CLOSED_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

fn is_public(address: IpAddr) -> bool {
    let inner = |high: u16, low: u16| {
        is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address {
        IpAddr::V4(address) => CLOSED_V4.iter().all(|&(network, length)| {
            (address.to_bits() ^ u32::from_be_bytes(network)).leading_zeros() < length
        }),
        IpAddr::V6(address) => match address.segments() {
            // Mapped, compatible, NAT64 and 6to4 addresses hold one of IPv4.
            [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
            | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
            | [0x2002, high, low, ..] => inner(high, low),
            [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

impl fmt::Display for EgressError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unclear => {
                "must be a plain https URL, with no user and with a name or an address"
            }
            Self::NotHttps => "must be an https URL, or have an origin that the agent allows",
            Self::NotPublic => {
                "must be at a public address, or have an origin that the agent allows"
            }
        })
    }
}

impl std::error::Error for EgressError {}
