//! Seeded edits of kernels, helpers, types, constants and host code, each held against nvcc.

use super::source::Source;

/// A source, as the choices that make it.
struct Model {
    random: fastrand::Rng,
    constant: u32,
    field: &'static str,
    helpers: Vec<String>,
    kernels: Vec<String>,
    instances: Vec<u32>,
    blank_lines: usize,
}

impl Model {
    fn new(seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        let mut model = Self {
            random,
            constant: 1,
            field: "float",
            helpers: vec![],
            kernels: vec![],
            instances: vec![1, 2, 3],
            blank_lines: 0,
        };
        (0..4).for_each(|at| {
            let helper = model.expression(at);
            model.helpers.push(helper)
        });
        model.kernels = (0..5).map(|_| model.statements()).collect();
        model
    }

    /// It may call the helpers before the one at `place`.
    fn expression(&mut self, place: usize) -> String {
        let number = self.random.u32(1..9);
        match self.random.u32(..12) {
            0..4 if place > 0 => format!("h{}(x + {number})", self.random.usize(..place)),
            4 => "x * LIMIT".to_owned(),
            5 => "(Box{x} + Box{2}).value".to_owned(),
            6 => "table[int(x) & 3]".to_owned(),
            7 => format!("scaled<{number}>(x)"),
            8 => "x + __LINE__".to_owned(),
            9 if self.random.u32(..3) == 0 => "sinf(x)".to_owned(),
            _ => format!("x * {number}.5f"),
        }
    }

    fn statements(&mut self) -> String {
        let value = self.expression(4);
        match self.random.u32(..10) {
            0 | 1 => format!("__shared__ float s[32]; s[threadIdx.x] = {value}; __syncthreads(); *p = s[1];"),
            2 => format!("extern __shared__ float pool[]; *p = pool[1] + {value};"),
            3 => format!("printf(\"%f\", {value});"),
            4 => format!("for (int i = 0; i < x; ++i) p[i] += {value};"),
            5 => format!("int idle; total += {value};"),
            6 => format!(
                "const float* __restrict__ a = p + 9; float* __restrict__ b = p; *b = {value}; b[1] = *a;"
            ),
            _ => format!("*p = {value};"),
        }
    }

    fn edit(&mut self) {
        let at = self.random.usize(..20);
        match self.random.u32(..16) {
            0 => self.constant += 1,
            1 => self.field = if self.field == "float" { "double" } else { "float" },
            2..5 => self.helpers[at % 4] = self.expression(at % 4),
            5 | 6 => self.blank_lines = at,
            7 => self.instances.insert(at % self.instances.len(), 10 + at as u32),
            8 if self.instances.len() > 1 => drop(self.instances.remove(at % self.instances.len())),
            9 => self.kernels.swap(at % 5, at / 5),
            _ => self.kernels[at % 5] = self.statements(),
        }
    }

    fn text(&self) -> String {
        let Self { constant, field, .. } = self;
        let mut text = format!(
            "#include <cstdio>\nconstexpr int LIMIT = {constant};\n__constant__ float table[4] = {{1, 2, 3, {constant}}};\n\
             static __device__ float total;\n\
             struct Box {{ {field} value; __device__ Box operator+(Box other) {{ return {{value + other.value}}; }} }};\n\
             template <int N> __device__ float scaled(float x) {{ return x * N; }}\n\
             extern \"C\" __global__ void heavy(float* p) {{ *p = weight(p) + total; }}\n"
        );
        text.extend(
            self.helpers
                .iter()
                .enumerate()
                .map(|(at, value)| format!("__device__ float h{at}(float x) {{ return {value}; }}\n")),
        );
        text += &format!("int early() {{{}return __LINE__; }}\n", "\n".repeat(self.blank_lines));
        for (at, body) in self.kernels.iter().enumerate() {
            let head = if at == 2 { "template <int N> " } else { "" };
            text += &format!("{head}__global__ void k{at}(float* p, float x) {{\n{body}\n}}\n");
        }
        let launches: String =
            self.instances.iter().map(|number| format!("k2<{number}><<<1, 1>>>(p, 1); ")).collect();
        text + &format!("void launch(float* p) {{ {launches}}}\n")
    }
}

/// Gives how many of the edits were compiled by kernel.
fn finds_no_difference(seed: u64, edits: usize) -> usize {
    let mut model = Model::new(seed);
    let source = Source::new(&model.text(), "");
    let by_kernel = (0..edits).filter(|_| {
        let before = model.text();
        while model.text() == before {
            model.edit();
        }
        source.edit(&before, &model.text(), "").contains(" of its ")
    });
    by_kernel.count()
}

#[test]
fn a_few() {
    assert!(finds_no_difference(0, 5) > 0);
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn three_hundred() {
    let by_kernel: usize = (1..=10).map(|seed| finds_no_difference(seed, 30)).sum();
    eprintln!("{by_kernel} of 300 edits were compiled by kernel");
    assert!(by_kernel >= 100);
}
