#![no_main]

use quorate::fuzzing::INSTANCE_METADATA as TARGET;

libfuzzer_sys::fuzz_target!(init: TARGET.write_samples(), |bytes| TARGET.run(bytes));
