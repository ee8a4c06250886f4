//! `cargo run`, on a machine with an NVIDIA GPU.

use std::error::Error;
use std::ffi::CString;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaContext, DevicePtrMut, result};

mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Line {
    slope: f32,
    offset: f32,
}

// With `usize` for `i32`, or with `apply<double>`, this line does not compile.
const APPLY: kernels::Kernel<(CUdeviceptr, i32, Line)> = kernels::kernel("affine", "apply<float>");

fn main() -> Result<(), Box<dyn Error>> {
    let context = CudaContext::new(0)?;
    let (major, minor) = context.compute_capability()?;
    let gpu = format!("sm_{major}{minor}");
    let image = kernels::image("affine", &gpu).ok_or(format!("no code for {gpu}; set OFFCC_ARCH={gpu}"))?;

    let stream = context.default_stream();
    let mut values = stream.clone_htod(&[1.0_f32, 2.0, 3.0])?;
    {
        let (pointer, _in_use) = values.device_ptr_mut(&stream);
        let args = (pointer, 3, Line { slope: 2.0, offset: 1.0 });
        // SAFETY: the image is a cubin, the arguments have the kernel's layout, and the buffer has three values.
        unsafe {
            let module = result::module::load_data(image.as_ptr().cast())?;
            let function = result::module::get_function(module, CString::new(APPLY.symbol)?)?;
            result::launch_kernel(
                function,
                (1, 1, 1),
                (32, 1, 1),
                0,
                stream.cu_stream(),
                &mut APPLY.params(&args),
            )?;
        }
    }
    let values = stream.clone_dtoh(&values)?;
    assert_eq!(values, [3.0, 5.0, 7.0]);
    println!("cudarc-launch: ok, {values:?} on {gpu}");
    Ok(())
}
