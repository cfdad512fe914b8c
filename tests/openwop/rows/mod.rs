//! A test for every row of D.1 to D.7. The expected values are written out here, apart from the table.

use std::collections::BTreeSet;

use a2a_forge::openwop::table::{Disposition, ROWS, Row};

/// Declares tests, each with the rows that it shows.
macro_rules! rows {
    ($($($row:literal)+ fn $name:ident() $body:block)*) => {
        pub const SHOWN: &[&str] = &[$($($row),+),*];
        $(#[test] fn $name() $body)*
    };
}

mod configuration;
mod content;
mod errors;
mod opaque;
mod operations;
mod states;
mod streams;

fn key(row: &Row) -> String {
    if row.owner.is_empty() { row.name.into() } else { format!("{}.{}", row.owner, row.name) }
}

fn of_section_d() -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(|row| row.table.as_str().starts_with("D."))
}

/// `opaque` tries every opaque row, whenever it was added. Each other row needs a test of its own.
#[test]
fn every_row_has_a_test() {
    let listed =
        [operations::SHOWN, content::SHOWN, streams::SHOWN, configuration::SHOWN, states::SHOWN];
    let shown = listed.concat().into_iter().map(String::from);
    let shown = BTreeSet::from_iter(
        shown.chain(states::shown()).chain(streams::shown()).chain(errors::shown()),
    );
    let rows = of_section_d().filter(|row| row.disposition != Disposition::Opaque);
    let rows = BTreeSet::from_iter(rows.map(key));
    assert_eq!(Vec::from_iter(rows.difference(&shown)), [""; 0], "rows without a test");
    assert_eq!(Vec::from_iter(shown.difference(&rows)), [""; 0], "tests without a row");
}
