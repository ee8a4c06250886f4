//! The length of a Collatz sequence: in Rust, and as the device function of `offload/collatz.h`.

/// How many steps of "halve if even, else triple and add one" take `start` to 1.
pub fn steps(start: u32) -> u32 {
    let next = |&n: &u64| (n > 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    std::iter::successors(Some(start.into()), next).skip(1).count() as u32
}
