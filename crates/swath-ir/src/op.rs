//! The table of operations: name, type rule, effect, level and properties.
//!
//! Operands are listed in order, and `imm` is the instruction's immediate. An operation on lanes takes any lane
//! count, and a scalar is one lane. `usize` is the module's integer type for lengths and indexes.
//!
//! *Input* IR is what front ends make: slices are opaque and every access is checked. *Lowered* IR exists only inside
//! the compiler: it has pointers, explicit `check`s, and no function values.

use crate::{Elem, TrapKind};

/// How an operation's operand types and result type relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// This many operands, all of the result's type, whose lanes are of this class.
    Same(Class, u8),
    /// This many operands of one type of this class, and a mask of as many lanes.
    Test(Class, u8),
    /// One operand of the first class, and a result of the second with as many lanes.
    Convert(Class, Class),
    /// `select`: works lane by lane, with a rule of its own.
    Choose,
    /// Spelled out in the verifier.
    Special,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Int,
    /// An integer or `bool`.
    Bits,
    Float,
}

impl Class {
    pub fn holds(self, elem: Elem) -> bool {
        match self {
            Class::Int => elem.is_int(),
            Class::Bits => !elem.is_float(),
            Class::Float => elem.is_float(),
        }
    }
}

/// What an operation does besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing: it can be shared, moved and dropped.
    Pure,
    /// Traps on some operands in input IR. In lowered IR a `check` has ruled those out, and it must stay behind that.
    Guarded,
    /// Reads memory through its first operand. It is guarded, too.
    Reads,
    /// Writes memory through its first operand. It is guarded, too.
    Writes,
    /// Gives fresh memory.
    Allocates,
    /// Has no result and changes no memory, but stays: it may trap, or is a hint to the machine.
    Traps,
    Calls,
    /// Holds regions.
    Nests,
    /// Ends a region.
    Ends,
    /// Stands in no region: its owner defines it.
    Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Any,
    Input,
    Lowered,
}

/// What a `retype` promises about the accesses through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retyped {
    /// Nothing.
    Words,
    /// They reach only the fields of this type in some records, so none meets an access to fields of another type.
    Fields,
    /// Nothing writes what they read. Lowered IR only.
    Frozen,
}

const COMMUTES: u8 = 1;
const ASSOCIATES: u8 = 2;
const FLAGGED: u8 = 4;

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $rule:expr, $effect:ident $level:ident $($property:ident)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op { $($(#[$doc])* $op,)* }

        const ROWS: &[(&str, Rule, Effect, Level, u8)] = {
            use {Class::*, Rule::*};
            &[$(($name, $rule, Effect::$effect, Level::$level, 0 $(| $property)*),)*]
        };

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op,)*];
        }
    };
}

