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
    fn cudaMalloc(memory: &mut Handle, bytes: usize) -> i32;
    fn cudaMemcpy(to: Handle, from: *const c_void, bytes: usize, kind: i32) -> i32;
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

/// `cudaMemcpyDefault`, which tells the direction from the pointers.
const ANY_DIRECTION: i32 = 4;

unsafe fn upload<T>(values: &[T]) -> Handle {
    let (mut memory, bytes) = (null_mut(), size_of_val(values));
    unsafe {
        assert_eq!(cudaMalloc(&mut memory, bytes), 0);
        assert_eq!(cudaMemcpy(memory, values.as_ptr().cast(), bytes, ANY_DIRECTION), 0);
        assert_eq!(cudaDeviceSynchronize(), 0);
    }
    memory
}

unsafe fn download(memory: Handle) -> [f32; 4] {
    let mut values = [0f32; 4];
    unsafe {
        assert_eq!(cudaDeviceSynchronize(), 0);
        assert_eq!(cudaMemcpy(values.as_mut_ptr().cast(), memory, size_of_val(&values), ANY_DIRECTION), 0);
    }
    values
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

        let (count, none, data, factor, offset) = (4usize, 0usize, upload(&[1f32, 2., 3., 4.]), 2f32, 1f32);
        let arguments = [at(&count), at(&none), at(&none), at(&data), at(&data), at(&factor), at(&offset)];
        let launch = driver::<Launch>(c"cuLaunchKernel");
        assert_eq!(launch(kernel, 1, 1, 1, 4, 1, 1, 0, null_mut(), arguments.as_ptr(), null_mut()), 0);
        assert_eq!(download(data), [3., 5., 7., 9.]);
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
        // 127 is quantised exactly.
        let (matrix, vector) = (upload(&matrix), upload(&[127f32; COLUMNS as usize]));
        let (quantised, out, stream) = (upload(&[0u8; 36 * BLOCKS as usize]), upload(&[0f32; 4]), null_mut());
        ffi::launch_mmvq_gguf_quantize_q8_1_f32(vector, quantised, COLUMNS, COLUMNS, 1, stream);
        ffi::launch_mmvq_gguf_q8_0_f32_plain(matrix, quantised, out, COLUMNS, 4, BLOCKS, 4, 1, stream);
        assert_eq!(download(out), [1., 2., 3., 4.].map(|row| row * 127. * COLUMNS as f32));
    }
}
