//! The two formats of 16-bit floats. The IR keeps both in lanes of `i16`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// IEEE 754's binary16: 5 bits of exponent and 10 of fraction.
    F16,
    /// The upper half of an `f32`: 8 bits of exponent and 7 of fraction.
    Bf16,
}

const SIGN: u16 = 0x8000;

impl Half {
    pub const fn fraction_bits(self) -> u32 {
        if matches!(self, Half::F16) { 10 } else { 7 }
    }

    /// The exponent of the least normal number.
    pub const fn least_exponent(self) -> i32 {
        if matches!(self, Half::F16) { -14 } else { -126 }
    }

    pub const fn infinity(self) -> u16 {
        !SIGN >> self.fraction_bits() << self.fraction_bits()
    }

    /// The number that `bits` stand for. A NaN keeps its payload, and becomes quiet.
    pub fn value(self, bits: u16) -> f64 {
        let (size, fraction_bits) = (bits & !SIGN, self.fraction_bits());
        let number = if size >= self.infinity() {
            let payload = u64::from(size - self.infinity()) << (52 - fraction_bits);
            f64::from_bits(f64::INFINITY.to_bits() | payload | u64::from(payload != 0) << 51)
        } else {
            // Subnormals are as far apart as the first normal numbers.
            let doublings = (size >> fraction_bits).saturating_sub(1);
            f64::from(size - (doublings << fraction_bits)) * self.spacing(self.least_exponent() + i32::from(doublings))
        };
        if bits & SIGN != 0 { -number } else { number }
    }

    /// Rounds `number` once, to nearest even. A NaN keeps the top of its payload, and becomes quiet.
    pub fn nearest(self, number: f64) -> u16 {
        let (size, fraction_bits) = (number.abs(), self.fraction_bits());
        let sign = if number.is_sign_negative() { SIGN } else { 0 };
        if number.is_nan() {
            let payload = (size.to_bits() - f64::INFINITY.to_bits()) >> (52 - fraction_bits);
            return sign | self.infinity() | payload as u16 | 1 << (fraction_bits - 1);
        }
        let exponent = ((size.to_bits() >> 52) as i32 - 1023).max(self.least_exponent());
        let steps = (size / self.spacing(exponent)).round_ties_even() as u32;
        // A fraction that rounds up to 2 carries into the exponent by itself.
        let bits = steps.saturating_add(((exponent - self.least_exponent()) as u32) << fraction_bits);
        sign | bits.min(self.infinity().into()) as u16
    }

    /// The distance between neighbours that have this exponent.
    fn spacing(self, exponent: i32) -> f64 {
        f64::from_bits(((exponent - self.fraction_bits() as i32 + 1023) as u64) << 52)
    }
}
