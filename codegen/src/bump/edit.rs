//! Edits to the files of `schema/` that keep their comments and layout.

use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, Value};

use crate::check::Gap;
use crate::{Pin, Problem, Project, Schema, Source};

/// `pins.toml`, with this pin for the proto.
pub(super) fn with_pin(file: &Source, pin: &Pin) -> Result<Source, Problem> {
    let package = pin.package.as_ref().map(|package| {
        let keys =
            [("name", &package.name), ("version", &package.version), ("path", &package.path)];
        Value::from(InlineTable::from_iter(keys))
    });
    let values = [
        ("version", Some(Value::from(&pin.version))),
        ("file", Some(Value::from(&pin.file))),
        ("sha256", Some(Value::from(&pin.sha256))),
        ("path", pin.path.as_ref().map(Value::from)),
        ("url", pin.url.as_ref().map(Value::from)),
        ("crate", package),
    ];
    edit(file, |document| {
        let table = document.get_mut(Project::PROTO)?.as_table_like_mut()?;
        for (key, value) in values {
            match (table.get_mut(key).and_then(Item::as_value_mut), value) {
                (Some(old), Some(mut new)) => {
                    new.decor_mut().clone_from(old.decor());
                    *old = new;
                }
                (None, Some(new)) => drop(table.insert(key, new.into())),
                (_, None) => drop(table.remove(key)),
            }
        }
        Some(())
    })
}

/// `mapping/messages.toml`, with an opaque row for each gap.
pub(super) fn with_rows(file: &Source, gaps: &[Gap]) -> Result<Source, Problem> {
    edit(file, |document| {
        for gap in gaps {
            let owners = child(document.as_table_mut(), gap.words.owner, |t| t.set_implicit(true))?;
            let owner = child(owners, gap.owner.as_str(), |_| {})?;
            if let Some(member) = &gap.member {
                let row = InlineTable::from_iter([("disposition", "opaque")]);
                child(owner, gap.words.row, |rows| rows.set_dotted(true))?
                    .insert(member, row.into());
            }
        }
        Some(())
    })
}

/// The rows that [`with_rows`] would add. A table's header may not be written twice, so one that
/// the file has already is only a comment.
pub(super) fn rows_to_paste(schema: &Schema, gaps: &[Gap]) -> String {
    let file = &schema.messages.content;
    let tables = gaps.chunk_by(|a, b| a.owner == b.owner).map(|gaps| {
        let owner = gaps[0].owner.as_str();
        let exists = file.message.contains_key(owner) || file.r#enum.contains_key(owner);
        let heading = format!("{}{}", if exists { "# under " } else { "" }, gaps[0].heading());
        [heading].into_iter().chain(gaps.iter().filter_map(Gap::row)).collect::<Vec<_>>().join("\n")
    });
    tables.collect::<Vec<_>>().join("\n\n")
}

fn edit(
    file: &Source,
    change: impl FnOnce(&mut DocumentMut) -> Option<()>,
) -> Result<Source, Problem> {
    let mut document: DocumentMut =
        file.text().parse().map_err(|error: toml_edit::TomlError| {
            file.problem(error.span().unwrap_or_default(), error.message())
        })?;
    change(&mut document).ok_or_else(|| file.problem(0..0, "a table is written as an array"))?;
    Ok(Source::new(&file.name, &document.to_string()))
}

/// The table under `key`, which is made in this `style` if it is not there.
fn child<'a>(
    parent: &'a mut dyn TableLike,
    key: &str,
    style: fn(&mut Table),
) -> Option<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        style(&mut table);
        parent.insert(key, table.into());
    }
    parent.get_mut(key)?.as_table_like_mut()
}