operations! {
    /// `imm` in every lane.
    Const "const" Special, Pure Any;
    /// Lanes that differ; `imm` is their place in the function's lane pool.
    Lanes "lanes" Special, Pure Any;
    /// A parameter of the function or of a loop.
    Param "param" Special, Bound Any;
    /// A result of a construct or of a call.
    Result "result" Special, Bound Any;

    /// Wraps, as all integer arithmetic does. Negation is `0 - x`.
    Add "add" Same(Int, 2), Pure Any COMMUTES ASSOCIATES;
    Sub "sub" Same(Int, 2), Pure Any;
    Mul "mul" Same(Int, 2), Pure Any COMMUTES ASSOCIATES;
    /// Rounds toward zero; `MIN / -1` is `MIN`. Guarded against a zero divisor, as the next three are.
    DivS "div_s" Same(Int, 2), Guarded Any;
    DivU "div_u" Same(Int, 2), Guarded Any;
    /// Has the sign of the dividend; `MIN % -1` is 0.
    RemS "rem_s" Same(Int, 2), Guarded Any;
    RemU "rem_u" Same(Int, 2), Guarded Any;
    And "and" Same(Bits, 2), Pure Any COMMUTES ASSOCIATES;
    Or "or" Same(Bits, 2), Pure Any COMMUTES ASSOCIATES;
    /// `!x` is `x ^ ones`.
    Xor "xor" Same(Bits, 2), Pure Any COMMUTES ASSOCIATES;
    /// The count has the value's type and is taken modulo the lane's width, in the next four too.
    Shl "shl" Same(Int, 2), Pure Any;
    ShrS "shr_s" Same(Int, 2), Pure Any;
    ShrU "shr_u" Same(Int, 2), Pure Any;
    RotateLeft "rotate_left" Same(Int, 2), Pure Any;
    RotateRight "rotate_right" Same(Int, 2), Pure Any;
    MinS "min_s" Same(Int, 2), Pure Any COMMUTES ASSOCIATES;
    MinU "min_u" Same(Int, 2), Pure Any COMMUTES ASSOCIATES;
    MaxS "max_s" Same(Int, 2), Pure Any COMMUTES ASSOCIATES;
    MaxU "max_u" Same(Int, 2), Pure Any COMMUTES ASSOCIATES;
    /// Of a signed number; `abs(MIN)` is `MIN`.
    Abs "abs" Same(Int, 1), Pure Any;
    AddSatS "add_sat_s" Same(Int, 2), Pure Any COMMUTES;
    AddSatU "add_sat_u" Same(Int, 2), Pure Any COMMUTES ASSOCIATES;
    SubSatS "sub_sat_s" Same(Int, 2), Pure Any;
    SubSatU "sub_sat_u" Same(Int, 2), Pure Any;
    /// The upper half of the exact product.
    MulHighS "mul_high_s" Same(Int, 2), Pure Any COMMUTES;
    MulHighU "mul_high_u" Same(Int, 2), Pure Any COMMUTES;
    /// `max(a, b) - min(a, b)`.
    AbsDiffS "abs_diff_s" Same(Int, 2), Pure Any COMMUTES;
    AbsDiffU "abs_diff_u" Same(Int, 2), Pure Any COMMUTES;
    /// `(a + b + 1) >> 1`, without overflow.
    AvgS "avg_s" Same(Int, 2), Pure Any COMMUTES;
    AvgU "avg_u" Same(Int, 2), Pure Any COMMUTES;
    CountOnes "count_ones" Same(Int, 1), Pure Any;
    /// The lane's width for 0, as in `trailing_zeros`.
    LeadingZeros "leading_zeros" Same(Int, 1), Pure Any;
    TrailingZeros "trailing_zeros" Same(Int, 1), Pure Any;
    SwapBytes "swap_bytes" Same(Int, 1), Pure Any;
    ReverseBits "reverse_bits" Same(Int, 1), Pure Any;
    /// `(x, mask)`: the bits of `x` under `mask`, packed low.
    Pext "pext" Same(Int, 2), Pure Any;
    /// `(x, mask)`: the low bits of `x`, spread over `mask`.
    Pdep "pdep" Same(Int, 2), Pure Any;

    /// Whether the exact sum does not fit the type; the next five are alike.
    AddOverflowsS "add_overflows_s" Test(Int, 2), Pure Any COMMUTES;
    AddOverflowsU "add_overflows_u" Test(Int, 2), Pure Any COMMUTES;
    SubOverflowsS "sub_overflows_s" Test(Int, 2), Pure Any;
    SubOverflowsU "sub_overflows_u" Test(Int, 2), Pure Any;
    MulOverflowsS "mul_overflows_s" Test(Int, 2), Pure Any COMMUTES;
    MulOverflowsU "mul_overflows_u" Test(Int, 2), Pure Any COMMUTES;
    /// After `legalize`, a test of vectors may give integer lanes of the operands' width, all ones or all zeros.
    Eq "eq" Test(Bits, 2), Pure Any COMMUTES;
    Ne "ne" Test(Bits, 2), Pure Any COMMUTES;
    /// `a > b` is `b < a`.
    LtS "lt_s" Test(Int, 2), Pure Any;
    LtU "lt_u" Test(Int, 2), Pure Any;
    LeS "le_s" Test(Int, 2), Pure Any;
    LeU "le_u" Test(Int, 2), Pure Any;

    FAdd "fadd" Same(Float, 2), Pure Any COMMUTES FLAGGED;
    FSub "fsub" Same(Float, 2), Pure Any FLAGGED;
    FMul "fmul" Same(Float, 2), Pure Any COMMUTES FLAGGED;
    FDiv "fdiv" Same(Float, 2), Pure Any FLAGGED;
    /// Changes only the sign bit, as `fabs` and `copysign` do, whatever the flush mode.
    FNeg "fneg" Same(Float, 1), Pure Any;
    FAbs "fabs" Same(Float, 1), Pure Any;
    CopySign "copysign" Same(Float, 2), Pure Any;
    /// NaN if either is NaN, and `-0.0 < 0.0`.
    FMin "fmin" Same(Float, 2), Pure Any COMMUTES ASSOCIATES FLAGGED;
    FMax "fmax" Same(Float, 2), Pure Any COMMUTES ASSOCIATES FLAGGED;
    /// Skips a NaN, and `-0.0 < 0.0`.
    FMinNum "fmin_num" Same(Float, 2), Pure Any COMMUTES ASSOCIATES FLAGGED;
    FMaxNum "fmax_num" Same(Float, 2), Pure Any COMMUTES ASSOCIATES FLAGGED;
    Sqrt "sqrt" Same(Float, 1), Pure Any FLAGGED;
    /// `a * b + c`, rounded once.
    MulAdd "mul_add" Same(Float, 3), Pure Any FLAGGED;
    Floor "floor" Same(Float, 1), Pure Any FLAGGED;
    Ceil "ceil" Same(Float, 1), Pure Any FLAGGED;
    Trunc "trunc" Same(Float, 1), Pure Any FLAGGED;
    /// Halves go away from zero.
    Round "round" Same(Float, 1), Pure Any FLAGGED;
    RoundEven "round_even" Same(Float, 1), Pure Any FLAGGED;
    FEq "feq" Test(Float, 2), Pure Any COMMUTES FLAGGED;
    /// True if either is NaN; the other three comparisons are then false.
    FNe "fne" Test(Float, 2), Pure Any COMMUTES FLAGGED;
    FLt "flt" Test(Float, 2), Pure Any FLAGGED;
    FLe "fle" Test(Float, 2), Pure Any FLAGGED;
    IsNan "is_nan" Test(Float, 1), Pure Any;
    IsFinite "is_finite" Test(Float, 1), Pure Any;
    /// The library function `MathFn::ALL[imm]`, on one or two operands of the result's type.
    Math "math" Special, Pure Input FLAGGED;

    /// To a wider integer. `true` becomes 1.
    ExtendU "extend_u" Convert(Bits, Int), Pure Any;
    /// To a wider integer. `true` becomes all ones.
    ExtendS "extend_s" Convert(Bits, Int), Pure Any;
    /// The low bits, as a narrower integer. A saturating cast is a clamp and then this.
    Narrow "narrow" Convert(Int, Int), Pure Any;
    /// Rounds toward zero and saturates; NaN gives 0.
    FloatToS "float_to_s" Convert(Float, Int), Pure Any FLAGGED;
    FloatToU "float_to_u" Convert(Float, Int), Pure Any FLAGGED;
    /// Rounds once, to nearest even.
    SToFloat "s_to_float" Convert(Int, Float), Pure Any FLAGGED;
    UToFloat "u_to_float" Convert(Int, Float), Pure Any FLAGGED;
    /// To the other float type.
    FloatToFloat "float_to_float" Convert(Float, Float), Pure Any FLAGGED;
    /// The bits of an `f16`, in an `i16`, to `f32`. It is exact, whatever the flush mode.
    HalfToFloat "half_to_float" Convert(Int, Float), Pure Any;
    /// `f32` to the bits of the nearest `f16`, in an `i16`. Ties go to even, and subnormals are kept in any flush mode.
    FloatToHalf "float_to_half" Convert(Float, Int), Pure Any;
    /// The same bytes, little-endian, as lanes of another number type.
    Bitcast "bitcast" Special, Pure Any;
    /// `(mask, a, b)`: lanes of `a` where `mask` holds, else of `b`. The mask has the result's lane count. After
    /// `legalize` it may be integer lanes of the result's width, all ones or all zeros.
    Select "select" Choose, Pure Any;

    /// `(scalar)` in every lane.
    Splat "splat" Special, Pure Any;
    /// One scalar for each lane.
    Build "build" Special, Pure Any;
    /// `(v, index: usize)`. Guarded against an index past the last lane, as `insert` is.
    Extract "extract" Special, Guarded Any;
    /// `(v, index: usize, scalar)`.
    Insert "insert" Special, Guarded Any;
    /// `(a, b)` of one type: lane `k` is lane `indexes[k]` of `a` followed by `b`. `imm` is the indexes' place in the
    /// lane pool. The result may have any lane count, so this also splits and joins vectors.
    Shuffle "shuffle" Special, Pure Any;
    /// `(v, indexes)`: lane `k` is `v[indexes[k] % lanes(v)]`. The indexes are any integer lanes, of any count.
    Permute "permute" Special, Pure Any;
    /// `(a, b, k: usize)`: lanes `k..` of `a` followed by `b`. Guarded against `k` above the lane count.
    Slide "slide" Special, Guarded Any;
    /// `(v, mask)`: the active lanes, packed low, then zeros.
    Compress "compress" Special, Pure Any;
    /// `(v, mask)`: the low lanes, spread over the active ones, with zeros between.
    Expand "expand" Special, Pure Any;
    /// `(v, function)`: `function(low half, high half)`, until one lane is left.
    Reduce "reduce" Special, Calls Input FLAGGED;
    /// `(v, function)`: inclusive, from left to right.
    Scan "scan" Special, Calls Input FLAGGED;
    /// `(v)`: `reduce` with the pure operation `Op::ALL[imm]`.
    ReduceBy "reduce_by" Special, Pure Lowered FLAGGED;
    /// `(v)`: `scan` with the operation `Op::ALL[imm]`, which may be regrouped.
    ScanBy "scan_by" Special, Pure Lowered FLAGGED;
    /// `(v)`: fewer, wider integer lanes of the same total size, each the exact sum of the lanes that it covers.
    GroupSumU "group_sum_u" Special, Pure Lowered;
    GroupSumS "group_sum_s" Special, Pure Lowered;
    /// `(a, b)` of `i16`: half as many lanes of `i32`, each the wrapping sum of two neighbouring signed products.
    PairDot "pair_dot" Special, Pure Lowered COMMUTES;
    /// `(a, b)` of `i8`: at most a quarter as many lanes of `i32`. The products are summed in fours, and the sums are added
    /// to the lanes in turn. In `byte_dot_us`, `a` is unsigned and `b` signed.
    ByteDotS "byte_dot_s" Special, Pure Lowered COMMUTES;
    ByteDotU "byte_dot_u" Special, Pure Lowered COMMUTES;
    ByteDotUS "byte_dot_us" Special, Pure Lowered;

    /// `(mask)` to `bool`.
    Any "any" Special, Pure Any;
    All "all" Special, Pure Any;
    /// `(mask)` to `usize`.
    CountTrue "count_true" Special, Pure Any;
    /// `(mask)` to `usize`; the lane count if no lane is active.
    FirstTrue "first_true" Special, Pure Any;
    /// `(mask)` of at most 64 lanes to `i64`; lane 0 is bit 0.
    ToBits "to_bits" Special, Pure Any;
    /// `(i64)` to a mask of at most 64 lanes.
    FromBits "from_bits" Special, Pure Any;
    /// `(count: usize)` to a mask of the lanes below `count`, which may exceed the lane count.
    FirstN "first_n" Special, Pure Any;

    /// The module's table `imm`, as a shared slice.
    Table "table" Special, Pure Input;
    /// `(value)`: a mutable slice of `imm` fresh elements, filled by repeating a scalar or vector. It lives to the end
    /// of its region.
    Local "local" Special, Allocates Input;
    /// `(slice)`: like `local`, and filled from a slice. Traps unless that has `imm` elements.
    LocalCopy "local_copy" Special, Allocates Input;
    /// `(count: usize)`: an owned slice of as many zeros, which lives until nothing views it. Traps if the memory cannot be
    /// had. In lowered IR it is a pointer, and a `check` has made sure that the size in bytes fits an `isize`.
    Allocate "allocate" Special, Allocates Any;
    /// `(slice)`: the same bytes as elements that are no larger, where `imm` is a [`Retyped`]. Not of `bool`. In lowered IR
    /// it is a pointer.
    Retype "retype" Special, Pure Any;
    /// `(rows, index: usize)`: one slice of a slice of slices.
    Row "row" Special, Guarded Input;
    /// `(slice)` to `usize`.
    Len "len" Special, Pure Input;
    /// `(slice, from: usize, to: usize)`, mutable only if `slice` is. Traps unless `from <= to <= len`.
    SubSlice "sub_slice" Special, Guarded Input;
    /// `(to, from)`: copies the first `imm` elements of one slice to another, which is the same or disjoint.
    /// In lowered IR they are pointers.
    Copy "copy" Special, Writes Any;
    /// `(slice, index: usize)`: as many elements as the result has lanes.
    Load "load" Special, Reads Input;
    /// `(slice, index, fill)`: lanes past the end come from `fill`, which has the result's type.
    LoadOr "load_or" Special, Reads Input;
    /// `(slice, index, mask, fill)`.
    LoadMasked "load_masked" Special, Reads Input;
    /// `(slice, indexes)`. The indexes are any integer lanes, signed if `imm` is 1.
    Gather "gather" Special, Reads Input;
    /// `(bytes, bit: usize)`: a mask from a little-endian bitmap.
    LoadBits "load_bits" Special, Reads Input;
    /// `(slice, index, v)`.
    Store "store" Special, Writes Input;
    /// `(slice, index, v)`: lanes past the end are dropped.
    StorePartial "store_partial" Special, Writes Input;
    /// `(slice, index, v, mask)`.
    StoreMasked "store_masked" Special, Writes Input;
    /// `(slice, index, v, mask)`: the active lanes, packed. It has no result: the count is `count_true(mask)`.
    StoreCompressed "store_compressed" Special, Writes Input;
    /// `(slice, indexes, v)`, with `imm` as in `gather`. The highest lane wins.
    Scatter "scatter" Special, Writes Input;
    /// `(bytes, bit, mask)`.
    StoreBits "store_bits" Special, Writes Input;

    /// The address of the module's table `imm`.
    Address "address" Special, Pure Lowered;
    /// `imm` elements of the frame, with unspecified content.
    Alloca "alloca" Special, Allocates Lowered;
    /// `(pointer, count: usize)`: `count` elements further on. It wraps, so it may also go back.
    Offset "offset" Special, Pure Lowered;
    /// `(address: usize)` as a pointer. A second operand points to the table of rows that it is from. All rows count as
    /// that object.
    AtAddress "at_address" Special, Pure Lowered;
    /// `(a, b)`, both pointers, to `usize`: `a - b` in bytes.
    Distance "distance" Special, Pure Lowered;
    /// `(pointer, index: usize)`. In all reads and writes the index counts the pointer's elements, and the lanes
    /// normally have that element type; a plain `read` or `write` may also view the bytes as another number type.
    Read "read" Special, Reads Lowered;
    /// `(pointer, index, mask, fill)`. The memory of inactive lanes is not touched.
    ReadMasked "read_masked" Special, Reads Lowered;
    /// `(pointer, indexes, mask, fill)`. The indexes are `i32` or `i64` lanes, and active ones are not negative.
    ReadEach "read_each" Special, Reads Lowered;
    /// `(pointer, v)`: repeats `v` over the first `imm` elements. The pass `arrays` expands it, and `copy`.
    Fill "fill" Special, Writes Lowered;
    /// `(pointer, index, v)`.
    Write "write" Special, Writes Lowered;
    /// `(pointer, index, v, mask)`. If `imm` is 1, every lane lies inside the slice, so inactive ones may be read and
    /// written back.
    WriteMasked "write_masked" Special, Writes Lowered;
    /// `(pointer, index, v, mask)`: the active lanes, packed. If `imm` is 1, a whole vector at `index` lies inside the
    /// slice, so the lanes past the packed ones may be read and written back.
    WriteCompressed "write_compressed" Special, Writes Lowered;
    /// `(pointer, indexes, v, mask)`, with indexes as in `read_each`. The highest lane wins.
    WriteEach "write_each" Special, Writes Lowered;
    /// `(pointer, index)`: the first field of a record of `imm` elements for each lane. Only `legalize` makes it, with a
    /// `native` for each other field.
    ReadRecords "read_records" Special, Reads Lowered;
    /// `(pointer, index, fields...)`: a record for each lane. Only `legalize` makes it.
    WriteRecords "write_records" Special, Writes Lowered;

    /// Whether the target has `Feature::ALL[imm]`.
    HasFeature "has_feature" Special, Pure Input;
    /// `(captures...)`: the function `imm`, whose first parameters the captures are. See `Inst::function`.
    Closure "closure" Special, Pure Input FLAGGED;
    /// `(function)`: its identity element, as a scalar.
    Identity "identity" Special, Pure Input;
    /// `(function, arguments...)`. Traps if a mutable slice overlaps another argument or a capture. If `Inst::lanes` is
    /// above 1, a function of scalars is applied lane by lane: vector arguments have that many lanes, all others are
    /// shared, and the results are vectors.
    Call "call" Special, Calls Input FLAGGED;
    /// `(arguments...)`: a direct call of `Inst::function`, which may be the host's. A trap in it ends the caller too.
    Invoke "call_direct" Special, Calls Lowered;
    /// `(arguments...)`: an `invoke` lane by lane, as in `call`. The pass `lift` expands it.
    Lift "lift" Special, Calls Lowered;
    /// One of the target's own instructions, which `imm` names.
    Native "native" Special, Pure Lowered;
    /// `(v)`: the same register as another vector type, or as a float scalar. Lanes that `v` lacks are unspecified.
    Recast "recast" Special, Pure Lowered;

    /// `(slice, index: usize)`: asks for that element to be brought into the cache. Any index will do. In lowered IR the
    /// slice is a pointer.
    Prefetch "prefetch" Special, Traps Any;
    /// Traps if the host wants the call to stop. It is added to legal IR, so no pass meets it.
    Poll "poll" Special, Traps Lowered;
    /// `(bool, details...)`: traps with the `Cause` in `imm` unless it holds.
    Check "check" Special, Traps Any;
    /// A region that `break` can leave.
    Block "block" Special, Nests Any;
    /// `(bool)` and two regions. Each leaves by a `break`, to this or to an outer construct.
    If "if" Special, Nests Any;
    /// `(first values...)` of its parameters, and a region that `continue` runs again.
    Loop "loop" Special, Nests Any;
    /// `(start, end, step, first values...)`: a loop whose first parameter counts, unsigned and never wrapping, from
    /// `start` while below `end`. A `step` of 0 traps in input IR. `continue` gives the other parameters, and they
    /// are the results when the count is done. `break` gives the results at once.
    For "for" Special, Nests Any;
    /// `(results...)`: leaves the enclosing construct `imm`.
    Break "break" Special, Ends Any;
    /// `(next values...)`: starts the next iteration of the enclosing loop `imm`.
    Continue "continue" Special, Ends Any;
    Return "return" Special, Ends Any;
    /// `(details...)`: traps with the `Cause` in `imm`.
    Trap "trap" Special, Ends Any;
    /// Follows a construct that is never left for the code after it.
    Unreachable "unreachable" Special, Ends Any;
}

