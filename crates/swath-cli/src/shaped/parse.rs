//! The text after `NAME=`, as a value of the parameter's type: a literal, a pattern such as `zeros:2x3`, or a file.

use super::{Shaped, cells, columns, has_rows, literal, split_axes};
use crate::data::{self, Array, Cells, Place, Table, excerpt, with_elements};
use crate::values::{Data, available_memory, parse_slice, seed_for, storage};
use swath::{ItemType, Parameter, Strides, Type};

const PATTERNS: [&str; 3] = ["zeros", "iota", "random"];

impl Shaped {
    pub fn parse(parameter: &Parameter, text: &str, seed: u64) -> Result<Shaped, String> {
        if let Type::Scalar(_) | Type::Slice(_) | Type::SliceMut(_) = parameter.ty() {
            let data = Data::parse(parameter, text, seed)?;
            return Ok(Shaped::new(parameter, vec![data.array.len()], vec![data]));
        }
        let (text, seed) = (text.trim(), seed_for(parameter.name(), seed));
        let parsed = if has_rows(parameter.ty()) { rows(parameter, text, seed) } else { array(parameter, text, seed) };
        let parsed = parsed.map_err(|cause| format!("`{parameter}`: {cause}"))?;
        match parameter.length().filter(|&length| length != parsed.count()) {
            Some(length) => Err(format!("`{parameter}` takes {length} elements, not {}", parsed.count())),
            None => Ok(parsed),
        }
    }
}

/// The number of axes that `text` shows, if it does.
pub fn declared_rank(text: &str) -> Result<Option<usize>, String> {
    Ok(match (text.strip_prefix('@'), pattern(text)) {
        (Some(source), _) => data::header_of(source)?.map(|header| header.shape.len()),
        (_, Some((_, extents))) => Some(extents.split(['x', ',']).count()),
        _ => Some(text.chars().filter(|c| !c.is_whitespace()).take_while(|&c| c == '[').count()),
    })
}

/// How `Shaped::parse` will lay out `text`, if the parameter is a view.
pub fn declared_strides(parameter: &Parameter, text: &str) -> Result<Option<Strides>, String> {
    let Some(rank) = parameter.ty().rank() else { return Ok(None) };
    let source = text.trim().strip_prefix('@').filter(|_| parameter.item().as_scalar().is_some());
    let header = source.map(data::header_of).transpose().map_err(|cause| format!("`{parameter}`: {cause}"))?;
    let is_column_major = header.flatten().is_some_and(|header| header.is_column_major);
    Ok(Some(Strides {
        contiguous_axis: (0..rank).nth(if is_column_major { 0 } else { rank.max(1) - 1 }),
        may_be_negative: false,
    }))
}

/// `("zeros", "2x3")` for `zeros:2x3`. A single record needs no extent.
fn pattern(text: &str) -> Option<(&str, &str)> {
    Some(text.split_once(':').unwrap_or((text, "1"))).filter(|(name, _)| PATTERNS.contains(name))
}

/// A list of slices in any of their forms, or a matrix.
fn rows(parameter: &Parameter, text: &str, seed: u64) -> Result<Shaped, String> {
    let scalar = parameter.ty().element();
    let rows: Vec<Array> = if text.starts_with('[') {
        let row = |(index, text)| {
            let row = parse_slice(text, storage(scalar), seed_for(&format!("[{index}]"), seed));
            row.map_err(|cause| format!("in row {index}, {cause}"))
        };
        literal::items(text, "[]")?.into_iter().enumerate().map(row).collect::<Result<_, String>>()?
    } else {
        let (shape, all) = table(parameter.item(), Some(2), text, seed)?.into_plain()?;
        check_memory(&shape[..1], size_of::<Data>() + 128)?;
        let row = |index: usize| {
            let bytes =
                with_elements!(&all, elements => bytemuck::cast_slice(&elements[index * shape[1]..][..shape[1]]));
            Data::from_bytes(scalar, bytes).array
        };
        (0..shape[0]).map(row).collect()
    };
    Ok(Shaped::new(parameter, vec![rows.len()], rows.into_iter().map(|row| Data::slice(scalar, row)).collect()))
}

/// A view, or a slice of records.
fn array(parameter: &Parameter, text: &str, seed: u64) -> Result<Shaped, String> {
    let (item, rank) = (parameter.item(), parameter.ty().rank());
    let is_one_record = parameter.is_scalar() && !text.starts_with('@') && pattern(text).is_none();
    let listed = if is_one_record { &format!("[{text}]") } else { text };
    let table = table(item, rank, listed, seed).map_err(|cause| match is_one_record {
        true => cause.replacen("at index 0, ", "", 1),
        false => cause,
    })?;
    let parts =
        columns(item).into_iter().zip(table.columns).map(|((_, scalar), (_, array))| Data::slice(scalar, array));
    Ok(Shaped { is_column_major: table.is_column_major, ..Shaped::new(parameter, table.shape, parts.collect()) })
}

