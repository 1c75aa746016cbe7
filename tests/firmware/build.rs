//! Only `sensor` and `radio` run on a board. The other programs are only linked and measured, so
//! they get no start-up code.

fn main() {
    println!("cargo::rustc-link-arg-bin=sensor=-Tlink.x");
    println!("cargo::rustc-link-arg-bin=radio=-Tlink.x");
    println!("cargo::rerun-if-changed=memory.x");
}
