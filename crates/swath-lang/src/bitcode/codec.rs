//! The encoding of all that bitcode holds besides IR. The order of fields here is the format.

use super::{Body, Choice, Declared, Definition, Entry, Export, Extern, Instance, Names, Preset, Replacement};
use super::{Tests, Variant};
use crate::interface::MAX_RANK;
use crate::lower::{Generic, Intrinsic};
use crate::{Access, Argument, Attribute, DeclaredSubstitute, HostType, Scalar};
use swath_ir::bitcode::{Codec, Reader, Result, Writer};
use swath_ir::{Type, codes, record};

record! {
    Variant { usize_bits, int_vector_bits, float_vector_bits, when }
    Definition { variants, body, substitutes }
    Intrinsic { path, arguments }
    Extern { name, pos, parameters, result }
    Replacement { symbol, when, library, pos }
    Export { name, pos, generics, parameters, presets, instances }
    Declared { name, text, is_function, element_generic }
    Instance { arguments, entries, originals }
    Names { externs, own, choices }
    Choice { variants, name, ty, symbol }
    Tests { attributes, substitutes }
    Attribute { pos, name, arguments }
    Argument { pos, key, value, is_string }
    DeclaredSubstitute { pos, original, replacement, when, tolerance }
}

codes! { Scalar "scalar type":
    0 Bool, 1 I8, 2 I16, 3 I32, 4 I64, 5 Isize, 6 U8, 7 U16, 8 U32, 9 U64, 10 Usize, 11 F32, 12 F64,
    13 F16, 14 Bf16, 15 I128, 16 U128,
}

codes! { Access "access": 0 Owned, 1 Shared, 2 Mutable, }

impl Codec for Body {
    fn write(&self, writer: &mut Writer<'_>) {
        match self {
            Body::Code(function) => writer.number(0).put(function),
            Body::Intrinsic(intrinsic) => writer.number(1).put(intrinsic),
            Body::Extern(external) => writer.number(2).put(external),
        };
    }

    fn read(reader: &mut Reader<'_>) -> Result<Body> {
        match reader.below(3, "the kind of a function")? {
            0 => reader.get().map(Body::Code),
            1 => reader.get().map(Body::Intrinsic),
            _ => reader.get().map(Body::Extern),
        }
    }
}

impl Codec for Generic {
    fn write(&self, writer: &mut Writer<'_>) {
        match self {
            Generic::Type(ty) => writer.number(0).put(ty),
            Generic::Constant(number) => writer.number(1).put(number),
        };
    }

    fn read(reader: &mut Reader<'_>) -> Result<Generic> {
        match reader.below(2, "the kind of a generic")? {
            0 => reader.get().map(Generic::Type),
            _ => reader.get().map(Generic::Constant),
        }
    }
}

impl Codec for Preset {
    fn write(&self, writer: &mut Writer<'_>) {
        match self {
            Preset::Name(name) => writer.number(0).put(name),
            &Preset::Scalar(scalar, bits) if scalar.is_wide() => {
                writer.number(1).put(&scalar).number(bits as u64).number((bits >> 64) as u64)
            }
            &Preset::Scalar(scalar, bits) => writer.number(1).put(&scalar).number(bits as u64),
            Preset::Slice(scalar, table) => writer.number(2).put(scalar).put(table),
        };
    }

    fn read(reader: &mut Reader<'_>) -> Result<Preset> {
        Ok(match reader.below(3, "the kind of a binding")? {
            0 => Preset::Name(reader.get()?),
            1 => {
                let (scalar, low): (Scalar, u64) = (reader.get()?, reader.get()?);
                let high: u64 = if scalar.is_wide() { reader.get()? } else { 0 };
                Preset::Scalar(scalar, u128::from(high) << 64 | u128::from(low))
            }
            _ => Preset::Slice(reader.get()?, reader.get()?),
        })
    }
}

impl Codec for Entry {
    fn write(&self, writer: &mut Writer<'_>) {
        match self {
            Entry::Ready { symbol, parameters, result } => writer.number(0).put(symbol).put(parameters).put(result),
            Entry::Failed { pos, message } => writer.number(1).put(pos).put(message),
        };
    }

    fn read(reader: &mut Reader<'_>) -> Result<Entry> {
        Ok(match reader.below(2, "the kind of an entry")? {
            0 => Entry::Ready { symbol: reader.get()?, parameters: reader.get()?, result: reader.get()? },
            _ => Entry::Failed { pos: reader.get()?, message: reader.get()? },
        })
    }
}

impl Codec for HostType {
    fn write(&self, writer: &mut Writer<'_>) {
        match self {
            HostType::Scalar(scalar) => writer.number(0).put(scalar),
            HostType::Vector(elem, lanes) => writer.number(1).put(elem).put(lanes),
            HostType::Slice { elem, mutable } => writer.number(2).put(elem).put(mutable),
            HostType::Array(elem, length) => writer.number(3).put(elem).put(length),
            HostType::Tuple(fields) => writer.number(4).put(fields),
            HostType::Struct { name, fields } => writer.number(5).put(name).put(fields),
            HostType::Reference { target, mutable } => writer.number(6).put(target).put(mutable),
            HostType::Function { parameters, result } => writer.number(7).put(parameters).put(result),
            HostType::Record { name, fields } => writer.number(8).put(name).put(fields),
            HostType::Records { elem, mutable } => writer.number(9).put(elem).put(mutable),
            HostType::Rows { elem, mutable } => writer.number(10).put(elem).put(mutable),
            HostType::NdArray { elem, rank, access } => writer.number(11).put(elem).put(rank).put(access),
        };
    }

    fn read(reader: &mut Reader<'_>) -> Result<HostType> {
        let lanes = |lanes: u64| (lanes.is_power_of_two() && lanes <= Type::MAX_INPUT_LANES.into()).then_some(lanes);
        let rank = |rank: u64| (1..=MAX_RANK.into()).contains(&rank).then_some(rank as u32);
        reader.nested(|reader| {
            Ok(match reader.below(12, "the kind of a type")? {
                0 => HostType::Scalar(reader.get()?),
                1 => HostType::Vector(reader.get()?, reader.coded("lane count", lanes)? as u32),
                2 => HostType::Slice { elem: reader.get()?, mutable: reader.get()? },
                3 => HostType::Array(reader.get()?, reader.get()?),
                4 => HostType::Tuple(reader.get()?),
                5 => HostType::Struct { name: reader.get()?, fields: reader.get()? },
                6 => HostType::Reference { target: reader.get()?, mutable: reader.get()? },
                7 => HostType::Function { parameters: reader.get()?, result: reader.get()? },
                8 => HostType::Record { name: reader.get()?, fields: reader.get()? },
                9 => HostType::Records { elem: reader.get()?, mutable: reader.get()? },
                10 => HostType::Rows { elem: reader.get()?, mutable: reader.get()? },
                _ => {
                    HostType::NdArray { elem: reader.get()?, rank: reader.coded("rank", rank)?, access: reader.get()? }
                }
            })
        })
    }
}
