//! Arrays and records that are written out: `[[1,2],[3,4]]`, `[{x:1,y:2}]`, `[(1,2)]` and `[1+2j]`.
//!
//! The type says what must come next, so the reader only has to cut a list at its commas. It reads its own JSON too.

use super::columns;
use crate::data::{Array, excerpt};
use swath::ItemType;

/// Adds the elements of `text`, which has `rank` axes, to the item's `columns`, and returns its shape.
pub fn read(text: &str, rank: usize, item: &ItemType, columns: &mut [Array]) -> Result<Vec<usize>, String> {
    if rank == 0 {
        return element(text, item, columns).map(|()| Vec::new());
    }
    let (rows, mut inner) = (items(text, "[]")?, None);
    for (index, row) in rows.iter().enumerate() {
        let shape = read(row, rank - 1, item, columns).map_err(|cause| format!("at index {index}, {cause}"))?;
        let first = inner.get_or_insert(shape.clone());
        if *first != shape {
            return Err(format!("index {index} has the shape {shape:?}, but index 0 has {first:?}"));
        }
    }
    Ok([vec![rows.len()], inner.unwrap_or(vec![0; rank - 1])].concat())
}

fn element(text: &str, item: &ItemType, mut arrays: &mut [Array]) -> Result<(), String> {
    if item.as_scalar().is_some() {
        return arrays[0].push_text(unquoted(text));
    }
    if let Some((inner, length)) = item.as_array() {
        return match read(text, 1, inner, arrays)?[0] {
            found if found == length => Ok(()),
            found => Err(format!("`{item}` takes {length} elements, not {found}")),
        };
    }
    for (field, value) in item.fields().iter().zip(fields(text, item)?) {
        let own = arrays.split_off_mut(..columns(field.item()).len()).expect("there is an array for each column");
        element(value, field.item(), own).map_err(|cause| format!("in `{}`, {cause}", field.name()))?;
    }
    Ok(())
}

/// The text of each field of a record, in the order of the type.
fn fields<'t>(text: &'t str, item: &ItemType) -> Result<Vec<&'t str>, String> {
    let (text, wanted) = (text.trim(), item.fields());
    if !text.starts_with('{') {
        if item.as_complex().is_some() && !text.contains(',') {
            return Ok(complex_parts(text).into());
        }
        let values = items(text, if text.starts_with('[') { "[]" } else { "()" });
        let values = values
            .map_err(|_| format!("`{}` is not a record: write {{NAME:VALUE,...}} or (VALUE,...)", excerpt(text)))?;
        return match values.len() == wanted.len() {
            true => Ok(values),
            false => Err(format!("`{item}` has {} fields, not {}", wanted.len(), values.len())),
        };
    }
    let mut values = vec![None; wanted.len()];
    for entry in items(text, "{}")? {
        let (name, value) = entry.split_once(':').ok_or_else(|| format!("`{}` is not NAME:VALUE", excerpt(entry)))?;
        let index = wanted.iter().position(|field| field.name() == unquoted(name));
        let index = index.ok_or_else(|| format!("`{item}` has no field `{}`", excerpt(unquoted(name))))?;
        if values[index].replace(value).is_some() {
            return Err(format!("the field `{}` is given twice", wanted[index].name()));
        }
    }
    let given =
        |(value, field): (Option<_>, &swath::Field)| value.ok_or(format!("the field `{}` is missing", field.name()));
    values.into_iter().zip(wanted).map(given).collect()
}

/// The real and the imaginary part of `1.5-2e-3j`, `(1+2i)`, `4j` or `3`.
pub fn complex_parts(text: &str) -> [&str; 2] {
    let text = unquoted(text);
    let text = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text).trim();
    let Some(sum) = text.strip_suffix(['i', 'j']) else { return [text, "0"] };
    let is_operator = |&(at, _): &(usize, &str)| at > 0 && !sum[..at].ends_with(['e', 'E']);
    match sum.rmatch_indices(['+', '-']).find(is_operator) {
        Some((at, _)) => [sum[..at].trim(), &sum[at..]],
        None => ["0", sum],
    }
}

/// What stands between the outermost commas of a list with these `brackets`.
pub fn items<'t>(text: &'t str, brackets: &str) -> Result<Vec<&'t str>, String> {
    let (open, close) = brackets.split_at(1);
    let inside = text.trim().strip_prefix(open).ok_or_else(|| format!("`{}` is not a list", excerpt(text.trim())))?;
    let inside = inside.strip_suffix(close).ok_or_else(|| format!("the list lacks its closing `{close}`"))?;
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from("[({".contains(c)) - i32::from("])}".contains(c));
        c == ',' && depth == 0
    };
    Ok(inside.trim().split_terminator(is_separator).map(str::trim).collect())
}

/// JSON has quotes around names, the infinities and NaN.
fn unquoted(text: &str) -> &str {
    text.trim().strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text.trim())
}
