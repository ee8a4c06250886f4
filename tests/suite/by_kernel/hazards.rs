//! The ways in which one kernel's code or messages can depend on more than its own text.

use super::source::Source;

const WHOLE: &str = "compiles every kernel";
/// A kernel that no edit reaches.
const BYSTANDER: &str = "extern \"C\" __global__ void bystander(float* p) { *p = weight(p); }\n";

/// Each edit gives nvcc's own PTX and messages, in the way that its last text says.
macro_rules! hazards {
    ($($(#[$meta:meta])* $name:ident($flags:literal, $code:expr, $($edit:expr),+);)+) => {$(
        #[test]
        $(#[$meta])*
        fn $name() {
            let source = Source::new(&format!("{BYSTANDER}{}", $code), $flags);
            for (from, to, told) in [$($edit),+] {
                source.edit(from, to, told);
            }
        }
    )+};
}

hazards! {
    a_static_variable_of_a_function("",
        "__device__ int count(int x) { static int seen; if (x) seen = x; return seen; }
         __global__ void writes(int x) { count(x); }\n__global__ void reads(int* p) { *p = 1; }",
        ("*p = 1", "*p = count(0)", "count has a static variable"));

    a_function_that_the_host_passes_to_a_template("",
        "__device__ int give_one() { return 1; }\n__device__ int give_two() { return 2; }\n__device__ int give_three() { return 3; }
         template <int (*F)()> __global__ void call(int* p) { *p = F(); }
         void launch_all() { call<give_one><<<1, 1>>>(0); call<give_two><<<1, 1>>>(0); call<give_three><<<1, 1>>>(0); }",
        ("return 2", "return 5", "compiles 1 of its 4 kernels, for the edit of give_two"));

    restricted_pointers_in_an_instance_that_is_picked_out("",
        "template <int N> __global__ void each(const int* from, int* to) {
         const int* __restrict__ a = from; int* __restrict__ b = to; b[N] = a[0]; b[0] = a[N]; }
         void launch_all() { each<1><<<1, 1>>>(0, 0); each<2><<<1, 1>>>(0, 0); each<3><<<1, 1>>>(0, 0); }",
        ("each<3>", "each<4>", "compiles 1 of"));

    messages_in_kernels_that_are_not_compiled("",
        "constexpr int NEVER_USED = 1;\ntemplate <int N> __global__ void each() {}\ntemplate __global__ void each<1>();
         static __device__ int only_here() { return 1; }\n__global__ void warns(int* p) {\n int idle; *p = only_here() / 0; }
         __global__ void edited(int* p) { *p = 2; }",
        ("__global__ void warns", "\n\nvoid launch_all() {}\n__global__ void warns", "compiles none of"),
        ("*p = 2", "*p = 3", "compiles 1 of"),
        ("*p = 3", "int idle; *p = 3", "compiles 1 of"),
        ("void launch_all() {}", "__device__ void unreached() { missing(); }", "compile-error"));

    heads_that_are_hard_to_read("",
        "#include <type_traits>
         __device__ auto bytes_of(int n) -> std::size_t { return n * 4; }\n__device__ int times_it(int x) { return x * 111; }
         template <class Elem> __device__ Elem (&row_of(Elem (&m)[4][4]))[4] { return m[1]; }
         __global__ void a(int (*m)[4][4]) { row_of(*m)[0] = times_it(**m[1]); }
         template <int N, std::enable_if_t<N < 4, int> = 0> __device__ int sum_up(int x) { return x; }
         __device__ int in_between(int x) { return x + 333; }
         template <int N, std::enable_if_t<N >= 4, int> = 0> __device__ int sum_up(int x) { return x + 1; }
         __global__ void b(int* p) { *p = in_between(*p); }",
        ("111", "222", "for the edit of times_it"), ("m[1]; }", "m[2]; }", WHOLE), ("333", "444", WHOLE));

    #[ignore = "slow: scripts/test --matrix runs it"]
    a_static_variable_behind_such_a_head("",
        "#include <type_traits>
         template <int N, std::enable_if_t<N >= 1, int> = 0> __device__ int count_it(int x) { static int seen; if (x) seen = x; return seen; };
         __global__ void writes(int x) { count_it<1>(x); }\n__global__ void reads(int* p) { *p = count_it<1>(0) + 1; }",
        ("+ 1", "+ 2", "has a static variable"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    a_string_that_no_kernel_reaches("",
        "#include <cstdio>\n/*here*/\n__global__ void a(int* p) { printf(\"a %d\", *p); }",
        ("/*here*/", "__device__ void dump_it(int x) { printf(\"dump %d\", x); }", "a string literal has changed"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    calls_through_pointers("",
        "__global__ void a(int (*f)(), int* p) { *p = f(); }\n__global__ void b(int (*f)(), int* p) { *p = f() + 1; }",
        ("+ 1", "+ 2", "calls through a pointer"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    a_message_that_quotes_a_kernels_first_line("",
        "__global__ void warns() { int idle; }\n__global__ void edited(int* p) { *p = 2; }",
        ("*p = 2", "*p = 3", "a warning that only the whole compile gives right"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    a_static_variable_of_a_kernel("",
        "__global__ void counts(int* p) { static int seen; *p = seen++; }\n__global__ void edited(int* p) { *p = 2; }",
        ("*p = 2", "*p = 3", "compiles 1 of"), ("seen++", "seen += 2", "compiles 1 of"), ("*p = 3", "static int own; *p = own++", ""));

    #[ignore = "slow: scripts/test --matrix runs it"]
    function_pointers("",
        "__device__ int give_one() { return 1; }\n__global__ void takes(int (**f)()) { *f = give_one; }
         __global__ void calls(int (*f)(), int* p) { *p = f(); }",
        ("return 1", "return 2", "give_one() is not inlined"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    virtual_functions("",
        "struct Base { __device__ virtual int f() { return 1; } };\nstruct Derived : Base { __device__ int f() { return 2; } };
         __global__ void makes(Base** b) { *b = new Derived; }\n__global__ void calls(Base* b, int* p) { *p = b->f(); }",
        ("return 2", "return 3", WHOLE), ("*p = b", "p[1] = b", "is not inlined"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    kernels_that_launch_kernels("-rdc=true",
        "__global__ void child(int* p) { *p = 1; }\n__global__ void parent(int* p) { child<<<1, 1>>>(p); }",
        ("*p = 1", "*p = 2", "[]"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    a_helper_that_gains_a_caller("",
        format!("__device__ float big(float* p, float x) {{ {} return x; }}
         __global__ void a(float* p) {{ *p = big(p, 1); }}\n__global__ void b(float* p) {{ *p = 2; }}", "x = x * p[1] + 1;\n".repeat(2500)),
        ("*p = 2", "*p = big(p, 2)", "compiles 1 of"),
        ("*p = big(p, 2)", &*"p[2] = big(p, p[2]); ".repeat(10), "is not inlined"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    noinline("",
        "static __device__ __noinline__ int scale(int x, int by) { return x * by; }
         __global__ void a(int* p) { *p = scale(*p, 3); }\n__global__ void b(int* p) { *p = scale(*p, 3) + 1; }",
        ("3) + 1", "4) + 1", "is not inlined"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    library_functions_that_are_not_inlined("",
        "__global__ void a(double* p) { *p = sin(*p); }\n__global__ void b(double* p) { *p = pow(*p, 2.5); }
         __global__ void c(double* p) { *p = pow(*p, p[1]) + 1; }",
        ("+ 1", "+ 2", ""), ("pow(*p, p[1])", "*p", WHOLE), ("sin(*p)", "cos(*p)", ""));

    #[ignore = "slow: scripts/test --matrix runs it"]
    overloads_and_specialisations("",
        "template <class T> __device__ int pick(T) { return 1; }\n/*early*/\n__global__ void a(int* p) { *p = pick(1.0f) + pick('c'); }\n/*late*/",
        ("/*late*/", "__device__ int pick(float) { return 2; }", "compiles 1 of"),
        ("/*early*/", "template <> __device__ int pick(char) { return 3; }/*early*/", "compiles 1 of"),
        ("/*early*/", "__device__ int pick(char) { return 4; }", "compiles 1 of"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    a_definition_without_its_declarations_attribute("-w",
        "struct S { __device__ int f(); };\nint S::f() { return 1; }\n__global__ void a(S s, int* p) { *p = s.f(); }",
        ("return 1", "return 2", WHOLE));

    #[ignore = "slow: scripts/test --matrix runs it"]
    functions_that_no_kernel_names("",
        "struct S { int x; __device__ S() : x{1} {} __device__ operator int() { return x + 2; } };
         constexpr int chosen_size() { return 3; }\nauto deduced() { return 4; }
         __global__ void a(int* p) { *p = S() + sizeof(decltype(deduced())); }\ntemplate <int N> __global__ void b(int* p) { *p = N; }
         void launch_all() { b<chosen_size()><<<1, 1>>>(0); }",
        ("x{1}", "x{5}", WHOLE), ("x + 2", "x + 6", WHOLE), ("return 3", "return 7", "new instances"), ("return 4", "return 4.0", "compiles 1 of"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    extended_lambdas("--extended-lambda",
        "template <class F> __global__ void apply(F f, int* p) { *p = f(); }
         void launch_all() { apply<<<1, 1>>>([] __device__ { return 1; }, 0); }\n__global__ void edited(int* p) { *p = 3; }",
        ("return 1", "return 2", WHOLE), ("*p = 3", "*p = 4", "compiles 1 of"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    internal_variables_of_a_kernel_that_is_not_compiled("",
        "static __device__ int own = 1;\nstatic const __device__ int table[] = {1, 2, 3};\nnamespace { __constant__ int fixed; }
         __global__ void uses(int* p) { own = table[*p] + fixed; }\n__global__ void edited(int* p) { *p = 2; }",
        ("*p = 2", "*p = own", "compiles 1 of"), ("own = 1", "own = 5", WHOLE), ("table[*p] + ", "", ""));

    #[ignore = "slow: scripts/test --matrix runs it"]
    shared_memory_outside_a_kernel("",
        "__shared__ int box[32];\n__device__ int through(int x) { __shared__ int own[32]; own[x] = x; return own[1]; }
         __global__ void a(int* p) { box[*p] = 1; *p = box[2]; }\n__global__ void b(int* p) { *p = 3; }",
        ("*p = 3", "box[1] = 3", WHOLE), ("__shared__ int box", "__device__ int box", WHOLE),
        ("box[1] = 3", "*p = through(*p)", WHOLE), ("*p = box[2]", "through(*p)", WHOLE));

    shared_memory_of_a_function_with_one_kernel("",
        "__device__ int leaf(int x) { return x + 111; }\n/*early*/
         template <int N> __device__ int one(int x) { __shared__ int s[N]; s[x] = x; __syncthreads(); return s[1]; }
         template <int N> __device__ int two(int x) { __shared__ int s[N]; s[x] = x; __syncthreads(); return s[2]; }
         __global__ void a(int* p) { *p = one<8>(leaf(*p)) + two<8>(*p); }\n__global__ void b(int* p) { *p = one<16>(*p); }",
        ("111", "222", "compiles 1 of"),
        ("__global__ void a", "__device__ int unreached() { return two<8>(0); }\n__global__ void a", "on the way to shared memory"),
        ("one<16>", "one<8>", WHOLE), ("222", "333", "one has shared memory outside a kernel"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    kernels_with_shared_memory_that_change_places("",
        "template <int N> __global__ void a(int* p) { __shared__ int s[N]; s[*p] = 1; *p = s[1]; }
         template <int N> __global__ void b(int* p) { __shared__ int s[N]; s[*p] = 2; *p = s[1]; }
         void launch_all() { a<8><<<1, 1>>>(0); b<8><<<1, 1>>>(0); }",
        ("a<8><<<1, 1>>>(0); b<8>", "b<8><<<1, 1>>>(0); a<8>", ""));

    #[ignore = "slow: scripts/test --matrix runs it"]
    strings("",
        "#include <cassert>\n#include <cstdio>\n__global__ void a(int x) { printf(\"a %d\", x + 1); }
         template <int N> __global__ void b(int x) { assert(x > N); }\n__global__ void c(int x) { printf(\"c %d\", x + 2); assert(x); }
         void launch_all() { b<1><<<1, 1>>>(0); b<2><<<1, 1>>>(0); }",
        ("x + 2", "x + 3", "compiles 1 of"), ("a %d", "d %d", "a string literal has changed"), ("b<2>", "b<3>", ""),
        ("printf(\"d %d\", x + 1)", "if (0) printf(\"d %d\", x + 1)", WHOLE));

    #[ignore = "slow: scripts/test --matrix runs it"]
    functions_that_print_one_name("",
        "#include <cstdio>\ntemplate <int N> __global__ void each() { if (N > 2) printf(\"%s\", __func__); }
         __global__ void edited(int* p) { *p = 2; }
         void launch_all() { each<1><<<1, 1>>>(); each<2><<<1, 1>>>(); each<3><<<1, 1>>>(); }",
        ("each<2>", "each<4>", "use their own names"), ("*p = 2", "*p = 3", "compiles 1 of"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    lines_that_a_kernel_asks_for("",
        "__device__ int line(int at = __builtin_LINE()) { return at; }\n__global__ void a(int* p) { *p = line(); }",
        ("__global__ void a", "\n__global__ void a", "line asks for its place"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    cxx14("-std=c++14",
        "template <int N> __global__ void each(int* p) { *p = N; }\nvoid launch_all() { each<1><<<1, 1>>>(0); each<2><<<1, 1>>>(0); each<3><<<1, 1>>>(0); }",
        ("each<3>", "each<4>", "compiles 3 of its 4 kernels, for new instances"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    cxx11("-std=c++11",
        "template <int N> __global__ void each(int* p) { *p = N; }\nvoid launch_all() { each<1><<<1, 1>>>(0); each<2><<<1, 1>>>(0); each<3><<<1, 1>>>(0); }",
        ("each<3>", "each<4>", ""));

    #[ignore = "slow: scripts/test --matrix runs it"]
    line_tables("-lineinfo", "__global__ void a(int* p) { *p = 1; }", ("*p = 1", "\n*p = 2", "[]"));

    #[ignore = "slow: scripts/test --matrix runs it"]
    device_debug("-G", "__global__ void a(int* p) { *p = 1; }", ("*p = 1", "\n*p = 2", "[]"));
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn lto_compiles_the_whole_file() {
    let project = Source::project(
        &format!("{BYSTANDER}__global__ void a(int* p) {{ *p = 1; }}"),
        &[("OFFCC_VERIFY", "1")],
    );
    project.manifest("[lib.k]\nsources = 'k.cu'\narch = 'sm_80'\nlto = true").build(&[]);
    project.write("k.cu", project.read("k.cu").replace("*p = 1", "*p = 2"));
    project.build(&["--explain"]).says(&["front-end", "with every kernel, because of cicc's"]);
}
