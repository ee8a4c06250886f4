//! What OpenMP's runtime is shown of an NVIDIA image, with a stand-in for the runtime and its GPU.

use crate::support::Project;

const REGION: &str = "int twice(int x) {\n#pragma omp target map(tofrom: x)\nx *= 2;\nreturn x; }";

/// Prints the ABI version and the architecture byte that LLVM 19 reads, at registration and again later.
const RUNTIME: &str = r#"
#include <stdio.h>
struct description { int count; const unsigned char **images; };
static const unsigned char *image;
static void show(void) { printf("abi %d flags %d %d\n", image[8], image[48], image[49]); }
void __tgt_register_lib(struct description *description) { image = description->images[0]; show(); }
void __tgt_unregister_lib(void) {}
int __tgt_target_kernel(void) { return 1; }
int main(void) { show(); }
"#;

#[test]
fn a_cuda_13_cubin_has_the_old_flags_only_while_it_is_registered() {
    let project = Project::with(&[("region.c", REGION), ("runtime.c", RUNTIME)]);
    project.manifest(
        "[lib.region]\nsources = 'region.c'\nmodel = 'openmp'\narch = 'sm_80'\nruntime = 'none'\n\
         [bin.app]\nsources = 'runtime.c'\ndeps = 'region'",
    );
    project.build(&[]);
    let cubin = project.bytes("build/.offcc/work/region/region.sm_80.cubin");
    assert_eq!((cubin[8], cubin[49]), (8, 80));
    let loaded = format!("abi 8 flags {} 80", cubin[48]);
    assert_eq!(project.run("build/app", &[]).ok().stdout, format!("abi 7 flags 80 5\n{loaded}\n"));
}
