use std::ffi::c_int;

unsafe extern "C" {
    safe fn integral(on_device: &mut c_int) -> f64;
}

fn main() {
    let mut on_device = 0;
    let area = integral(&mut on_device);
    assert!((area - std::f64::consts::PI).abs() < 1e-9, "{area} should be pi");
    assert_eq!(on_device, 1, "the region fell back to the host");
    println!("integral: ok, {area:.9} on a device");
}
