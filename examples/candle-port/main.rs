//! Links every launcher of the ported crate. With a GPU, it runs a kernel of the PTX and some of the library.

use std::ffi::{CStr, CString, c_char, c_void};
use std::process::ExitCode;
use std::ptr::null_mut;

use candle_kernels::{self as kernels, Module, ffi};

type Handle = *mut c_void;

/// The script lists them from the crate's `ffi.rs`.
const LAUNCHERS: &[*const ()] = &include!("launchers.in");

const MODULES: [Module; 11] = {
    use kernels::*;
    [AFFINE, BINARY, CAST, CONV, FILL, INDEXING, QUANTIZED, REDUCE, SORT, TERNARY, UNARY]
};

unsafe extern "C" {
    fn cudaSetDevice(device: i32) -> i32;
    fn cudaMallocManaged(memory: &mut Handle, bytes: usize, flags: u32) -> i32;
    fn cudaDeviceSynchronize() -> i32;
    fn dlopen(file: *const c_char, flags: i32) -> Handle;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
}

fn main() -> ExitCode {
    let entries = MODULES.map(|module| module.ptx().matches(".entry ").count());
    assert!(!entries.contains(&0), "a PTX module has no kernel");
    let (launchers, entries) = (std::hint::black_box(LAUNCHERS).len(), entries.iter().sum::<usize>());
    println!("linked {launchers} launchers, and {} PTX modules with {entries} kernels", MODULES.len());
    // SAFETY: each call matches its declaration in CUDA's headers or candle's sources.
    unsafe {
        if cudaSetDevice(0) != 0 {
            println!("no GPU to run on");
            return ExitCode::from(77);
        }
        run_from_ptx();
        run_from_library();
    }
    println!("the kernels ran on the GPU, with the right results");
    ExitCode::SUCCESS
}

/// A copy that both the host and the GPU can reach.
unsafe fn managed<T: Copy>(values: &[T]) -> &'static mut [T] {
    let mut memory = null_mut();
    unsafe {
        assert_eq!(cudaMallocManaged(&mut memory, size_of_val(values), 1), 0);
        memory.cast::<T>().copy_from(values.as_ptr(), values.len());
        std::slice::from_raw_parts_mut(memory.cast(), values.len())
    }
}

/// A function of the driver, which a machine with no GPU cannot link.
unsafe fn driver<Function>(name: &CStr) -> Function {
    const RTLD_NOW: i32 = 2;
    unsafe {
        let function = dlsym(dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW), name.as_ptr());
        assert!(!function.is_null(), "the driver lacks {name:?}");
        std::mem::transmute_copy(&function)
    }
}

unsafe fn run_from_ptx() {
    type Load = extern "C" fn(&mut Handle, *const c_char) -> i32;
    type Find = extern "C" fn(&mut Handle, Handle, *const c_char) -> i32;
    type Launch =
        extern "C" fn(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *const Handle, Handle) -> i32;
    unsafe {
        let modules = MODULES.map(|module| {
            let (mut loaded, text) = (null_mut(), CString::new(module.ptx()).unwrap());
            assert_eq!(driver::<Load>(c"cuModuleLoadData")(&mut loaded, text.as_ptr()), 0);
            loaded
        });
        let (mut kernel, affine) = (null_mut(), modules[kernels::AFFINE.index()]);
        assert_eq!(driver::<Find>(c"cuModuleGetFunction")(&mut kernel, affine, c"affine_f32".as_ptr()), 0);

        let values = managed(&[1f32, 2., 3., 4.]);
        let (count, none, data, factor, offset) = (values.len(), 0usize, values.as_mut_ptr(), 2f32, 1f32);
        let arguments = [at(&count), at(&none), at(&none), at(&data), at(&data), at(&factor), at(&offset)];
        let launch = driver::<Launch>(c"cuLaunchKernel");
        assert_eq!(launch(kernel, 1, 1, 1, 4, 1, 1, 0, null_mut(), arguments.as_ptr(), null_mut()), 0);
        assert_eq!(cudaDeviceSynchronize(), 0);
        assert_eq!(values, [3., 5., 7., 9.]);
    }
}

fn at<T>(value: &T) -> Handle {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// Multiplies a vector by a quantised matrix whose row `n` holds only `n`.
unsafe fn run_from_library() {
    const COLUMNS: i32 = 512;
    const BLOCKS: i32 = COLUMNS / 32;
    // A block of Q8_0 is a scale, here 1 as a half float, and 32 values. One of Q8_1 has two more bytes.
    let block = |value: u8| [&0x3c00u16.to_le_bytes()[..], &[value; 32]].concat();
    let matrix: Vec<u8> = (1..=4).flat_map(|row| block(row).repeat(BLOCKS as usize)).collect();
    unsafe {
        let matrix = managed(&matrix).as_ptr().cast();
        // 127 is quantised exactly.
        let vector = managed(&[127f32; COLUMNS as usize]).as_ptr().cast();
        let quantised = managed(&[0u8; 36 * BLOCKS as usize]).as_mut_ptr().cast();
        let (product, stream) = (managed(&[0f32; 4]), null_mut());
        let out = product.as_mut_ptr().cast();
        ffi::launch_mmvq_gguf_quantize_q8_1_f32(vector, quantised, COLUMNS, COLUMNS, 1, stream);
        ffi::launch_mmvq_gguf_q8_0_f32_plain(matrix, quantised, out, COLUMNS, 4, BLOCKS, 4, 1, stream);
        assert_eq!(cudaDeviceSynchronize(), 0);
        assert_eq!(product, [1., 2., 3., 4.].map(|row| row * 127. * COLUMNS as f32));
    }
}
