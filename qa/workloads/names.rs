// Spends its argument's milliseconds in shop::Cart::total.
use std::time::{Duration, Instant};

mod shop {
    pub struct Cart(pub u64);

    impl Cart {
        #[inline(never)]
        pub fn total(&mut self) {
            for i in 0..1_000_000 {
                unsafe { std::ptr::write_volatile(&mut self.0, i) };
            }
        }
    }
}

fn main() {
    let ms: u64 = std::env::args().nth(1).map_or(0, |word| word.parse().unwrap());
    let (start, mut cart) = (Instant::now(), shop::Cart(0));
    while start.elapsed() < Duration::from_millis(ms) {
        cart.total();
    }
}
