#![no_main]

use quorate::fuzzing::GRANT as TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.write_samples(), |bytes| TARGET.run(bytes));
