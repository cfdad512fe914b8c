//! The rules of the wire, on the committed A2A types.

mod content;
mod lenient;
mod limits;
mod operations;
mod reading;
mod reference;
#[cfg(feature = "serde")]
mod serde_impls;
mod streams;
mod validation;
mod values;

use a2a_forge::Document;

/// What `json` is written as after it was read.
#[track_caller]
fn rewritten<D: Document>(json: &str) -> String {
    let document = D::from_json(json.as_bytes()).unwrap_or_else(|error| panic!("{json}: {error}"));
    #[cfg(feature = "serde")]
    assert!(serde_impls::read::<D>(json).is_ok(), "serde refuses {json}");
    String::from_utf8(document.to_json()).unwrap()
}

/// The path at which `json` is refused.
#[track_caller]
fn refused_at<D: Document>(json: &str) -> String {
    #[cfg(feature = "serde")]
    assert!(serde_impls::read::<D>(json).is_err(), "serde takes {json}");
    D::from_json(json.as_bytes()).expect_err(json).path().to_string()
}
