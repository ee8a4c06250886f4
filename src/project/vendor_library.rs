//! The libraries that come with CUDA and ROCm, and how each is told from its name, headers and functions.

use super::Model;

pub struct VendorLibrary {
    pub model: Model,
    /// As `libs` has it.
    pub name: &'static str,
    /// What its functions start with, before a capital or `_`.
    prefix: &'static str,
    pub headers: &'static str,
    /// NVIDIA's wheel without `nvidia-`, or Debian's package without `lib` and `-dev`.
    pub package: &'static str,
}

type Text = &'static str;

const fn cuda(name: Text, prefix: Text, headers: Text, package: Text) -> VendorLibrary {
    VendorLibrary { model: Model::Cuda, name, prefix, headers, package }
}

const fn rocm(name: Text, headers: Text) -> VendorLibrary {
    VendorLibrary { model: Model::Hip, name, prefix: name, headers, package: name }
}

const ALL: &[VendorLibrary] = &[
    cuda("cuda", "cu", "cuda.h", "cuda-runtime"),
    cuda("cudart", "cuda", "cuda_runtime.h cuda_runtime_api.h cuda_fp16.h cuda_bf16.h", "cuda-runtime"),
    cuda("cudadevrt", "__cudaCDP", "cuda_device_runtime_api.h", "cuda-runtime"),
    cuda("cublas", "cublas", "cublas.h cublas_v2.h cublasXt.h", "cublas"),
    cuda("cublasLt", "cublasLt", "cublasLt.h", "cublas"),
    cuda("cudnn", "cudnn", "cudnn.h", "cudnn"),
    cuda("cufft", "cufft", "cufft.h cufftXt.h", "cufft"),
    cuda("cufile", "cuFile", "cufile.h", "cufile"),
    cuda("cupti", "cupti", "cupti.h", "cuda-cupti"),
    cuda("curand", "curand", "curand.h curand_kernel.h", "curand"),
    cuda("cusolver", "cusolver", "cusolverDn.h cusolverSp.h cusolverRf.h", "cusolver"),
    cuda("cusparse", "cusparse", "cusparse.h cusparse_v2.h", "cusparse"),
    cuda("nccl", "nccl", "nccl.h", "nccl"),
    cuda("nppc", "npp", "npp.h nppi.h npps.h nppcore.h", "npp"),
    cuda("nvidia-ml", "nvml", "nvml.h", "nvml-dev"),
    cuda("nvJitLink", "nvJitLink", "nvJitLink.h", "nvjitlink"),
    cuda("nvjpeg", "nvjpeg", "nvjpeg.h", "nvjpeg"),
    cuda("nvrtc", "nvrtc", "nvrtc.h", "cuda-nvrtc"),
    cuda("nvToolsExt", "nvtx", "", "nvtx"),
    VendorLibrary { prefix: "hip", ..rocm("amdhip64", "hip_runtime.h hip_runtime_api.h hip_fp16.h") },
    VendorLibrary { package: "amdhip64", ..rocm("hiprtc", "hiprtc.h") },
    VendorLibrary { prefix: "miopen", package: "miopen", ..rocm("MIOpen", "miopen.h") },
    VendorLibrary { prefix: "nccl", ..rocm("rccl", "rccl.h") },
    rocm("hipblas", "hipblas.h"),
    rocm("hipfft", "hipfft.h"),
    rocm("hiprand", "hiprand.h hiprand_kernel.h"),
    rocm("hipsolver", "hipsolver.h"),
    rocm("hipsparse", "hipsparse.h"),
    rocm("rocblas", "rocblas.h"),
    rocm("rocfft", "rocfft.h"),
    rocm("rocrand", "rocrand.h rocrand_kernel.h"),
    rocm("rocsolver", "rocsolver.h"),
    rocm("rocsparse", "rocsparse.h"),
];

impl VendorLibrary {
    /// Its static form counts too.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.strip_suffix("_static").unwrap_or(name);
        // NPP is a dozen libraries, which all need its core.
        let name = if name.starts_with("nppi") || name.starts_with("npps") { "nppc" } else { name };
        ALL.iter().find(|library| library.name == name)
    }

    /// The model whose toolkit has the library `name`. Most come in families, such as `cufftw` beside `cufft`.
    pub fn model_of(name: &str) -> Option<Model> {
        let of_family =
            || ALL.iter().find(|library| library.name != "cuda" && name.starts_with(library.name));
        Self::named(name).or_else(of_family).map(|library| library.model)
    }

    /// NVIDIA's wheel of it, for this major version of CUDA.
    pub fn wheel(&self, major: u32) -> String {
        let suffix = if major < 13 { format!("-cu{major}") } else { String::new() };
        format!("nvidia-{}{suffix}", self.package)
    }

    pub fn with_header(path: &str) -> Option<&'static Self> {
        let file = path.rsplit('/').next()?;
        ALL.iter().find(|library| library.headers.split(' ').any(|header| header == file))
    }

    /// The longest prefix wins. Where both vendors have it, `preferred` does.
    pub fn with_function(symbol: &str, preferred: Model) -> Option<&'static Self> {
        let has = |library: &&Self| {
            let is_next =
                |c: char| if library.name.starts_with("roc") { c == '_' } else { c.is_ascii_uppercase() };
            symbol.strip_prefix(library.prefix).is_some_and(|rest| rest.starts_with(is_next))
        };
        ALL.iter().filter(has).max_by_key(|library| (library.prefix.len(), library.model == preferred))
    }
}
