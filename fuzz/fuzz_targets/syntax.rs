#![no_main]

use quorate::fuzzing::SYNTAX as TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.write_samples(), |bytes| TARGET.run(bytes));
