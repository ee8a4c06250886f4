//! Heat flow along a rod, computed by the OpenMP regions in `offload/`.

use std::ffi::{c_int, c_long};

unsafe extern "C" {
    #[link_name = "diffuse"]
    fn offloaded(rod: *mut f64, cells: c_int, steps: c_int, rate: f64) -> c_long;
}

/// Advances a rod whose two ends keep their temperature. Returns how many cell updates ran on a device.
pub fn diffuse<const CELLS: usize>(rod: &mut [f64; CELLS], steps: u16, rate: f64) -> usize {
    // The C code keeps a second rod on the stack.
    const { assert!(CELLS >= 2 && CELLS <= 4096) };
    // SAFETY: `rod` has `CELLS` cells, and the callee keeps no pointer to it.
    unsafe { offloaded(rod.as_mut_ptr(), CELLS as c_int, steps.into(), rate) as usize }
}

#[cfg(test)]
mod tests {
    use super::diffuse;

    #[test]
    fn a_hot_cell_warms_its_neighbours_on_a_device() {
        let mut rod = [0.0, 0.0, 8.0, 0.0, 0.0];
        let on_device = diffuse(&mut rod, 1, 0.25);
        assert_eq!(rod, [0.0, 2.0, 4.0, 2.0, 0.0]);
        assert_eq!(on_device, 3);
    }
}
