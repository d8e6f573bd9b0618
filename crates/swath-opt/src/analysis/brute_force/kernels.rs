//! Small random nests over one slice, whose indexes need not be in range.

use fastrand::Rng;

const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// `fn f(a: &mut [i64], n: T, m: T, p: T)`, for some integer type `T`.
pub fn random(rng: &mut Rng) -> String {
    let ty = pick(rng, &["usize", "usize", "usize", "usize", "i32", "u32", "i64", "u8"]);
    let shape = pick(
        rng,
        &["S", "S", "S * n + S", "S * n + S", "S * n + S", "S * m + S", "S * 16 + S", "(S * m + S) * n + S", "S * p"],
    );
    let mut writer =
        Writer { oddness: pick(rng, &[10, 25, 50]), depth: rng.usize(1..=3).max(rng.usize(1..=2)), rng, ty, shape };
    format!("fn f(a: &mut [i64], n: {ty}, m: {ty}, p: {ty}) {{\n{}}}\n", writer.any_loop(0))
}

/// Values for `n`, `m` and `p`. Most are small, and some are negative, past a constant row, or about to wrap.
pub fn numbers(rng: &mut Rng) -> [u64; 3] {
    let odd = [-2, -1, 15, 16, 17, 18, 127, 255, (1 << 31) - 2, 1 << 31, (1 << 32) - 1, 1 << 62, i64::MAX, i64::MIN];
    [0; 3].map(|_| if rng.u8(..8) == 0 { pick(rng, &odd) as u64 } else { rng.u64(0..6) })
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

struct Writer<'r> {
    rng: &'r mut Rng,
    ty: &'static str,
    /// The index of most accesses, with `S` for each subscript.
    shape: &'static str,
    depth: usize,
    /// The chance in percent of each unusual choice.
    oddness: u8,
}

impl Writer<'_> {
    /// The first of `choices` as a rule. Each `C` in it becomes one of the first `count` counters.
    fn choose(&mut self, choices: &[&'static str], count: usize) -> String {
        let text = if self.rng.u8(..100) < self.oddness { pick(self.rng, choices) } else { choices[0] };
        let counter = |rng: &mut Rng| if count == 0 { "p" } else { COUNTERS[rng.usize(..count)] };
        text.chars().map(|c| if c == 'C' { counter(self.rng).into() } else { c.to_string() }).collect()
    }

    fn any_loop(&mut self, level: usize) -> String {
        let low = self.choose(&["0", "1", "C", "C", "C + 1", "C + 1", "p", "C - 1", "n - C", "2 * C"], level);
        let size = pick(self.rng, &["n", "n", "m"]);
        let high =
            self.choose(&[size, "C", "C", "C + 1", "n - 1", "n - C", "C + m", "18", "n * m", "min(n, C + 2)"], level);
        let ranges =
            ["L..H", "L..=H", "(L..H).rev()", "(L..=H).rev()", "(L..H).step_by(2)", "(L..H).step_by(p as usize)"];
        let range = self.choose(&ranges, 0).replace('L', &format!("({low}) as {}", self.ty)).replace('H', &high);
        let mut items: Vec<String> = (0..self.rng.usize(0..=2)).map(|_| self.statement(level + 1)).collect();
        let inner = if level + 1 < self.depth { pick(self.rng, &[1, 1, 1, 2]) } else { 0 };
        items.extend((0..inner).map(|_| self.any_loop(level + 1)));
        items.truncate(3);
        if items.is_empty() {
            items.push(self.statement(level + 1));
        }
        self.rng.shuffle(&mut items);
        format!("for {} in {range} {{\n{}}}\n", COUNTERS[level], items.concat())
    }

    fn statement(&mut self, count: usize) -> String {
        let forms = [
            "W += R;",
            "W = R + 1;",
            "W = 1;",
            "if C != 1 { W += R; }",
            "if R > 0 { W = 1; }",
            "W += 1; if C == m { break; }",
        ];
        let form = self.choose(&forms, count);
        form.replace('W', &self.element(count)).replace('R', &self.element(count)) + "\n"
    }

    fn element(&mut self, count: usize) -> String {
        let subscripts = [
            "C",
            "C + 1",
            "C - 1",
            "C + 2",
            "n - 1 - C",
            "C + p",
            "C + C",
            "C - C",
            "2 * C",
            "2 * C + 1",
            "C + 14",
            "p",
            "p",
            "0",
            "n",
        ];
        let shape = self.choose(&[self.shape, self.shape, self.shape, "S", "S * n + S", "S * n + S + p"], count);
        let spell = |c: char| if c == 'S' { format!("({})", self.choose(&subscripts, count)) } else { c.to_string() };
        format!("a[({}) as usize]", shape.chars().map(spell).collect::<String>())
    }
}
