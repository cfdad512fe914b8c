//! Who is calling: credentials in, a [`Caller`] out.
//!
//! ```
//! use a2a_forge_runtime::auth::{ApiKey, Authenticator, Bearer, Caller, Tokens};
//!
//! let tokens = Tokens::new().grant(Caller::new("alice").with_scopes(["ledger"]), "first-secret");
//! let keys = Tokens::new().grant("nightly-batch", "second-secret");
//! let either = Bearer::new(tokens).or(ApiKey::new(keys));
//!
//! assert_eq!(either.schemes().keys().collect::<Vec<_>>(), ["bearer", "apiKey"]);
//! ```

mod authenticator;
mod caller;
mod either;
mod headers;
#[cfg(any(feature = "jwt", feature = "signing"))]
pub(crate) mod jose;
#[cfg(feature = "jwt")]
mod jwt;
mod loopback;
mod outbound;
mod tls;
mod tokens;

pub use authenticator::{AuthError, Authentication, Authenticator};
pub use caller::Caller;
pub use either::Either;
pub use headers::{ApiKey, Bearer, build_scope_challenge};
#[cfg(feature = "jwt")]
pub use jwt::{DiscoveryError, Jwt};
pub(crate) use loopback::is_loopback;
pub use loopback::is_loopback_url;
pub(crate) use outbound::ClientTls;
pub use outbound::http_client;
pub use tls::{MutualTls, PeerCertificate, Tls, TlsError};
pub use tokens::{Tokens, TokensError};

pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

#[cfg(all(doctest, feature = "jwt", feature = "signing"))]
#[doc = include_str!("../../../docs/security.md")]
struct Page;
