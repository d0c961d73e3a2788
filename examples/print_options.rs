//! Prints `docs/options.md` from the option table.

fn main() {
    print!("{}", distkern::options_manual());
}
