#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    lanewise_fuzz::c_source(bytes, lanewise_fuzz::choice(bytes));
});
