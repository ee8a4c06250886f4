use std::f64::consts::PI;

const CELLS: usize = 65;
const STEPS: u16 = 100;
const RATE: f64 = 0.25;

fn main() {
    let angle = PI / (CELLS - 1) as f64;
    let start: [f64; CELLS] = std::array::from_fn(|i| (angle * i as f64).sin());

    let mut rod = start;
    let on_device = heat_crate::diffuse(&mut rod, STEPS, RATE);

    // Half a sine wave keeps its shape, and shrinks by a known factor at each step.
    let decay = (1.0 - 2.0 * RATE * (1.0 - angle.cos())).powi(STEPS.into());
    for (now, before) in rod.iter().zip(start) {
        assert!((now - decay * before).abs() < 1e-12, "{now} should be {}", decay * before);
    }
    assert_eq!(on_device, usize::from(STEPS) * (CELLS - 2), "the regions fell back to the host");
    println!("heat: ok, {on_device} updates ran on a device, and the peak fell to {:.6}", rod[CELLS / 2]);
}
