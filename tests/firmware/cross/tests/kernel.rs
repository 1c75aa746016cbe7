//! The emulated processor has the instructions, so the other tests run on the hardware kernels.

use kafka_records::crc::Kernel;

#[test]
fn the_expected_kernels_run() {
    let names: Vec<_> = Kernel::available().map(Kernel::name).collect();
    if cfg!(target_arch = "aarch64") {
        assert_eq!(names, ["portable", "crc", "pmull"]);
    } else {
        assert_eq!(names, ["portable"]);
    }
}
