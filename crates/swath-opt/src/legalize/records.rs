//! Shuffles that take records of two to four fields apart as they are read, or put them together to be written.
//!
//! Where the target has an instruction for that, they become `read_records` and `write_records`.

use super::demand::Demand;
use super::emit::Emitter;
use super::val::{Parts, Val};
use super::walk::Walk;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use swath_ir::{Effect, Function, Op, Root, Type, Uses, Value};

const FIELDS: std::ops::RangeInclusive<usize> = 2..=4;
/// How many reads are remembered, which bounds the time to look for one.
const REMEMBERED: usize = 16;

/// How far a lane is followed back.
const MOST_SHUFFLES: usize = 8;

/// An old value, and one of its lanes.
type Origin = (Value, u32);

/// The first element of some records, the type of a field, and the number of fields.
type Span = (Place, Type, usize);

#[derive(Default)]
pub struct Records {
    /// The old writes of whole records. The last of a group stands for all of it.
    writes: FxHashMap<Value, Option<Group>>,
    /// The old vector reads since memory last changed.
    fresh: SmallVec<[Value; REMEMBERED]>,
    /// The `read_records` since then, each with its registers.
    read: SmallVec<[(Span, Value); 4]>,
}

struct Group {
    first: Value,
    fields: Vec<Vec<Origin>>,
}

/// The element `pointer[base + offset]`.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    pointer: Value,
    base: Option<Value>,
    offset: i64,
}

impl Place {
    /// The first element of a `read` or `write` of `data`.
    fn of(old: &Function, access: Value, data: Value) -> Option<Place> {
        let (pointer, (base, offset)) = (old.arg(access, 0), old.split_constant(old.arg(access, 1)));
        let is_plain = old.ty(data).elem() == old.ty(pointer).elem() && !old.ty(data).is_bool();
        (is_plain && i32::try_from(offset).is_ok()).then_some(Place { pointer, base, offset })
    }

    fn of_lane(old: &Function, (read, lane): Origin) -> Option<Place> {
        old.matches::<2>(read, Op::Read)?;
        Some(Place::of(old, read, read)?.plus(lane as usize))
    }

    fn plus(self, count: usize) -> Place {
        Place { offset: self.offset + count as i64, ..self }
    }
}

/// The first of the elements that these lanes were read from, and their distance, if they could be a field.
fn field_place(old: &Function, origins: &[Origin]) -> Option<(Place, usize)> {
    let (first, second) = (Place::of_lane(old, origins[0])?, Place::of_lane(old, *origins.get(1)?)?);
    let stride = FIELDS.clone().find(|&stride| first.plus(stride) == second)?;
    let is_in_step = |(k, &origin): (usize, &Origin)| Place::of_lane(old, origin) == Some(first.plus(k * stride));
    origins.iter().enumerate().all(is_in_step).then_some((first, stride))
}

impl Records {
    /// Finds the writes of records, and takes back the demand for the shuffles that only they use.
    pub fn find(old: &Function, e: &Emitter, demands: &mut [Demand]) -> Records {
        let mut records = Records::default();
        records.find_in(old, e, old.body());
        if !records.writes.is_empty() {
            let uses = Uses::new(old);
            old.walk(old.body(), &mut |value| {
                if records.writes.contains_key(&value) && uses.count(old.arg(value, 2)) == 1 {
                    demands[old.arg(value, 2).index()].is_needed = false;
                }
            });
        }
        records
    }

    fn find_in(&mut self, old: &Function, e: &Emitter, region: &[Value]) {
        let effects: Vec<Value> =
            region.iter().copied().filter(|&value| old.op(value).effect() != Effect::Pure).collect();
        let mut rest = &effects[..];
        while let Some(&first) = rest.first() {
            old.regions(first).for_each(|inner| self.find_in(old, e, inner));
            let is_shuffled = |&&write: &&Value| old.op(write) == Op::Write && old.op(old.arg(write, 2)) == Op::Shuffle;
            let most = rest.iter().take(*FIELDS.end()).take_while(is_shuffled).count();
            let found = (1..=most).rev().find_map(|count| Some((count, fields_of(old, e, &rest[..count])?)));
            let count = found.as_ref().map_or(1, |&(count, _)| count);
            if let Some((_, fields)) = found {
                self.writes.extend(rest[..count].iter().map(|&write| (write, None)));
                self.writes.insert(rest[count - 1], Some(Group { first, fields }));
            }
            rest = &rest[count..];
        }
    }
}

