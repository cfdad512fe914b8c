//! Checking and matching media types.

use a2a_forge::skill::__private::is_specific;
use a2a_forge::skill::media_type::{is_valid, matches};

#[test]
fn matching_ignores_case_and_undeclared_parameters() {
    for (declared, actual, expected) in [
        ("a/b", "A/B", true),
        ("a/b", "a/b ; x=1", true),
        ("a/b;x=1", r#"a/b; y=2; X="1""#, true),
        ("a/b;charset=utf-8", "a/b;charset=UTF-8", true),
        ("*/*", "a/b", true),
        ("a/b;x=v", "a/b;x=V", false),
        ("a/b;x=1", "a/b", false),
        ("a/b;x=1", r#"a/b;y="\";x=1;""#, false),
        ("a/b", "a/bc", false),
        ("a/b", "a/*", false),
        ("*/*", "", false),
    ] {
        assert_eq!(matches(declared, actual), expected, "{declared} and {actual}");
    }
}

#[test]
fn only_well_formed_types_are_valid() {
    for text in ["text/plain", "application/vnd.a-b.v1+json", "a/b; x=1; y=2"] {
        assert!(is_valid(text) && is_specific(text), "{text}");
    }
    for text in ["image/*", "*/*", "Application/JSON; charset=utf-8"] {
        assert!(is_valid(text) && !is_specific(text), "{text}");
    }
    for text in
        ["", "json", "a/", "/b", "*/b", "a/b/c", "a /b", "a/b ", "a/b;", "a/b;x", "a/é", "a/b;x=\n"]
    {
        assert!(!is_valid(text) && !is_specific(text), "{text:?}");
    }
}
