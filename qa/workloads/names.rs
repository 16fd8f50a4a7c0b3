// Spends its time in shop::Cart::total, about a millisecond for each of its argument's rounds.

mod shop {
    pub struct Cart(pub u64);

    impl Cart {
        #[inline(never)]
        pub fn total(&mut self) {
            for i in 0..3_000_000 {
                unsafe { std::ptr::write_volatile(&mut self.0, i) };
            }
        }
    }
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).map_or(0, |word| word.parse().unwrap());
    let mut cart = shop::Cart(0);
    for _ in 0..rounds {
        cart.total();
    }
}
