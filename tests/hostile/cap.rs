//! Caps on memory and processor time. The memory cap limits address space, so it also counts C
//! libraries and memory that is never touched.

use std::process::Command;
use std::{env, thread};

const MEMORY_KIB: usize = 768 << 10;
/// Processor time, which does not depend on the machine's load. It allows for an unoptimised build.
const SECONDS: u32 = 60;
const IS_CAPPED: &str = "KAFKA_RECORDS_TEST_IS_CAPPED";

/// Runs the calling test again in a capped process, and there calls `test`.
pub(crate) fn capped(test: impl FnOnce()) {
    if env::var_os(IS_CAPPED).is_some() {
        return test();
    }
    let output = Command::new("sh")
        .args([
            "-c",
            &format!("ulimit -v {MEMORY_KIB} && ulimit -t {SECONDS} && exec \"$@\""),
            "sh",
        ])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env(IS_CAPPED, "1")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{}\n{stdout}{stderr}", output.status);
    assert!(stdout.contains(" 1 passed"), "the test did not run:\n{stdout}");
}

#[test]
fn the_cap_is_enforced() {
    capped(|| {
        let reserve = |bytes| std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes);
        assert!(reserve(300 << 20).is_ok() && reserve(MEMORY_KIB << 10).is_err());
    });
}
