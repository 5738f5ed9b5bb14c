#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    lanewise_fuzz::llvm(bytes, lanewise_fuzz::choice(bytes));
});
