#![no_main]

use quorate::fuzzing::LISTENING_CONFIGS as TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.write_samples(), |bytes| TARGET.run(bytes));
