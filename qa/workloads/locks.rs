//! As locks.c, with Rust's own locks: locks mutex|rwlock MILLISECONDS.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

static LEDGER: Mutex<()> = Mutex::new(());
static INDEX: RwLock<()> = RwLock::new(());
static QUEUE: Mutex<()> = Mutex::new(());
static HAS_WORK: Condvar = Condvar::new();
static WAITED: AtomicU64 = AtomicU64::new(0);
static WAITING: AtomicU64 = AtomicU64::new(0);
static BLAMED: [AtomicU64; 2] = [AtomicU64::new(0), AtomicU64::new(0)];
const UNIT: Duration = Duration::from_millis(2);

#[inline(always)]
fn hold(is_rw: bool, is_long: bool) {
    WAITING.fetch_add(1, Relaxed);
    let asked = Instant::now();
    let _guards = (is_rw.then(|| INDEX.write()), (!is_rw).then(|| LEDGER.lock()));
    let (began, waiters) = (Instant::now(), WAITING.fetch_sub(1, Relaxed) - 1);
    WAITED.fetch_add((began - asked).as_micros() as u64, Relaxed);
    thread::sleep(if is_long { 3 * UNIT } else { UNIT });
    let held = began.elapsed().as_micros() as u64;
    BLAMED[is_long as usize].fetch_add(held * (waiters + WAITING.load(Relaxed)) / 2, Relaxed);
}

#[inline(never)]
fn hold_long(is_rw: bool) {
    hold(is_rw, true)
}

#[inline(never)]
fn hold_short(is_rw: bool) {
    hold(is_rw, false)
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let is_rw = arguments[1] == "rwlock";
    thread::spawn(|| drop(HAS_WORK.wait(QUEUE.lock().unwrap())));
    if let Ok(gate) = std::env::var("GATE") {
        let _ = std::io::Read::read(&mut std::fs::File::open(gate).unwrap(), &mut [0]);
    }
    let end = Instant::now() + Duration::from_millis(arguments[2].parse().unwrap());
    let contend = move |mut seed: u32| {
        while Instant::now() < end {
            seed = seed.wrapping_mul(1664525).wrapping_add(1013904223);
            if seed >> 31 == 1 { hold_long(is_rw) } else { hold_short(is_rw) }
            thread::sleep(UNIT / 4);
        }
    };
    let threads: Vec<_> = (0..4).map(|seed| thread::spawn(move || contend(seed))).collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    let [short, long] = [BLAMED[0].load(Relaxed), BLAMED[1].load(Relaxed)];
    println!("waited {}\nlong {}\nshort {}", WAITED.load(Relaxed), long, short);
}
