//! The kernels of `records.swath` as rustc compiles them, with Swath's C calling convention.

/// As the crate `num-complex` has it.
#[derive(Clone, Copy)]
#[repr(C)]
struct Complex<T> {
    re: T,
    im: T,
}

impl std::ops::Mul for Complex<f32> {
    type Output = Self;

    fn mul(self, z: Self) -> Self {
        Complex { re: self.re * z.re - self.im * z.im, im: self.re * z.im + self.im * z.re }
    }
}

impl Complex<f64> {
    fn norm_sqr(self) -> f64 {
        self.re * self.re + self.im * self.im
    }
}

include!("../records.swath");

/// An address and a number of words.
#[repr(C)]
struct Words<W>(*mut W, usize);

impl<W> Words<W> {
    fn get<'a, T>(self) -> &'a mut [T] {
        // SAFETY: the benchmark passes valid slices that do not overlap.
        unsafe { std::slice::from_raw_parts_mut(self.0.cast(), self.1 * size_of::<W>() / size_of::<T>()) }
    }
}

macro_rules! entries {
    ($($name:ident($($parameter:ident: $ty:ty),*) $body:block)*) => {$(
        const _: () = {
            #[unsafe(export_name = stringify!($name))]
            extern "C" fn entry($($parameter: $ty),*) -> i32 {
                $body;
                0
            }
        };
    )*};
}

entries! {
    cascade(state: &mut Cascade, out: Words<f32>, xs: Words<f32>) { cascade(state, out.get(), xs.get()) }
    cascade_of_any_length(stages: Words<f32>, out: Words<f32>, xs: Words<f32>) {
        cascade_of_any_length(stages.get(), out.get(), xs.get())
    }
    stage_by_stage(stages: Words<f32>, samples: Words<f32>) { stage_by_stage(stages.get(), samples.get()) }
    lengths(out: Words<f32>, points: Words<f32>) { lengths(out.get(), points.get()) }
    rotate(points: Words<f32>, cos: f32, sin: f32) { rotate(points.get(), cos, sin) }
    advance(particles: Words<u32>, dt: f32) { advance(particles.get(), dt) }
    sold(trades: Words<u64>, result: &mut u64) { *result = sold(trades.get()) }
    turnover(out: Words<f64>, trades: Words<u64>) { turnover(out.get(), trades.get()) }
    blend(under: Words<f32>, over: Words<f32>) { blend(under.get(), over.get()) }
    grey(out: Words<u8>, pixels: Words<u8>) { grey(out.get(), pixels.get()) }
    multiply(out: Words<f32>, a: Words<f32>, b: Words<f32>) { multiply(out.get(), a.get(), b.get()) }
    power(out: Words<f64>, zs: Words<f64>) { power(out.get(), zs.get()) }
}
