//! Warnings and errors are the compiler's, at its lines, whatever was skipped.

use super::call::{Call, outcomes};
use super::kit::{Family, Kit, each};

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_host_warning_follows_its_line_past_nvccs_skipped_front_ends() {
    let kit = Kit::nvcc();
    let source = "KERNEL(first, x)\nbool below(int a, unsigned b) { return a < b; }";
    let call = Call::new(&kit, source, "-Xcompiler=-Wsign-compare");
    call.assert_like_the_compiler().says(&["k.cu:3:"]);
    call.prepend("// One.\n// Two.\n");
    assert_eq!(call.compiles(), ["cc1plus", "cudafe++"]);
    call.assert_like_the_compiler().says(&["k.cu:5:"]);
}

each!(a_warning_that_leaves_no_token_comes_and_goes: openmp; slow: nvcc clang);
fn a_warning_that_leaves_no_token_comes_and_goes(kit: &Kit) {
    let call = Call::new(kit, "KERNEL(first, x)", "");
    let plain = call.project.read(call.source());
    call.assert_like_the_compiler();
    call.project.write(call.source(), format!("{plain}#warning look\n"));
    call.assert_like_the_compiler().says(&["look"]);
    call.project.write(call.source(), plain + "\n");
    call.assert_like_the_compiler().never_says("look");
}

#[test]
#[ignore = "slow: scripts/test --matrix runs it"]
fn a_warning_about_the_command_survives_precompiled_headers() {
    let kit = Kit::clang();
    Call::new(&kit, "KERNEL(first, x + A)", "-DA=1 -DA=2").assert_like_the_compiler().says(&["redefined"]);
}

each!(errors_are_the_compilers: nvcc; slow: clang hip openmp);
fn errors_are_the_compilers(kit: &Kit) {
    let host_only = "#if defined(__GNUC__) && !defined(__CUDA_ARCH__)\n\
                     __attribute__((error(\"never\"))) void never();\nvoid calls() { never(); }\n#endif";
    // Under OpenMP, clang reports the last in a temporary file.
    let count = if kit.family == Family::OpenMp { 2 } else { 3 };
    for source in &["KERNEL(first, missing)", "#include \"missing.h\"", host_only][..count] {
        let call = Call::new(kit, source, "");
        assert_ne!(call.assert_like_the_compiler().code, Some(0));
        assert_eq!(outcomes(&call.project), ["compile-error"]);
    }
}
