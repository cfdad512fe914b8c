//! A diff as text, as JSON and as Markdown.

use std::fmt::{self, Display, Write};

use super::{Breaks, Change, Diff, Difference};
use crate::model::Table;

impl Diff {
    /// The changes as one JSON object, for CI.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string")
    }

    /// The verdict, and a table of the changes with the breaking ones first.
    pub(crate) fn to_markdown(&self) -> String {
        let mut text = format!("{}\n", self.verdict());
        if !self.changes.is_empty() {
            text += "\n| What | Change | Breaks | Rows |\n| --- | --- | --- | --- |\n";
        }
        for change in self.with(true).chain(self.with(false)) {
            let _ = writeln!(
                text,
                "| {} {} | {} | {} | {} |",
                change.item.kind,
                code(&change.item.name),
                change.describe(code),
                change.breaks,
                change.rows(code),
            );
        }
        text
    }

    fn with(&self, breaking: bool) -> impl Iterator<Item = &Difference> {
        self.changes.iter().filter(move |change| change.breaks.any() == breaking)
    }

    fn verdict(&self) -> String {
        let (count, breaking) = (self.changes.len(), self.with(true).count());
        let changes = if count == 1 { "change" } else { "changes" };
        match (count, breaking) {
            (0, _) => "No change of meaning.".into(),
            (_, 0) => format!("Compatible: {count} {changes}."),
            _ => format!("Breaking: {breaking} of {count} {changes}."),
        }
    }
}

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} -> {}\n", plain(&self.old), plain(&self.new))?;
        for breaking in [true, false] {
            for change in self.with(breaking) {
                let (item, rows) = (&change.item, change.rows(plain));
                writeln!(f, "{} {} {}", item.kind, item.name, change.describe(plain))?;
                let touches = if rows.is_empty() { "" } else { "; touches " };
                writeln!(f, "    breaks {}{touches}{rows}", change.breaks)?;
            }
            if self.with(breaking).next().is_some() {
                writeln!(f)?;
            }
        }
        writeln!(f, "{}", self.verdict())
    }
}

impl Difference {
    fn describe(&self, quote: fn(&str) -> String) -> String {
        let verb = match self.change {
            Change::Added => "added",
            Change::Removed => "removed",
            Change::Renamed => "renamed",
            Change::RenamedInJson => "renamed in JSON",
            Change::Renumbered => "renumbered",
            Change::Retyped => "retyped",
            Change::Moved => "moved",
            Change::MadeRequired => "made REQUIRED",
            Change::NoLongerRequired => "no longer REQUIRED",
            Change::Deprecated => "deprecated",
            Change::NoLongerDeprecated => "no longer deprecated",
        };
        let values: Vec<_> = self.old.iter().chain(&self.new).map(|value| quote(value)).collect();
        if values.is_empty() { verb.into() } else { format!("{verb}: {}", values.join(" -> ")) }
    }

    fn rows(&self, quote: fn(&str) -> String) -> String {
        let rows = self.item.rows.iter().map(|row| {
            let table = if row.table == Table::Unlisted { "" } else { row.table.spelled() };
            let lack = if row.exists { "" } else { " (no row)" };
            format!("{table} {}{lack}", quote(&row.name)).trim_start().to_owned()
        });
        rows.collect::<Vec<_>>().join(", ")
    }
}

impl Display for Breaks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = [(self.json, "JSON"), (self.protobuf, "protobuf"), (self.rust, "Rust")];
        let broken: Vec<_> = all.iter().filter_map(|&(is, name)| is.then_some(name)).collect();
        if broken.is_empty() { f.write_str("nothing") } else { f.write_str(&broken.join(", ")) }
    }
}

/// Routes and JSON names are any text that the proto's author likes, control characters included.
fn plain(text: &str) -> String {
    text.escape_debug().to_string()
}

/// A code span that no text can end, even inside a table.
pub(crate) fn code(text: &str) -> String {
    format!("`{}`", plain(text).replace('`', "\\u{60}").replace('|', "\\u{7c}"))
}