/// Elements of the type `item`, with its columns. Without a `rank` they form a slice, which a file of any rank can give.
fn table(item: &ItemType, rank: Option<usize>, text: &str, seed: u64) -> Result<Table, String> {
    if let Some(source) = text.strip_prefix('@') {
        return file(item, rank, source);
    }
    let (rank, columns) = (rank.unwrap_or(1), columns(item));
    let mut arrays: Vec<Array> = columns.iter().map(|(_, scalar)| Array::new(storage(*scalar))).collect();
    let shape = match pattern(text) {
        Some((name, extents)) => {
            let shape = shape(extents, rank)?;
            let count = check_memory(&shape, item.size())?;
            for ((place, _), array) in columns.iter().zip(&mut arrays) {
                let pattern = format!("{name}:{}", count * place.width());
                *array = parse_slice(&pattern, array.element(), seed_for(&place.name, seed))?;
            }
            shape
        }
        None if rank == 0 || text.starts_with('[') => literal::read(text, rank, item, &mut arrays)?,
        None => {
            let (text, extents) = (excerpt(text), vec!["N"; rank].join("x"));
            return Err(format!("`{text}` is not an array: write a list, @FILE, or zeros:{extents}, iota: or random:"));
        }
    };
    Ok(Table {
        shape,
        is_column_major: false,
        columns: columns.into_iter().map(|(place, _)| place).zip(arrays).collect(),
    })
}

fn shape(extents: &str, rank: usize) -> Result<Vec<usize>, String> {
    let shape = extents.split(['x', ',']).map(|extent| extent.trim().parse().ok()).collect::<Option<Vec<usize>>>();
    let example = || (2..2 + rank).map(|extent| extent.to_string()).collect::<Vec<_>>().join("x");
    let wrong = || format!("`{}` is not a shape like {}", excerpt(extents), example());
    shape.filter(|shape| shape.len() == rank).ok_or_else(wrong)
}

/// The number of elements in `shape`, if there is memory for that many of `size` bytes.
fn check_memory(shape: &[usize], size: usize) -> Result<usize, String> {
    let most = shape.iter().try_fold(size, |bytes, &extent| bytes.checked_mul(extent.max(1)));
    let fits = |bytes: usize| shape.contains(&0) || bytes as u64 <= available_memory();
    match most.is_some_and(fits) {
        true => Ok(shape.iter().product()),
        false => Err(format!("the shape {shape:?} takes more memory than there is")),
    }
}

fn file(item: &ItemType, rank: Option<usize>, source: &str) -> Result<Table, String> {
    let (base, inner_axes) = split_axes(item);
    let wanted: Vec<_> = columns(base).into_iter().map(|(place, scalar)| (place, storage(scalar))).collect();
    let is_matrix = rank.unwrap_or(1) + inner_axes.len() > 1;
    let mut table = match base.as_scalar() {
        Some(scalar) => data::load_table(source, Cells::Numbers { element: storage(scalar), is_matrix })?,
        // One column holds real numbers.
        None if base.as_complex().is_some()
            && let Ok(real) = data::load_table(source, Cells::Numbers { element: wanted[0].1, is_matrix: false }) =>
        {
            real
        }
        None => data::load_table(source, Cells::Records { cells: &cells(base), elements: &wanted })?,
    };
    if item.as_scalar().is_none() {
        table = table.into_row_major();
    }
    let in_file = |cause| format!("{source}: {cause}");
    // A text file with one column is a matrix too.
    if table.shape.len() == 1 && rank.unwrap_or(1) + inner_axes.len() == 2 && data::header_of(source)?.is_none() {
        table.shape.push(1);
    }
    let outer = table.shape.strip_suffix(&inner_axes[..]).filter(|outer| rank.is_none_or(|rank| outer.len() == rank));
    let Some(outer) = outer else {
        let outer = rank.map_or(vec!["..."], |rank| vec!["_"; rank]).into_iter().map(str::to_owned);
        let axes: Vec<String> = outer.chain(inner_axes.iter().map(usize::to_string)).collect();
        return Err(in_file(format!("the shape is {:?}, not [{}]", table.shape, axes.join(", "))));
    };
    let shape = if rank.is_some() { outer.to_vec() } else { vec![outer.iter().product()] };
    let is_column_major = std::mem::take(&mut table.is_column_major);
    let arrays = match_columns(base, &wanted, table).map_err(in_file)?;
    Ok(Table { shape, is_column_major, columns: wanted.into_iter().map(|(place, _)| place).zip(arrays).collect() })
}

/// The columns of `table` in the order and with the types of the `wanted` ones of `item`. They are matched by their names,
/// or in order if they have no name in common.
fn match_columns(item: &ItemType, wanted: &[(Place, data::Element)], table: Table) -> Result<Vec<Array>, String> {
    let (count, is_plain) = (table.shape.iter().product::<usize>(), table.columns[0].0.name.is_empty());
    if item.as_scalar().is_some() || (is_plain && item.as_complex().is_some()) {
        let real = table.into_plain()?.1.convert(wanted[0].1)?;
        let zeros = wanted.get(1).map(|(_, element)| parse_slice(&format!("zeros:{count}"), *element, 0));
        return [Ok(real)].into_iter().chain(zeros).collect();
    } else if is_plain {
        return Err(format!("it holds plain numbers, but `{item}` needs a structured array"));
    }
    let is_wanted = |name: &str| wanted.iter().any(|(place, _)| place.name == name);
    let in_order =
        table.columns.len() == wanted.len() && !table.columns.iter().any(|(place, _)| is_wanted(&place.name));
    let (mut given, mut arrays) = (table.columns, Vec::new());
    for (place, element) in wanted {
        let name = &place.name;
        let index = given.iter().position(|(other, _)| in_order || other.name == *name);
        let (other, array) = given.remove(index.ok_or_else(|| format!("the field `{name}` is missing"))?);
        if other.shape() != place.shape() {
            return Err(format!("the field `{name}` has the shape {:?}, not {:?}", other.shape(), place.shape()));
        }
        arrays.push(array.convert(*element).map_err(|cause| format!("in the field `{name}`, {cause}"))?);
    }
    given.first().map_or(Ok(arrays), |(extra, _)| Err(format!("`{item}` has no field `{}`", excerpt(&extra.name))))
}
