//! Waiting for what other processes do in their own time.

use std::thread;
use std::time::{Duration, Instant};

/// Whether the `condition` holds within 20 seconds.
pub fn soon(condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(20);
    while Instant::now() < deadline {
        thread::sleep(Duration::from_millis(50));
        if condition() {
            return true;
        }
    }
    false
}