impl Op {
    pub const fn name(self) -> &'static str {
        ROWS[self as usize].0
    }

    pub fn from_name(name: &str) -> Option<Op> {
        Op::ALL.iter().copied().find(|op| op.name() == name)
    }

    #[inline]
    pub const fn rule(self) -> Rule {
        ROWS[self as usize].1
    }

    #[inline]
    pub const fn effect(self) -> Effect {
        ROWS[self as usize].2
    }

    pub const fn level(self) -> Level {
        ROWS[self as usize].3
    }

    /// Whether the two operands may be swapped.
    #[inline]
    pub const fn commutes(self) -> bool {
        ROWS[self as usize].4 & COMMUTES != 0
    }

    /// Whether each operand of a `byte_dot` is signed.
    pub fn byte_signs(self) -> [bool; 2] {
        [self == Op::ByteDotS, self != Op::ByteDotU]
    }

    /// Whether regrouping is exact. Float sums and products are not, and need `reassoc`.
    pub const fn associates(self) -> bool {
        ROWS[self as usize].4 & ASSOCIATES != 0
    }

    /// Whether floating-point flags mean anything to it. Other instructions carry none.
    #[inline]
    pub const fn takes_flags(self) -> bool {
        ROWS[self as usize].4 & FLAGGED != 0
    }

    /// Whether lane `k` of the result depends only on lane `k` of each operand.
    #[inline]
    pub const fn is_lanewise(self) -> bool {
        !matches!(self.rule(), Rule::Special)
    }

    /// Whether it is a conversion that takes lanes of `from` to lanes of `to`.
    pub fn converts(self, from: Elem, to: Elem) -> bool {
        let sizes_fit = match self {
            Op::ExtendU | Op::ExtendS => from.bits() < to.bits(),
            Op::Narrow => from.bits() > to.bits(),
            Op::HalfToFloat => (from, to) == (Elem::I16, Elem::F32),
            Op::FloatToHalf => (from, to) == (Elem::F32, Elem::I16),
            _ => from != to,
        };
        sizes_fit && matches!(self.rule(), Rule::Convert(source, result) if source.holds(from) && result.holds(to))
    }

    /// Whether it has a `Node`, and so gives its results through `result` values.
    #[inline]
    pub const fn has_node(self) -> bool {
        matches!(self, Op::Block | Op::If | Op::Loop | Op::For | Op::Call | Op::Invoke | Op::Lift)
    }

    /// What a guarded operation traps with.
    pub const fn guard_trap(self) -> TrapKind {
        match self {
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => TrapKind::DivisionByZero,
            Op::Slide => TrapKind::AssertionFailed,
            _ => TrapKind::OutOfRange,
        }
    }

    /// The lane `e` for which `op(x, e)` is `x`. For a float sum that is `-0.0`.
    pub const fn identity(self, elem: Elem) -> Option<u64> {
        Some(match self {
            Op::Add | Op::Or | Op::Xor | Op::MaxU | Op::AddSatU => 0,
            Op::Mul => 1,
            Op::And | Op::MinU => elem.ones(),
            Op::MinS => elem.sign_bit() - 1,
            Op::MaxS | Op::FAdd => elem.sign_bit(),
            Op::FMul => elem.float_lane(1.0),
            Op::FMin => elem.float_lane(f64::INFINITY),
            Op::FMax => elem.float_lane(f64::NEG_INFINITY),
            Op::FMinNum | Op::FMaxNum => elem.float_lane(f64::NAN),
            _ => return None,
        })
    }
}

