//! Rust's format strings, such as `"row {} has {count:4} items"`.

pub enum Fragment<'t> {
    Text(&'t str),
    /// `{name:options}`. The name may be a number, or empty.
    Placeholder {
        name: &'t str,
        options: &'t str,
    },
}

/// Each is a part of `text`. A brace that belongs to no placeholder stands for itself.
pub fn fragments(mut text: &str) -> impl Iterator<Item = Fragment<'_>> {
    std::iter::from_fn(move || {
        let (fragment, rest) = match text.as_bytes() {
            [] => return None,
            [b'{', b'{', ..] | [b'}', b'}', ..] => (Fragment::Text(&text[..1]), &text[2..]),
            [b'{', ..] if let Some((inside, rest)) = text[1..].split_once('}') => {
                let (name, options) = inside.split_once(':').unwrap_or((inside, ""));
                (Fragment::Placeholder { name: name.trim_end(), options }, rest)
            }
            bytes => {
                let end = (1..bytes.len()).find(|&at| matches!(bytes[at], b'{' | b'}')).unwrap_or(bytes.len());
                (Fragment::Text(&text[..end]), &text[end..])
            }
        };
        text = rest;
        Some(fragment)
    })
}

/// Source text, as a message quotes it.
pub fn one_line(source: &str) -> String {
    source.split_whitespace().collect::<Vec<_>>().join(" ")
}
