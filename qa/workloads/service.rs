//! A Rust program that works through collections, formatting and threads until it is ended.
use std::collections::{BTreeMap, HashMap};

fn handle(id: u64) -> usize {
    let mut counts: HashMap<String, u64> = HashMap::new();
    for i in 0..200 {
        *counts.entry(format!("key-{}", id * i % 97)).or_default() += i;
    }
    let ordered: BTreeMap<_, _> = counts.into_iter().collect();
    let mut lines: Vec<String> = ordered.iter().map(|(k, v)| format!("{v:08}={k}")).collect();
    lines.sort();
    lines.join("\n").len()
}

fn serve() -> usize {
    (0..u64::MAX).map(handle).fold(0, usize::wrapping_add)
}

fn main() {
    let other = std::thread::spawn(serve);
    println!("{}", serve() + other.join().unwrap());
}