/// The lanes of each field, if these writes lie side by side, and their shuffles would cost more than the fields do.
fn fields_of(old: &Function, e: &Emitter, writes: &[Value]) -> Option<Vec<Vec<Origin>>> {
    let (mut elements, ty) = (Vec::new(), old.ty(old.arg(writes[0], 2)));
    let first = Place::of(old, writes[0], old.arg(writes[0], 2))?;
    for &write in writes {
        let data = old.arg(write, 2);
        Place::of(old, write, data).filter(|&place| place == first.plus(elements.len()))?;
        elements.extend((0..old.ty(data).lanes()).map(|lane| trace(old, (data, lane))));
    }
    if elements.iter().any(|&(source, _)| old.op(source) == Op::Shuffle) {
        return None;
    }
    FIELDS.clone().find_map(|stride| {
        let lanes = Some(elements.len() / stride)
            .filter(|lanes| lanes * stride == elements.len() && lanes.is_power_of_two())?;
        if lanes > Type::MAX_LANES as usize || !e.isa.has_records(&e.target, ty.with_lanes(lanes as u32)) {
            return None;
        }
        let field = |first: usize| elements[first..].iter().step_by(stride).copied().collect::<Vec<Origin>>();
        let fields: Vec<Vec<Origin>> = (0..stride).map(field).collect();
        let is_uniform = |field: &[Origin]| {
            matches!(old.op(field[0].0), Op::Const | Op::Splat) && field.iter().all(|origin| origin.0 == field[0].0)
        };
        let is_whole = |field: &[Origin]| {
            let (source, start) = field[0];
            start.is_multiple_of(lanes as u32) && (start..).zip(field).all(|(lane, &origin)| origin == (source, lane))
        };
        // From records of one size to the same, a shuffle stays inside its register, unless that size is 3.
        let read_stride = |field: &[Origin]| field_place(old, field).map(|(_, stride)| stride);
        let is_free = |field: &Vec<Origin>| is_uniform(field) || is_whole(field) || read_stride(field).is_some();
        let gains = |field: &Vec<Origin>| {
            !is_uniform(field) && (is_whole(field) || stride == 3 || read_stride(field) == Some(3))
        };
        (fields.iter().all(is_free) && fields.iter().any(gains)).then_some(fields)
    })
}

/// Follows a lane back through a few shuffles.
fn trace(old: &Function, origin: Origin) -> Origin {
    let step = |&(value, lane): &Origin| {
        let sources: [Value; 2] = old.matches(value, Op::Shuffle)?;
        let (index, count) = (old.lane_list(value)[lane as usize] as u32, old.ty(sources[0]).lanes());
        Some((sources[(index / count) as usize], index % count))
    };
    std::iter::successors(Some(origin), step).take(MOST_SHUFFLES).last().unwrap_or(origin)
}

impl<'e> Walk<'e> {
    /// Keeps track of which reads are fresh, after an old instruction without regions.
    pub fn note_access(&mut self, value: Value) {
        match (&mut self.records, self.old.op(value)) {
            (Some(records), Op::Read) => {
                records.fresh.truncate(REMEMBERED - 1);
                records.fresh.insert(0, value);
            }
            (Some(_), op) if op.effect() == Effect::Writes => self.forget_reads(),
            _ => {}
        }
    }

    /// Memory may have changed.
    pub fn forget_reads(&mut self) {
        if let Some(records) = &mut self.records {
            records.fresh.clear();
            records.read.clear();
        }
    }

    /// These lanes as one field of a `read_records`, if they are one and all of the records were read.
    pub fn read_field(&mut self, ty: Type, origins: &[Origin]) -> Option<Val<'e>> {
        let (old, e, records) = (self.old, self.e, self.records.as_ref()?);
        let (first, stride) = field_place(old, origins).filter(|_| e.isa.has_records(&e.target, ty))?;
        let is_constant = old.root(first.pointer) == Root::Constant;
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for &(read, _) in origins {
            let start = Place::of_lane(old, (read, 0)).filter(|_| is_constant || records.fresh.contains(&read))?;
            (low, high) = (low.min(start.offset), high.max(start.offset + i64::from(old.ty(read).lanes())));
        }
        let field = (first.offset - low) % stride as i64;
        let start = Place { offset: first.offset - field, ..first };
        if start.plus(stride * origins.len()).offset > high {
            return None;
        }
        let known = records.read.iter().find(|(key, _)| *key == (start, ty, stride)).map(|&(_, id)| e.val(id));
        let firsts = known.unwrap_or_else(|| {
            let part = ty.with_lanes(e.fitting(ty));
            let read = |lane| e.raw_imm(Op::ReadRecords, part, &self.address(start.plus(lane * stride)), stride as u64);
            e.join(&(0..origins.len()).step_by(part.lanes() as usize).map(read).collect::<Parts>())
        });
        let read = &mut self.records.as_mut()?.read;
        if known.is_none() {
            read.insert(0, ((start, ty, stride), firsts.id));
            read.truncate(REMEMBERED);
        }
        let pick = |&part: &Val<'e>| if field == 0 { part } else { e.isa.field(part, field as u32) };
        Some(e.join(&firsts.parts().iter().map(pick).collect::<Parts>()))
    }

    /// Deals with `write`, if it belongs to a write of records.
    pub fn write_records(&mut self, write: Value) -> bool {
        let (old, e) = (self.old, self.e);
        let Some(member) = self.records.as_mut().and_then(|records| records.writes.remove(&write)) else {
            return false;
        };
        let Some(Group { first, fields }) = member else { return true };
        let data = old.arg(first, 2);
        let (start, ty) = (Place::of(old, first, data), old.ty(data).with_lanes(fields[0].len() as u32));
        let start = start.expect("the group was found by its place");
        let fields: Parts = fields.iter().map(|origins| self.gather_lanes(ty, origins)).collect();
        let size = e.fitting(ty);
        for lane in (0..ty.lanes()).step_by(size as usize) {
            let address = self.address(start.plus(lane as usize * fields.len()));
            let args: Parts = address.into_iter().chain(fields.iter().map(|field| field.piece(lane, size))).collect();
            e.raw(Op::WriteRecords, Type::VOID, &args);
        }
        self.forget_reads();
        true
    }

    fn address(&self, place: Place) -> [Val<'e>; 2] {
        let offset = self.e.constant(self.e.usize, place.offset as u64);
        [self.get(place.pointer), place.base.map_or(offset, |base| self.get(base) + offset)]
    }
}
