#![no_main]

use quorate::fuzzing::ZIP_METADATA as TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.write_samples(), |bytes| TARGET.run(bytes));