macro_rules! math_functions {
    ($($variant:ident $name:literal $arity:literal,)*) => {
        /// A float function whose body is in the standard library.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum MathFn { $($variant,)* }

        impl MathFn {
            pub const ALL: &[MathFn] = &[$(MathFn::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self { $(MathFn::$variant => $name,)* }
            }

            pub const fn arity(self) -> usize {
                match self { $(MathFn::$variant => $arity,)* }
            }
        }
    };
}

math_functions! {
    Exp "exp" 1, Exp2 "exp2" 1, ExpM1 "exp_m1" 1, Ln "ln" 1, Log2 "log2" 1, Log10 "log10" 1, Ln1p "ln_1p" 1,
    Pow "pow" 2, Sin "sin" 1, Cos "cos" 1, Tan "tan" 1, Asin "asin" 1, Acos "acos" 1, Atan "atan" 1, Atan2 "atan2" 2,
    Sinh "sinh" 1, Cosh "cosh" 1, Tanh "tanh" 1, Erf "erf" 1, Cbrt "cbrt" 1, Hypot "hypot" 2, Rem "rem" 2,
}

impl MathFn {
    pub fn from_name(name: &str) -> Option<MathFn> {
        MathFn::ALL.iter().copied().find(|function| function.name() == name)
    }
}
