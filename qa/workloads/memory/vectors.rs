// As the shape `family` of blocks.c, in Rust: 8,000 bytes a round, of which 2,000 are kept.
use std::io::Read;

#[inline(never)]
fn family() {
    let mut kept = Vec::<u8>::with_capacity(1000);
    let zeros = vec![0u8; 5000];
    kept.push(unsafe { std::ptr::read_volatile(zeros.as_ptr()) });
    kept.reserve_exact(1999);
    unsafe { std::ptr::read_volatile(kept.as_ptr()) };
    std::mem::forget(kept);
}

fn main() {
    let mut gate = std::fs::File::open(std::env::var("GATE").unwrap()).unwrap();
    gate.read_exact(&mut [0]).unwrap();
    for _ in 0..4 {
        family();
    }
    println!("calls 12\nbytes 32000\nleaked 8000\ncpu_ns 0");
    std::thread::park();
}
