//! Swath's types as C declares them, with a `struct` for each record and each kind of row.

use super::names::Names;
use crate::{ItemType, Parameter, Scalar, Type};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The definitions that a header needs.
#[derive(Default)]
pub(super) struct Definitions {
    /// Each comes after those that it uses.
    pub text: String,
    pub needs_alignas: bool,
    /// What is wanted as the tag of each struct, its fields, and the tag that it has got.
    structs: Vec<[String; 3]>,
}

impl Definitions {
    /// Declares `name` as the scalar that `parameter` is, or as a pointer to its elements.
    pub fn parameter(&mut self, parameter: &Parameter, name: &str, names: &mut Names) -> String {
        let ty = parameter.ty();
        let constant = if ty.is_mutable() { "" } else { "const " };
        match ty {
            Type::Scalar(_) => self.declare(parameter.item(), name, names),
            Type::Rows(element) | Type::RowsMut(element) => {
                let tag = format!("swath_row_{}{element}", if ty.is_mutable() { "mut_" } else { "" });
                let fields = format!("    {constant}{} *data;\n    size_t len;\n", c_type(parameter.word));
                format!("const struct {} *{name}", self.define(tag, fields, names))
            }
            _ => format!("{constant}{}", self.declare(parameter.item(), &format!("*{name}"), names)),
        }
    }

    /// Such as `float (*pixels)[4]`, for the declarator `*pixels`.
    fn declare(&mut self, item: &ItemType, declarator: &str, names: &mut Names) -> String {
        if let Some(wide) = item.as_scalar().filter(|scalar| scalar.is_wide()) {
            // Not every compiler has `__int128`, whose layout this is.
            let high = c_type(if wide.is_signed() { Scalar::I64 } else { Scalar::U64 });
            let fields = format!("    alignas(2 * sizeof(void *)) uint64_t low;\n    {high} high;\n");
            self.needs_alignas = true;
            return format!("struct {} {declarator}", self.define(format!("swath_{wide}"), fields, names));
        } else if let Some(scalar) = item.as_scalar() {
            return format!("{} {declarator}", c_type(scalar));
        } else if let Some((element, length)) = item.as_array() {
            let (open, close) = if declarator.starts_with('*') { ("(", ")") } else { ("", "") };
            return self.declare(element, &format!("{open}{declarator}{close}[{length}]"), names);
        }
        let (mut own_names, mut fields) = (names.scope(&[]), String::new());
        for field in item.fields() {
            fields += &format!("    {};\n", self.declare(field.item(), &own_names.fresh(field.name()), names));
        }
        let tag = item.to_string().replace([' ', '>'], "");
        format!("struct {} {declarator}", self.define(tag, fields, names))
    }

    /// Two headers may define one struct. The guard holds a hash of it, so that two different ones are an error.
    fn define(&mut self, wanted: String, fields: String, names: &mut Names) -> String {
        if let Some([.., tag]) = self.structs.iter().find(|known| known[0] == wanted && known[1] == fields) {
            return tag.clone();
        }
        let tag = names.fresh(&wanted);
        let guard = format!("SWATH_{tag}_{:08X}", FxBuildHasher.hash_one(&fields) as u32);
        self.text +=
            &format!("#ifndef {guard}\n#define {guard}\ntypedef struct {tag} {{\n{fields}}} {tag};\n#endif\n\n");
        self.structs.push([wanted, fields, tag.clone()]);
        tag
    }
}

/// A 16-bit float is its bits.
pub(super) fn c_type(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "bool".into(),
        Scalar::F32 => "float".into(),
        Scalar::F64 => "double".into(),
        Scalar::Usize => "size_t".into(),
        Scalar::Isize => "ptrdiff_t".into(),
        _ => format!("{}int{}_t", if scalar.is_signed() { "" } else { "u" }, 8 * scalar.bytes()),
    }
}
