//! `#[derive(Skill)]`, `#[derive(Agent)]`, and the `skill` module behind them.

mod agents;
mod cards;
mod enforcement;
mod extension;
mod invoices;
mod media_types;
mod misuse;
mod payloads;
mod renamed;
mod validator;

#[test]
fn each_misuse_gives_its_one_error() {
    trybuild::TestCases::new().compile_fail("tests/derive/ui/*.rs");
}
