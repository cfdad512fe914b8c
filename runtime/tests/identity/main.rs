//! Authenticators, TLS and signed cards, through the public API. Every key is made as the test runs.

mod jwt;
mod signing;
mod support;
mod tls;
mod tokens;
