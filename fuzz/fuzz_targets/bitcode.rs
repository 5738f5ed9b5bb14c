#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if lanewise_llvm_io::is_bitcode(bytes) {
        lanewise_fuzz::llvm(bytes, lanewise_fuzz::choice(bytes));
    }
});
